#include "agent/sources/live/snapshot.h"

#include "base/memory.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/survivor.h"
#include "jfr/wire.h"

/* The time between censuses grows with the recording, so a short one has enough and a long one not too many. */
#define LONGEST_PERIOD (60 * SECOND)
enum { PERIODS_IN_THE_PAST = 16 };

enum { FRAMES_WHEN_SHORT_OF_ROOM = 8 };

typedef struct Origin {
    uint64_t serial; /* 0 for none */
    uint64_t ticks;
    uint32_t stack, class, thread; /* on the shelf */
    bool truncated;
} Origin;

_Static_assert(sizeof(Origin) == CENSUS_BYTES_FOR_AN_OBJECT, "census.h has its size");

/* The thread's name follows. */
typedef struct {
    uint64_t os_id, java_id;
} ThreadIds;

bool census_init(Census *census, Desk *desk, Tracker *tracker) {
    *census = (Census){desk, tracker, memory_allocate(tracker->capacity * sizeof(Origin)), .last = 0};
    return census->origins != NULL;
}

void census_free(Census *census) {
    if (census->origins) {
        memory_free(census->origins, census->tracker->capacity * sizeof(Origin));
    }
}

static void forget(const Census *census, Origin *origin) {
    shelf_drop(&census->desk->shelf, origin->stack);
    shelf_drop(&census->desk->shelf, origin->class);
    shelf_drop(&census->desk->shelf, origin->thread);
    *origin = (Origin){0};
}

static void forget_the_dead(const Census *census) {
    for (uint32_t place = 0; place < census->tracker->touched; place++) {
        Origin *origin = &census->origins[place];
        if (origin->serial && origin->serial != census->tracker->places[place].serial) {
            forget(census, origin);
        }
    }
}

static uint32_t shelve_thread(Desk *desk, uint32_t slot) {
    Roster *roster = &desk->inbox->roster;
    buffer_clear(&desk->unshelved);
    pthread_mutex_lock(&roster->lock);
    ThreadName name = roster_thread_name(&roster->slots[slot]);
    buffer_append(&desk->unshelved, &(ThreadIds){name.os_id, name.java_id}, sizeof(ThreadIds));
    buffer_append_text(&desk->unshelved, name.os_name);
    pthread_mutex_unlock(&roster->lock);
    return shelf_put(&desk->shelf, desk->unshelved.data, desk->unshelved.size);
}

void census_enrol(Census *census, const Observation *allocation, uint32_t slot) {
    Shelf *shelf = &census->desk->shelf;
    Account *account = desk_account(census->desk, ACCOUNT_LIVE);
    Origin *origin = &census->origins[allocation->ticket.place];
    const Tracked *tracked = &census->tracker->places[allocation->ticket.place];
    uint64_t weight = tracked->weight;
    if (tracked->serial != allocation->ticket.serial) {
        account->recorded += allocation->weight; /* and it has died already */
        return;
    }
    forget(census, origin);
    /* Sleeping threads need the shelf too. */
    bool is_short = shelf->count > shelf->capacity / 4 * 3;
    uint32_t count = MIN(allocation->frame_count, is_short ? FRAMES_WHEN_SHORT_OF_ROOM : UINT32_MAX);
    *origin = (Origin){
        .serial = allocation->ticket.serial,
        .ticks = allocation->time - census->desk->origin,
        .stack = shelf_put(shelf, allocation->frames, count * sizeof(Frame)),
        .class = shelf_put(shelf, observed_text(allocation).data, allocation->text_size),
        .thread = shelve_thread(census->desk, slot),
        .truncated = allocation->truncated || count < allocation->frame_count,
    };
    bool kept = origin->stack && origin->class && origin->thread;
    *(kept ? &account->recorded : &account->lost[LOSS_MEMORY]) += weight;
    if (!kept) {
        forget(census, origin);
    }
}

static Text unshelve_text(Desk *desk, uint32_t number, size_t skipped) {
    shelf_get(&desk->shelf, number, &desk->unshelved);
    desk->names->pools.failed |= desk->unshelved.failed;
    Text text = text_after(buffer_text(&desk->unshelved), MIN(skipped, desk->unshelved.size));
    return (Text){text.data, strnlen(text.data, text.size)};
}

static void write_object(Desk *desk, bool is_last, uint64_t ticks, const Origin *origin, uint64_t weight) {
    Pools *pools = &desk->names->pools;
    uint64_t stack = desk_shelved_stack(desk, origin->stack, origin->truncated);
    uint64_t class = pools_class(pools, unshelve_text(desk, origin->class, 0));
    Text name = unshelve_text(desk, origin->thread, sizeof(ThreadIds));
    ThreadIds ids = desk->unshelved.size ? *BUFFER_ITEMS(&desk->unshelved, ThreadIds) : (ThreadIds){0};
    uint64_t thread = pools_thread(pools, &(ThreadName){name, name, ids.os_id, .java_id = ids.java_id});
    survivor_write(&(SurvivorEvent){ticks, thread, stack, class, weight, origin->ticks}, is_last, desk->out);
}

void census_take(Census *census, uint64_t ticks, CensusOccasion occasion) {
    if (!census->origins) {
        return;
    }
    Desk *desk = census->desk;
    Tracker *tracker = census->tracker;
    uint32_t collected = tracker->collected;
    forget_the_dead(census);
    tracker->crowded = desk->shelf.count > desk->shelf.capacity / 2;
    census->first = census->first ? census->first : ticks;
    uint64_t period = MIN((ticks - census->first) / PERIODS_IN_THE_PAST, LONGEST_PERIOD);
    if (occasion == CENSUS_IF_DUE && (collected == census->collected || ticks < census->last + period)) {
        return;
    }
    uint64_t count = 0, bytes = 0;
    bool is_whole = true;
    for (uint32_t place = 0; place < tracker->touched; place++) {
        const Origin *origin = &census->origins[place];
        const Tracked *tracked = &tracker->places[place];
        uint64_t weight = tracked->weight;
        if (origin->serial && tracked->epoch < collected && tracked->serial == origin->serial) {
            is_whole = is_whole && desk->make_room(desk->writer, occasion != CENSUS_IF_DUE);
            if (is_whole) {
                write_object(desk, occasion == CENSUS_ENDING_FILE, ticks, origin, weight);
            }
            count++;
            bytes += weight;
        }
    }
    if (!is_whole) { /* without its end, it does not count; one that was merely due is tried again */
        desk_account(desk, ACCOUNT_LIVE)->lost[LOSS_DISK] += occasion == CENSUS_IF_DUE ? 0 : bytes;
        return;
    }
    wire_event(desk->out, TYPE_CENSUS, 3, (uint64_t[]){ticks, count, tracker->heap_used});
    census->collected = collected;
    census->last = ticks;
}
