/* Works out each pause from three kinds of evidence, any of which can be missing. It reads nothing itself.
 *
 *   the JVM's counters    exact sums over all safepoints: their number, time to reach, and length
 *   the operation log     the name, start and end of recent operations
 *   collections           the counters as they stood inside each collection's safepoint, and its cause
 *
 * The growth of the counters between two readings is shared among the operations between them. With one
 * operation that is exact. With several the sums are still exact, and the pauses are marked as estimated.
 * Safepoints that only the counters know of become one pause with no name. */
#pragma once

#include "agent/hotspot/operation_log.h"

typedef struct {
    uint64_t time; /* of the reading, by clock_now */
    uint64_t begun, reaching;
    uint64_t ended; /* the time spent at the safepoints that have ended */
} SafepointCounters;

typedef struct {
    SafepointCounters counters; /* as the collector began */
    uint64_t end;
    const char *collector; /* NULL if nothing was collected, as for a heap dump */
    char cause[48];
} Collection;

typedef struct {
    VmOperation operation;
    uint64_t time_to_reach;
    uint64_t safepoints, last_id; /* how many it stands for, and the JVM's number of the last */
    const char *collector;        /* NULL unless it is a collection */
    bool is_estimated;

    /* The join's own. */
    bool has_reading, is_logged, is_reached;
    SafepointCounters reading;
} Pause;

enum { MOST_PENDING_PAUSES = 160 };

/* Set the fields before `pending`, and zero the others. */
typedef struct {
    bool has_counters;
    bool ended_includes_reaching; /* as before JDK 13 */
    SafepointCounters settled;    /* the last reading that has been shared out */
    void (*write)(void *state, const Pause *pause);
    void *state;

    Pause pending[MOST_PENDING_PAUSES]; /* by their starts */
    size_t count;
} PauseJoin;

/* Add the finished operations first, and then the collections that ran in them. What finds no room is still in
 * the counters. `id` is 0, or for an operation whose end is only an upper bound, its count of safepoints begun.
 */
void pause_join_add_operation(PauseJoin *join, const VmOperation *operation, uint64_t id);
void pause_join_add_collection(PauseJoin *join, const Collection *collection);

/* Writes the pauses that are fully known. `between` is a reading that was taken after all that has been added,
 * and outside any safepoint; or NULL. */
void pause_join_settle(PauseJoin *join, const SafepointCounters *between);
