/* The table of open waits: those for locks, and those of unmounted virtual threads, that have not ended.
 *
 * A wait is recorded by its own thread when it ends. So that long waits, and those that never end, count too,
 * the writer makes a pass from time to time: it records all open waits up to a cutoff time, and their threads
 * then record only the rest.
 *
 * The table is bounded, and samples the threads when it is full. A hash of each thread's id gives it a rank,
 * which is r or more for one thread in 2^r. Each section has a level, and keeps only the threads whose rank is
 * at least that, each with a weight of 2^level. The level rises when entries run out.
 *
 * The table lasts as long as the process, as a thread can wait from one recording to the next. No call
 * blocks. */
#pragma once

#include <sys/types.h>

#include "agent/hotspot/heap.h"

/* The sections are separate, so that a million idle threads don't crowd out a deadlock. */
typedef enum { SECTION_LOCKS, SECTION_IDLE, SECTION_COUNT } WaitSection;

enum { LOCK_ENTRIES = 4096, IDLE_ENTRIES = 2048, WAIT_ENTRIES = LOCK_ENTRIES + IDLE_ENTRIES, NO_ENTRY = -1 };

typedef enum { WAIT_IDLE, WAIT_MONITOR, WAIT_PARK } WaitKind;

typedef struct {
    uint64_t java_id, start;
    Address monitor;
    uint64_t holder_java_id; /* when it began; at most one of these two is not 0 */
    pid_t holder_tid;
    uint8_t kind;
    bool is_unmounted : 1;    /* so no wall-clock round sees it */
    bool has_owner_field : 1; /* the object that it parks on is an ownable synchronizer */
    bool is_preexisting : 1;  /* see preexisting_waits.h; its end may not be reported */
} OpenWait;

/* The clock_now times since which the two kinds are recorded; 0 while one is off. */
typedef struct {
    _Atomic uint64_t wall, lock;
} WaitsSince;

/* Global, because every park and monitor event reads it, and those get no state. open_waits.c sets it. */
extern WaitsSince waits_since;

/* `array` is the JNI handle of a Java array with two elements for each entry: its Thread, and what that parks
 * on. */
bool waits_init(Address array);
void waits_clear(void);

/* For the waiting thread. An entry that is claimed is the caller's until it publishes or releases it. Claiming
 * gives NO_ENTRY if the thread's rank is too low, or if the wait is preexisting and in the table already. */
int waits_claim(const OpenWait *wait);
void waits_publish(int entry);
void waits_release(int entry);

/* Claims the entry of the thread's wait that began at `start`, or is preexisting, and copies it to `wait`.
 * Whether or not there is one, `from` is the time from which the caller has to record the wait. */
int waits_claim_ended(WaitSection section, uint64_t java_id, uint64_t start, OpenWait *wait, uint64_t *from);

/* An entry that the thread has in the section, or NO_ENTRY. */
int waits_find(WaitSection section, uint64_t java_id);

/* The rest is for the writer. */

/* A consistent copy of an entry. */
typedef struct {
    OpenWait wait;
    int entry;
    uint64_t state;      /* changes when the wait ends */
    uint64_t recorded;   /* the time up to which the wait is recorded */
    uint64_t stands_for; /* its weight, in waits */
} WaitCopy;

/* Copies the first wait of the entries from `entry` up to `end`. False if there is none. */
bool waits_copy_next(int entry, int end, WaitCopy *copy);

#define FOR_EACH_WAIT(copy, first, end)                                                                        \
    for (WaitCopy copy = {.entry = (first)-1}; waits_copy_next((copy).entry + 1, end, &(copy));)

/* False if the entry has no wait. Safe in a signal handler, as are the next two. */
bool waits_copy(int entry, WaitCopy *copy);

Address waits_thread_object(int entry);
Address waits_lock_object(const WaitCopy *copy);

bool waits_is_unchanged(const WaitCopy *copy);

/* Whether any wait for a lock has begun since the last call. */
bool waits_take_new_lock_wait(void);

/* Sets the flag that the function above takes. Returns whether it was clear, so that the writer must be
 * woken. */
bool waits_flag_new_lock_wait(void);

/* A pass begins with its cutoff, advances each wait that it records, and ends once for each section. Advancing
 * fails if the wait has ended. */
void waits_begin_pass(uint64_t time);
bool waits_advance(const WaitCopy *copy, uint64_t time);
void waits_end_pass(WaitSection section);

/* Removes a preexisting wait that has ended unreported. */
void waits_drop(const WaitCopy *copy);

static inline int waits_first_entry(WaitSection section) {
    return section == SECTION_LOCKS ? 0 : section == SECTION_IDLE ? LOCK_ENTRIES : WAIT_ENTRIES;
}
