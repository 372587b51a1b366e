/* Finds who holds the lock that a thread waits for, at this moment. Call these between guard_begin and
 * guard_end. */
#pragma once

#include "agent/buffer/thread_table.h"
#include "agent/hotspot/monitors.h"
#include "agent/sources/waits/wait_table.h"

/* All 0 if the lock is free, or has no single owner. */
typedef struct {
    uint64_t java_id;
    Address java_thread; /* its own or its carrier's; 0 while it is unmounted */
    Address object;      /* 0 unless it is known */
} Holder;

/* The result of a search of the wait table for the unmounted thread that owns a monitor. */
typedef struct {
    Address monitor;
    int entry;            /* WAIT_ENTRIES if none was found */
    uint64_t next_search; /* for this monitor, not before this clock_now time */
} HolderSearch;

enum { REMEMBERED_MONITORS = 64 };

/* It starts as zero. */
typedef struct {
    HolderSearch recent[REMEMBERED_MONITORS];
    uint64_t next_search; /* for any monitor */
} HolderCache;

/* For the writer. */
Holder holder_of(HolderCache *cache, const ThreadTable *threads, const WaitCopy *copy);

/* The slot of the thread that owns a monitor, or OTHER_THREADS. It needs no lock. */
uint32_t holder_find_slot(const ThreadTable *threads, MonitorOwner owner);

/* Whether the thread holds the lock that the entry's current wait is for. Safe in a signal handler. */
bool holder_is_thread(int entry, Address java_thread);
