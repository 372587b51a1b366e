/* The threads of the process, each in a slot that samples refer to by number.
 *
 * A slot goes from free to live to ended, and only the writer frees it: after its thread has gone and the rings
 * have been drained. So a handler can use its own thread's slot without the lock, and a sample never outlives
 * its slot. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "agent/buffer/thread_overflow.h"
#include "base/table.h"
#include "jfr/pools.h"
#include "ledger/cpu_ledger.h"
#include "os/proc.h"

/* Slot 0 is for threads that have none of their own. */
enum { OTHER_THREADS = 0, LONGEST_JAVA_NAME = 1024 };

typedef enum { SLOT_FREE, SLOT_LIVE, SLOT_ENDED } SlotState;

typedef struct {
    /* Any thread may use these, without the lock. */
    _Atomic pid_t tid;             /* 0 unless live */
    atomic_uint name_version;      /* incremented when its name changes */
    _Atomic uint64_t added_at;     /* by clock_now; stored before `tid` */
    _Atomic uint64_t ring_full;    /* lost samples that the writer has yet to count */
    atomic_bool sampled, renamed;  /* since the name was last checked; since the writer last used it */
    atomic_bool has_left_java;     /* its Java thread has ended: it is exiting, or is native again */
    _Atomic uintptr_t java_thread; /* its JavaThread when it was last named, or 0 */
    _Atomic uint64_t java_id;      /* 0 if it is no Java thread */
    atomic_bool is_asked;          /* a signal from thread_tracker_ask is on its way to it */

    /* Under the lock. */
    SlotState state;
    pid_t os_id;
    bool wants_clock, has_clock;
    uint32_t next;          /* in the list of free or of ended slots */
    uint64_t cpu;           /* its CPU time when last read */
    uint64_t cpu_counted;   /* how much of that is in the ledger */
    uint64_t clock_lost_at; /* its CPU time when a clock could not be replaced, or 0 */
    uint64_t left_java_at;  /* its CPU time when `has_left_java` was set */
    uint32_t last_scan;     /* the last scan of /proc that found it */
    char *java_name;
    char os_name[THREAD_NAME_SIZE];

    /* For the writer thread only. */
    SampleLedger ledger;
    uint64_t key;
    uint32_t key_generation;
    uint32_t waiting; /* its CPU samples that are still in the rings; 0 except while the ledger is written */
} ThreadSlot;

typedef struct {
    pid_t tid;
    const char *name;
    uint64_t id;
    uintptr_t address;
} JavaThread;

typedef struct {
    pthread_mutex_t lock;
    ThreadSlot *slots;
    uint32_t capacity;
    atomic_uint used; /* slots from here on were never touched */
    uint32_t free, ended;
    Table by_tid;
    ThreadOverflow overflow;
    uint64_t added;
    size_t name_budget;
    _Atomic uint64_t closing_cpu; /* the process's CPU time when sampling stopped; 0 until then */
} ThreadTable;

/* The capacity is chosen so that `bytes` also covers what the sources allocate for each slot. */
bool thread_table_init(ThreadTable *threads, size_t bytes, size_t extra_bytes_per_slot);
void thread_table_free(ThreadTable *threads);

/* The rest need the lock. */

/* OTHER_THREADS if the thread has no live slot. */
uint32_t thread_table_find(const ThreadTable *threads, pid_t tid);

/* Adds a thread. The ledger counts its CPU time from `cpu` on. If no slot is free, the thread goes to the
 * overflow, and the result is OTHER_THREADS. */
uint32_t thread_table_add(ThreadTable *threads, pid_t tid, const char *os_name, uint64_t cpu);

void thread_table_name(ThreadTable *threads, uint32_t number, const JavaThread *thread);
void thread_table_name_native(ThreadTable *threads, uint32_t number, const char *os_name);

/* The result points into the slot. */
ThreadName slot_thread_name(const ThreadSlot *slot);

/* Reads the thread's CPU clock into its slot. False if the thread has gone. */
bool slot_read_clock(ThreadSlot *slot);

/* Reads every CPU clock for the last time, so that the ledger leaves out time spent after sampling stopped. */
void thread_table_close(ThreadTable *threads);

/* The thread has gone, and no handler will use the slot again. */
void thread_table_mark_dead(ThreadTable *threads, uint32_t number);

void thread_table_free_slot(ThreadTable *threads, uint32_t number);
