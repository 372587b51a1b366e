#include "agent/sources/waits/wait_table.h"

#include "agent/hotspot/monitors.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/random.h"

/* An entry's state is FREE, CLAIMED, or the time up to which its wait is recorded. The low bits of that time
 * hold the highest level that its section has had during the wait, as of the last pass. */
enum { FREE, CLAIMED, LEVEL_MASK = 63 };

enum { PROBE_LENGTH = 32 }; /* how many entries, from its hash on, a thread can use */

typedef struct {
    _Atomic uint64_t states[WAIT_ENTRIES], ids[WAIT_ENTRIES];
    OpenWait waits[WAIT_ENTRIES];
} WaitEntries;

/* Global, because a wait can outlast a recording, and JVMTI's callbacks and the probes get no state. */
static struct {
    WaitEntries *_Atomic entries;
    Address objects; /* see waits_init */
    atomic_uint levels[SECTION_COUNT];
    _Atomic uint64_t last_cutoff;
    atomic_bool has_new_lock_wait;
} process;

WaitsSince waits_since;

bool waits_init(Address array) {
    process.objects = array;
    process.entries = process.entries ? process.entries : memory_allocate(sizeof(WaitEntries));
    return process.entries != NULL;
}

static WaitSection section_at(int entry) {
    return entry < LOCK_ENTRIES ? SECTION_LOCKS : SECTION_IDLE;
}

static int entry_for(WaitSection section, uint64_t java_id, unsigned step) {
    unsigned size = section == SECTION_LOCKS ? LOCK_ENTRIES : IDLE_ENTRIES;
    return waits_first_entry(section) + (int)((random_below(java_id, size) + step) % size);
}

static unsigned rank_of(uint64_t java_id) {
    return (unsigned)__builtin_ctzl(random_below(~java_id, UINT64_C(1) << 32) | UINT64_C(1) << 32);
}

static unsigned level_of(int entry, uint64_t state) {
    unsigned level = process.levels[section_at(entry)];
    return MAX(state & LEVEL_MASK, level);
}

static bool is_kept(int entry, uint64_t state) {
    return state > CLAIMED && rank_of(process.entries->ids[entry]) >= level_of(entry, state);
}

static bool change_state(int entry, uint64_t from, uint64_t to) {
    return from != CLAIMED && atomic_compare_exchange_strong(&process.entries->states[entry], &from, to);
}

void waits_clear(void) {
    for (int entry = 0; process.entries && entry < WAIT_ENTRIES; entry++) {
        if (process.entries->states[entry] != FREE) {
            change_state(entry, process.entries->states[entry], FREE);
        }
    }
    for (WaitSection section = 0; section < SECTION_COUNT; section++) {
        process.levels[section] = 0;
    }
}

static int find(WaitSection section, uint64_t java_id, unsigned *step, uint64_t *state) {
    while (process.entries && *step < PROBE_LENGTH) {
        int entry = entry_for(section, java_id, (*step)++);
        if ((*state = process.entries->states[entry]) > CLAIMED && process.entries->ids[entry] == java_id) {
            return entry;
        }
    }
    return NO_ENTRY;
}

int waits_find(WaitSection section, uint64_t java_id) {
    return find(section, java_id, &(unsigned){0}, &(uint64_t){0});
}

/* When a thread begins a wait, its preexisting waits are over, and so is any of the same kind whose end was
 * missed. */
static void forget_earlier_waits(const OpenWait *wait) {
    for (WaitSection section = 0; section < SECTION_COUNT; section++) {
        unsigned step = 0;
        uint64_t state;
        for (int entry; (entry = find(section, wait->java_id, &step, &state)) != NO_ENTRY;) {
            if (process.entries->waits[entry].is_preexisting ||
                process.entries->waits[entry].kind == wait->kind) {
                change_state(entry, state, FREE);
            }
        }
    }
}

int waits_claim(const OpenWait *wait) {
    WaitSection section = wait->kind == WAIT_IDLE ? SECTION_IDLE : SECTION_LOCKS;
    if (!process.entries || (wait->is_preexisting && waits_find(section, wait->java_id) != NO_ENTRY)) {
        return NO_ENTRY;
    }
    if (!wait->is_preexisting) {
        forget_earlier_waits(wait);
    }
    for (unsigned level; (level = process.levels[section]) <= rank_of(wait->java_id);) {
        for (unsigned step = 0; step < PROBE_LENGTH; step++) {
            int entry = entry_for(section, wait->java_id, step);
            uint64_t state = process.entries->states[entry];
            if (!is_kept(entry, state) && change_state(entry, state, CLAIMED)) {
                atomic_thread_fence(memory_order_release); /* a reader that sees new bytes must see the claim */
                process.entries->ids[entry] = wait->java_id;
                process.entries->waits[entry] = *wait;
                return entry;
            }
        }
        atomic_compare_exchange_strong(&process.levels[section], &level, level + 1);
    }
    return NO_ENTRY;
}

