#include "agent/sources/pauses/pause_join.h"

#include "base/min_max.h"

static uint64_t less(uint64_t amount, uint64_t taken) {
    return amount - MIN(taken, amount);
}

static uint64_t share(uint64_t amount, uint64_t part, uint64_t whole) {
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}

static uint64_t length_of(const Pause *pause) {
    return pause->operation.end - pause->operation.start;
}

static Pause *insert(PauseJoin *join, const VmOperation *operation) {
    if (join->count == MOST_PENDING_PAUSES) {
        return NULL;
    }
    Pause *pause = join->pending + join->count++;
    for (; pause > join->pending && pause[-1].operation.start > operation->start; pause--) {
        *pause = pause[-1];
    }
    *pause = (Pause){*operation, .safepoints = 1};
    return pause;
}

void pause_join_add_operation(PauseJoin *join, const VmOperation *operation, uint64_t id) {
    Pause *pause = insert(join, operation);
    if (pause) {
        pause->reading.begun = id;
        pause->is_logged = true;
    }
}

/* One safepoint can hold several collections, such as a young one and then a full one. */
static Pause *pause_of(PauseJoin *join, const Collection *collection) {
    const SafepointCounters *reading = &collection->counters;
    for (Pause *pause = join->pending; pause < join->pending + join->count; pause++) {
        if (pause->reading.begun
                ? pause->reading.begun == reading->begun
                : pause->operation.start <= reading->time && reading->time <= pause->operation.end) {
            return pause;
        }
    }
    return insert(join, &(VmOperation){reading->time, collection->end, "", ""});
}

void pause_join_add_collection(PauseJoin *join, const Collection *collection) {
    Pause *pause = collection->counters.time > join->settled.time ? pause_of(join, collection) : NULL;
    if (pause) {
        pause->reading = pause->has_reading ? pause->reading : collection->counters;
        pause->has_reading = true;
        pause->operation.end = MAX(pause->operation.end, collection->end);
        pause->collector = collection->collector ? collection->collector : pause->collector;
        if (!*pause->operation.cause) {
            memcpy(pause->operation.cause, collection->cause, sizeof collection->cause);
        }
    }
}

/* The operations between two readings. The first can be the collection in which the earlier reading was taken,
 * and `open` is that of the later one. */
typedef struct {
    Pause *first, *end; /* those that have ended */
    Pause *open;
    Pause unlogged;
} Interval;

/* A collection's safepoint was reached just before its reading, so it takes its share first. The others share
 * the rest by their lengths. */
static void share_reaching(const PauseJoin *join, Interval *interval, const SafepointCounters *reading) {
    uint64_t reaching = less(reading->reaching, join->settled.reaching), lengths = 0, weights = 0, reached = 0;
    uint64_t sharers = interval->unlogged.safepoints;
    for (const Pause *pause = interval->first; pause < interval->end; pause++) {
        lengths += less(length_of(pause), join->ended_includes_reaching ? 0 : pause->time_to_reach);
        weights += pause->is_reached ? 0 : length_of(pause);
        reached += pause->is_reached ? length_of(pause) : 0;
        sharers += !pause->is_reached;
    }
    Pause *open = interval->open;
    if (open) {
        /* With no start in the log, it could have had all the time that the others can't have had. */
        uint64_t theirs =
            join->ended_includes_reaching && sharers ? less(reading->ended, join->settled.ended + reached) : 0;
        open->time_to_reach =
            open->is_logged ? MIN(reaching, reading->time - open->operation.start) : less(reaching, theirs);
        open->operation.start -= open->is_logged ? 0 : open->time_to_reach;
        open->is_estimated = sharers && !open->is_logged;
        open->is_reached = true;
        open->last_id = reading->begun;
        reaching -= open->time_to_reach;
    }
    uint64_t all = less(reading->ended, join->settled.ended) + (join->ended_includes_reaching ? 0 : reaching);
    uint64_t left = reaching, id = join->settled.begun;
    weights += interval->unlogged.safepoints ? less(all, lengths) : 0;
    for (Pause *pause = interval->first; pause < interval->end; pause++) {
        if (!pause->is_reached) {
            pause->time_to_reach = MIN(share(reaching, length_of(pause), weights), length_of(pause));
            pause->is_estimated = sharers > 1 || (open && !open->is_logged);
            pause->last_id = ++id;
            left -= pause->time_to_reach;
        }
    }
    interval->unlogged.time_to_reach = left;
}

/* The log's lines come a little before and after the safepoint, and a collection ends a little before it does.
 * So if the counters saw no other safepoint, their time is the true one. */
static void share_stopped(const PauseJoin *join, Interval *interval, const SafepointCounters *reading) {
    uint64_t reaching = interval->unlogged.time_to_reach, seen = 0;
    for (const Pause *pause = interval->first; pause < interval->end; pause++) {
        reaching += pause->time_to_reach;
        seen += length_of(pause) - pause->time_to_reach;
    }
    uint64_t stopped =
        less(reading->ended, join->settled.ended + (join->ended_includes_reaching ? reaching : 0));
    uint64_t theirs = interval->unlogged.safepoints || !seen ? MIN(seen, stopped) : stopped;
    for (Pause *pause = interval->first; pause < interval->end; pause++) {
        uint64_t own = share(theirs, length_of(pause) - pause->time_to_reach, seen);
        pause->operation.end = pause->operation.start + pause->time_to_reach + own;
    }
    uint64_t end = interval->open ? interval->open->operation.start : reading->time;
    interval->unlogged.operation.start = less(end, interval->unlogged.time_to_reach + stopped - theirs);
    interval->unlogged.operation.end = end;
}

static void share_out(PauseJoin *join, Interval interval, const SafepointCounters *reading) {
    uint64_t known = interval.open != NULL;
    for (const Pause *pause = interval.first; pause < interval.end; pause++) {
        known += !pause->is_reached;
    }
    interval.unlogged = (Pause){.safepoints = less(reading->begun, join->settled.begun + known),
                                .last_id = reading->begun - (interval.open != NULL),
                                .is_estimated = true};
    share_reaching(join, &interval, reading);
    share_stopped(join, &interval, reading);
    for (const Pause *pause = interval.first; pause < interval.end; pause++) {
        join->write(join->state, pause);
    }
    if (interval.unlogged.safepoints || length_of(&interval.unlogged)) {
        join->write(join->state, &interval.unlogged);
    }
    join->settled = *reading;
}

/* All that is known of the time to reach a collection's safepoint is when the collector began. */
static void write_without_counters(PauseJoin *join) {
    for (Pause *pause = join->pending; pause < join->pending + join->count; pause++) {
        pause->time_to_reach = pause->has_reading ? pause->reading.time - pause->operation.start : 0;
        pause->is_estimated = true;
        pause->last_id = ++join->settled.begun;
        join->write(join->state, pause);
    }
    join->count = 0;
}

void pause_join_settle(PauseJoin *join, const SafepointCounters *between) {
    if (!join->has_counters) {
        write_without_counters(join);
        return;
    }
    Pause *first = join->pending, *end = join->pending + join->count;
    for (Pause *pause = first; pause < end; pause++) {
        if (pause->has_reading && !pause->is_reached) {
            share_out(join, (Interval){first, pause, .open = pause}, &pause->reading);
            first = pause;
        }
    }
    if (between) {
        share_out(join, (Interval){first, end, .open = NULL}, between);
        first = end;
    }
    join->count = (size_t)(end - first);
    memmove(join->pending, first, join->count * sizeof *first);
}
