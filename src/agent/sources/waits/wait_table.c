#include "agent/sources/waits/wait_table.h"

#include "agent/hotspot/monitors.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/random.h"

/* A place's state is one of these, or the time up to which its wait is recorded. The low bits of that hold the
 * highest level that the wait has been through, as far as the last cut. */
enum { FREE, CLAIMED, LEVEL_MASK = 63 };

enum { WINDOW = 32 }; /* the places that a thread can have */

typedef struct {
    _Atomic uint64_t states[WAIT_PLACES], ids[WAIT_PLACES];
    OpenWait waits[WAIT_PLACES];
} Places;

static Places *_Atomic places;
static Address objects;
static atomic_uint levels[SECTION_COUNT];
static _Atomic uint64_t last_cut;
static atomic_bool has_news;

_Atomic uint64_t waits_wall_since, waits_lock_since;

bool waits_init(Address array) {
    objects = array;
    places = places ? places : memory_allocate(sizeof(Places));
    return places != NULL;
}

static WaitSection section_at(int place) {
    return place < LOCK_PLACES ? SECTION_LOCKS : SECTION_IDLE;
}

static int place_for(WaitSection section, uint64_t java_id, unsigned step) {
    unsigned size = section == SECTION_LOCKS ? LOCK_PLACES : IDLE_PLACES;
    return waits_first_place(section) + (int)((random_below(java_id, size) + step) % size);
}

static unsigned rank_of(uint64_t java_id) {
    return (unsigned)__builtin_ctzl(random_below(~java_id, UINT64_C(1) << 32) | UINT64_C(1) << 32);
}

static unsigned level_of(int place, uint64_t state) {
    unsigned level = levels[section_at(place)];
    return MAX(state & LEVEL_MASK, level);
}

static bool is_kept(int place, uint64_t state) {
    return state > CLAIMED && rank_of(places->ids[place]) >= level_of(place, state);
}

static bool change(int place, uint64_t from, uint64_t to) {
    return from != CLAIMED && atomic_compare_exchange_strong(&places->states[place], &from, to);
}

void waits_clear(void) {
    for (int place = 0; places && place < WAIT_PLACES; place++) {
        if (places->states[place] != FREE) {
            change(place, places->states[place], FREE);
        }
    }
    for (WaitSection section = 0; section < SECTION_COUNT; section++) {
        levels[section] = 0;
    }
}

static int find(WaitSection section, uint64_t java_id, unsigned *step, uint64_t *state) {
    while (places && *step < WINDOW) {
        int place = place_for(section, java_id, (*step)++);
        if ((*state = places->states[place]) > CLAIMED && places->ids[place] == java_id) {
            return place;
        }
    }
    return NO_PLACE;
}

int waits_find(WaitSection section, uint64_t java_id) {
    return find(section, java_id, &(unsigned){0}, &(uint64_t){0});
}

/* A thread that begins a wait is past any that was adopted, and any of the same kind whose end was missed. */
static void forget_earlier_waits(const OpenWait *wait) {
    for (WaitSection section = 0; section < SECTION_COUNT; section++) {
        unsigned step = 0;
        uint64_t state;
        for (int place; (place = find(section, wait->java_id, &step, &state)) != NO_PLACE;) {
            if (places->waits[place].is_adopted || places->waits[place].kind == wait->kind) {
                change(place, state, FREE);
            }
        }
    }
}

int waits_claim(const OpenWait *wait) {
    WaitSection section = wait->kind == WAIT_IDLE ? SECTION_IDLE : SECTION_LOCKS;
    if (!places || (wait->is_adopted && waits_find(section, wait->java_id) != NO_PLACE)) {
        return NO_PLACE;
    }
    if (!wait->is_adopted) {
        forget_earlier_waits(wait);
    }
    for (unsigned level; (level = levels[section]) <= rank_of(wait->java_id);) {
        for (unsigned step = 0; step < WINDOW; step++) {
            int place = place_for(section, wait->java_id, step);
            uint64_t state = places->states[place];
            if (!is_kept(place, state) && change(place, state, CLAIMED)) {
                places->ids[place] = wait->java_id;
                places->waits[place] = *wait;
                return place;
            }
        }
        atomic_compare_exchange_strong(&levels[section], &level, level + 1);
    }
    return NO_PLACE;
}