void waits_publish(int entry) {
    process.entries->states[entry] =
        (process.entries->waits[entry].start & ~(uint64_t)LEVEL_MASK) | process.levels[section_at(entry)];
}

void waits_release(int entry) {
    process.entries->states[entry] = FREE;
}

int waits_claim_ended(WaitSection section, uint64_t java_id, uint64_t start, OpenWait *wait, uint64_t *from) {
    uint64_t cutoff = process.last_cutoff, state;
    unsigned step = 0;
    *from = start ? MAX(start, cutoff) : UINT64_MAX;
    for (int entry; (entry = find(section, java_id, &step, &state)) != NO_ENTRY;) {
        if (!process.entries->waits[entry].is_preexisting && process.entries->waits[entry].start != start) {
            continue;
        }
        bool was_kept = is_kept(entry, state);
        if (change_state(entry, state, CLAIMED)) {
            *wait = process.entries->waits[entry];
            *from = MAX(MAX(state & ~(uint64_t)LEVEL_MASK, wait->start), was_kept ? 0 : cutoff);
            return entry;
        }
        step--; /* the writer has just recorded some of it */
    }
    return NO_ENTRY;
}

bool waits_copy(int entry, WaitCopy *copy) {
    uint64_t state = process.entries ? process.entries->states[entry] : FREE;
    if (!is_kept(entry, state)) {
        return false;
    }
    *copy = (WaitCopy){process.entries->waits[entry], entry, state,
                       .stands_for = UINT64_C(1) << level_of(entry, state)};
    copy->recorded = MAX(state & ~(uint64_t)LEVEL_MASK, copy->wait.start);
    atomic_thread_fence(memory_order_acquire); /* the copy is made before the state is read again */
    return waits_is_unchanged(copy);
}

/* Nearly all entries are free, and this is called a hundred times a second. */
bool waits_copy_next(int entry, int end, WaitCopy *copy) {
    enum { AT_ONCE = 4 };
    WaitEntries *entries = process.entries;
    for (; entries && entry < end; entry++) {
        _Atomic uint64_t *states = entries->states;
        while (entry + AT_ONCE < end &&
               (states[entry] | states[entry + 1] | states[entry + 2] | states[entry + 3]) == FREE) {
            entry += AT_ONCE;
        }
        if (states[entry] > CLAIMED && waits_copy(entry, copy)) {
            return true;
        }
    }
    return false;
}

bool waits_is_unchanged(const WaitCopy *copy) {
    return process.entries->states[copy->entry] == copy->state;
}

Address waits_thread_object(int entry) {
    Address thread = heap_element(heap_root(process.objects), 2 * (size_t)entry);
    return heap_thread_id(thread) == process.entries->ids[entry] ? thread : 0;
}

Address waits_lock_object(const WaitCopy *copy) {
    return copy->wait.kind == WAIT_MONITOR
               ? monitor_object(copy->wait.monitor)
               : heap_element(heap_root(process.objects), 2 * (size_t)copy->entry + 1);
}

bool waits_take_new_lock_wait(void) {
    return process.has_new_lock_wait && atomic_exchange(&process.has_new_lock_wait, false);
}

bool waits_flag_new_lock_wait(void) {
    return !process.has_new_lock_wait && !atomic_exchange(&process.has_new_lock_wait, true);
}

void waits_begin_pass(uint64_t time) {
    uint64_t last = process.last_cutoff; /* a dump's cutoff has no lag, so it can be later */
    process.last_cutoff = MAX(last, time);
}

bool waits_advance(const WaitCopy *copy, uint64_t time) {
    return change_state(copy->entry, copy->state, (time & ~(uint64_t)LEVEL_MASK) | (copy->state & LEVEL_MASK));
}

/* The level may fall only after each entry has stored it. The waits that it dropped don't come back, so those
 * that it kept must keep their weight. */
void waits_end_pass(WaitSection section) {
    unsigned level = process.levels[section];
    int first = waits_first_entry(section), end = waits_first_entry(section + 1), kept = 0;
    for (int entry = first; process.entries && level && entry < end; entry++) {
        uint64_t state = process.entries->states[entry];
        if (state > CLAIMED) {
            kept += is_kept(entry, state);
            change_state(entry, state, (state & ~(uint64_t)LEVEL_MASK) | level_of(entry, state));
        }
    }
    if (level && kept < (end - first) / 8) {
        atomic_compare_exchange_strong(&process.levels[section], &level, level - 1);
    }
}

void waits_drop(const WaitCopy *copy) {
    change_state(copy->entry, copy->state, FREE);
}
