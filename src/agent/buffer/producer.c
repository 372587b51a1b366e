#include "agent/buffer/producer.h"

#include "agent/buffer/throttle.h"
#include "agent/hotspot/threads.h"
#include "agent/walk/walk.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/gate.h"
#include "os/thread.h"

/* The throttle is charged this many frames for a lost event, so that it soon thins events enough to end the
 * loss. */
enum { FRAMES_FOR_A_LOSS = 16384 };

/* How full the rings are, in percent, when producer_thin_for_room begins, and for each further doubling. More
 * doublings would let a single sample outweigh all that happened while the writer was late. */
enum { THINNING_BEGINS = 30, FILL_FOR_A_DOUBLING = 6, MOST_ROOM_DOUBLINGS = 8 };

#define PAUSE (200 * MICROSECOND)
enum { MOST_PAUSES = 200 };

typedef struct {
    alignas(64) Gate gate;
    Throttle draws[KIND_COUNT]; /* these have no debt */
} ProducerStripe;

/* Global, because the JVM's callbacks take no argument, and can outlive a recording. An event that is thinned
 * out writes only to its thread's stripe. */
static struct {
    ProducerStripe stripes[STRIPES];
    Throttle throttles[KIND_COUNT];
    atomic_bool writer_is_stuck;
} process;

void producer_open(SampleBuffers *buffers) {
    uint64_t seed = clock_now();
    FOR_EACH_KIND(kind) {
        process.throttles[kind].weighs_counts = kind_table[kind].ledger.unit == QUANTITY_COUNT;
    }
    for (ProducerStripe *stripe = process.stripes; stripe < process.stripes + STRIPES; stripe++) {
        FOR_EACH_KIND(kind) { /* or every stripe would let its first event pass */
            stripe->draws[kind].phase = stripe->draws[kind].draws = random_below(++seed, UINT64_MAX);
        }
        gate_open(&stripe->gate, buffers);
    }
}

/* All are shut before any is waited for, so that a stuck thread leaves none open. */
bool producer_shut(void) {
    bool quiet = true;
    for (size_t i = 0; i < STRIPES; i++) {
        gate_open(&process.stripes[i].gate, NULL);
    }
    for (size_t i = 0; quiet && i < STRIPES; i++) {
        quiet = gate_shut(&process.stripes[i].gate);
    }
    FOR_EACH_KIND(kind) {
        process.throttles[kind].debt_ends_at = 0;
    }
    return quiet;
}

SampleBuffers *producer_enter(void) {
    return gate_enter(&process.stripes[own_stripe()].gate);
}

void producer_leave(void) {
    gate_leave(&process.stripes[own_stripe()].gate);
}

static Throttle *own_draws(KindId kind) {
    return &process.stripes[own_stripe()].draws[kind];
}

static void add(_Atomic uint64_t *counter, uint64_t amount) {
    if (amount) {
        *counter += amount;
    }
}

/* Returns whether a recording is running. */
static bool count(KindId kind, KindCounts counts) {
    SampleBuffers *buffers = producer_enter();
    if (buffers) {
        KindCounters *counters = &buffers->counters[kind];
        buffers_count(buffers, kind, counts.offered, counts.thinned);
        add(&counters->ring_full, counts.ring_full);
        add(&counters->no_memory, counts.no_memory);
        producer_leave();
    }
    return buffers != NULL;
}

void producer_count(KindId kind, KindCounts counts) {
    count(kind, counts);
}

uint64_t producer_weigh(KindId kind, uint64_t weight, uint64_t interval) {
    Throttle *draws = own_draws(kind);
    if ((weight = throttle_at(draws, weight, interval))) {
        weight =
            throttle_raise(draws, weight, throttle_threshold(&process.throttles[kind], interval, clock_now()));
    }
    return count(kind, (KindCounts){.offered = 1, .thinned = weight == 0}) ? weight : 0;
}

uint64_t producer_thin_for_room(KindId kind, uint64_t weight) {
    SampleBuffers *buffers = producer_enter();
    if (!buffers) {
        return 0;
    }
    unsigned fill = rings_percent_full(buffers_rings_of(buffers, kind));
    producer_leave();
    unsigned doublings = fill > THINNING_BEGINS ? (fill - THINNING_BEGINS) / FILL_FOR_A_DOUBLING : 0;
    return throttle_raise(own_draws(kind), weight, weight << MIN(doublings, MOST_ROOM_DOUBLINGS));
}

uint32_t producer_charge(KindId kind, bool is_lost, uint32_t frames, uint64_t now) {
    uint32_t cost = is_lost ? FRAMES_FOR_A_LOSS : frames;
    throttle_charge(&process.throttles[kind], cost, now);
    return cost;
}

/* Only the last try counts a loss in the ledger. */
static RecordResult record(const Event *event, uint32_t probe_frames, Text text, bool is_last_try) {
    SampleBuffers *buffers = producer_enter();
    if (!buffers) {
        return (RecordResult){0};
    }
    Reservation room;
    bool has_room = buffers_reserve(buffers, event->kind, &room);
    uint64_t now = clock_now();
    if (has_room) {
        *room.event = *event;
        room.event->tid = thread_id();
        room.event->time = event->time ? event->time : now;
        guard_begin();
        mounted_read(thread_current(), &room.event->mounted);
        room.stack.probes = probe_frames;
        walk_java_frames(&room.stack);
        guard_end();
        buffers_submit(buffers, &room, text);
    } else if (is_last_try) {
        buffers->counters[event->kind].ring_full += event->weight;
    }
    RecordResult result = {!has_room,
                           producer_charge(event->kind, !has_room, has_room ? room.stack.count : 0, now)};
    producer_leave();
    return result;
}

RecordResult producer_record(const Event *event, uint32_t probe_frames, Text text) {
    return record(event, probe_frames, text, true);
}

/* The user asked for every event, so a thread that outruns the writer pauses. If pausing does not help, the
 * writer is taken to be stuck, and no thread pauses until an event has been recorded again. */
void producer_record_or_wait(const Event *event, uint32_t probe_frames) {
    bool recorded = !count(event->kind, (KindCounts){.offered = 1});
    for (int left = process.writer_is_stuck ? 0 : MOST_PAUSES; !recorded && left >= 0; left--) {
        recorded = !record(event, probe_frames, (Text){0}, left == 0).is_lost;
        if (!recorded && left) {
            nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
        }
    }
    if (process.writer_is_stuck == recorded) {
        process.writer_is_stuck = !recorded;
    }
}

bool producer_try_submit(const Event *event, Text text) {
    SampleBuffers *buffers = producer_enter();
    if (!buffers) {
        return true;
    }
    Reservation room;
    bool has_room = buffers_reserve(buffers, event->kind, &room);
    if (has_room) {
        *room.event = *event;
        buffers_count(buffers, event->kind, 1, 0);
        buffers_submit(buffers, &room, text);
    }
    producer_leave();
    return has_room;
}

void producer_wake_writer(void) {
    SampleBuffers *buffers = producer_enter();
    if (buffers) {
        wake_event_signal(&buffers->writer_wake);
        producer_leave();
    }
}