void waits_publish(int place) {
    places->states[place] = (places->waits[place].start & ~(uint64_t)LEVEL_MASK) | levels[section_at(place)];
}

void waits_release(int place) {
    places->states[place] = FREE;
}

int waits_claim_ended(WaitSection section, uint64_t java_id, uint64_t start, OpenWait *wait, uint64_t *from) {
    uint64_t cut = last_cut, state;
    unsigned step = 0;
    *from = start ? MAX(start, cut) : UINT64_MAX;
    for (int place; (place = find(section, java_id, &step, &state)) != NO_PLACE;) {
        if (!places->waits[place].is_adopted && places->waits[place].start != start) {
            continue;
        }
        bool was_kept = is_kept(place, state);
        if (change(place, state, CLAIMED)) {
            *wait = places->waits[place];
            *from = MAX(MAX(state & ~(uint64_t)LEVEL_MASK, wait->start), was_kept ? 0 : cut);
            return place;
        }
        step--; /* the writer has just recorded some of it */
    }
    return NO_PLACE;
}

bool waits_copy(int place, WaitCopy *copy) {
    uint64_t state = places ? places->states[place] : FREE;
    if (!is_kept(place, state)) {
        return false;
    }
    *copy = (WaitCopy){places->waits[place], place, state, .stands_for = UINT64_C(1) << level_of(place, state)};
    copy->recorded = MAX(state & ~(uint64_t)LEVEL_MASK, copy->wait.start);
    atomic_thread_fence(memory_order_acquire); /* the copy is made before the state is read again */
    return waits_is_unchanged(copy);
}

bool waits_is_unchanged(const WaitCopy *copy) {
    return places->states[copy->place] == copy->state;
}

Address waits_thread_object(int place) {
    Address thread = heap_element(heap_root(objects), 2 * (size_t)place);
    return heap_thread_id(thread) == places->ids[place] ? thread : 0;
}

Address waits_lock_object(const WaitCopy *copy) {
    return copy->wait.kind == WAIT_MONITOR ? monitor_object(copy->wait.monitor)
                                           : heap_element(heap_root(objects), 2 * (size_t)copy->place + 1);
}

bool waits_take_news(void) {
    return has_news && atomic_exchange(&has_news, false);
}

bool waits_give_news(void) {
    return !has_news && !atomic_exchange(&has_news, true);
}

void waits_begin_cut(uint64_t time) {
    uint64_t last = last_cut; /* that of a dump has no lag, so it can be later */
    last_cut = MAX(last, time);
}

bool waits_advance(const WaitCopy *copy, uint64_t time) {
    return change(copy->place, copy->state, (time & ~(uint64_t)LEVEL_MASK) | (copy->state & LEVEL_MASK));
}

/* The level can fall only once each wait has noted it: those that it has thinned out don't come back. */
void waits_end_cut(WaitSection section) {
    unsigned level = levels[section];
    int first = waits_first_place(section), end = waits_first_place(section + 1), kept = 0;
    for (int place = first; places && level && place < end; place++) {
        uint64_t state = places->states[place];
        if (state > CLAIMED) {
            kept += is_kept(place, state);
            change(place, state, (state & ~(uint64_t)LEVEL_MASK) | level_of(place, state));
        }
    }
    if (level && kept < (end - first) / 8) {
        atomic_compare_exchange_strong(&levels[section], &level, level - 1);
    }
}

void waits_drop(const WaitCopy *copy) {
    change(copy->place, copy->state, FREE);
}
