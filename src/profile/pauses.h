/* The times when the JVM stopped all Java threads, and when a CPU quota stopped the whole process. */
#pragma once

#include "base/buffer.h"
#include "base/quantity.h"
#include "base/table.h"
#include "profile/time_range.h"

/* A safepoint that takes this long to reach has waited for a late thread. */
#define LONG_TIME_TO_REACH (2 * MILLISECOND)

typedef struct {
    uint64_t process;
    TimeRange range;
    uint64_t reached;    /* when the last thread had stopped */
    uint64_t collection; /* in the JDK's recordings, a key of `reasons`; else 0 */
    uint32_t reason;     /* a string, as in "full collection (System.gc())"; 0 if unknown */
    uint32_t safepoints; /* how many it stands for */
    bool is_whole;       /* false in the JDK's recordings, where one pause comes as several events */
    uint32_t late_stack, caller_stack; /* of a thread that was late, and of the one that asked for it; or 0 */
    uint64_t late_at;                  /* when the late one was seen */
    bool is_estimated;
    bool is_sum; /* of a collection's pauses, which is used only if the recording does not have each */
} JvmPause;

/* A reading of a control group's sums. */
typedef struct {
    uint64_t process, time;
    uint64_t periods, throttled_periods, throttled_time;
} ThrottlingReading;

/* A zeroed one is empty. */
typedef struct {
    Buffer all;        /* JvmPause; when finished, by process and time, and disjoint */
    Table reasons;     /* of the JDK's collections, which come after their pauses */
    Buffer throttling; /* ThrottlingReading; when finished, by process and time */
} Pauses;

/* Sorts them, and joins the JDK's events of each pause. False if memory ran out while they were gathered. */
bool pauses_finish(Pauses *pauses);
void pauses_free(Pauses *pauses);

typedef struct {
    JvmPause *next, *end;
} PauseRange;

/* A process's pauses that overlap a range. */
PauseRange pauses_within(const Pauses *pauses, uint64_t process, TimeRange range);

/* How long a process was throttled between the readings before and after a range. */
uint64_t pauses_throttled_around(const Pauses *pauses, uint64_t process, TimeRange range);

/* The growth from each process's first reading to its last. */
ThrottlingReading pauses_sum_throttling(const Pauses *pauses);
