/* Writes the ledger, which says what was recorded and what was lost: for CPU time by flush and by thread, and
 * for the other kinds by flush. Each event covers the time since the last one, so the events of any range of
 * flushes can be summed. The CPU time of samples that are still in the rings is left for the flush that writes
 * them, or a dump or a file would not add up where the writer was behind. For the writer thread only. */
#pragma once

#include "agent/buffer/ring.h"
#include "agent/buffer/thread_table.h"
#include "ledger/kind_ledger.h"

/* A flush can come between the copies of a sample that stands for several, while its record is in a ring. */
typedef struct {
    const void *record;
    uint64_t unwritten;
} SampleInProgress;

typedef struct {
    ThreadTable *threads;
    Pools *pools;
    RingSet *rings;                      /* those that carry the CPU samples */
    uint64_t waiting;                    /* CPU samples that were still in them at the last flush */
    uint64_t interval;                   /* 0 while there are no CPU samples */
    KindId kind;                         /* that of those samples */
    KindLedgers kind_ledgers;            /* of the other kinds, since the last flush */
    uint64_t process_cpu, threads_added; /* at the last flush */
    uint64_t untimed_cpu;                /* of threads without a timer; the remainder below one interval */
    uint32_t ended_with_samples;         /* a list of ended slots whose last line is yet to be written */
    SampleInProgress in_progress;
} Ledger;

/* One flush's line for the whole process. */
typedef struct {
    uint64_t start_ticks, end_ticks, interval, new_threads;
    SampleLedger ledger;
    KindLedgers kind_ledgers;
} LedgerPeriod;

/* Takes the list of ended threads. Pass it to ledger_free_threads once the rings have been drained. */
uint32_t ledger_take_ended(Ledger *ledger);

/* With `keep_lines`, a thread that had samples keeps its slot until its line is written. The counts of the
 * others are added to OTHER_THREADS. */
void ledger_free_threads(Ledger *ledger, uint32_t ended, bool keep_lines);

/* Writes a line for each thread that had samples, recorded or lost, or with `every_thread` for each that ran.
 * Then fills in the period and writes that. Follow it with one of the next two. */
void ledger_write(Ledger *ledger, bool every_thread, LedgerPeriod *period, Buffer *out);

/* The flush has been queued for the disk, so the counts start again from zero. */
void ledger_commit(Ledger *ledger, const LedgerPeriod *period);

/* The flush was dropped, so its samples count as lost. The next flush reports that. */
void ledger_mark_lost(Ledger *ledger, Loss reason);

/* Adds what has not been written yet. */
void ledger_add_pending(Ledger *ledger, SampleLedger *sum);

void ledger_write_period(const LedgerPeriod *period, Buffer *out);
