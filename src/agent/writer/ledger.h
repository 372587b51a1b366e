/* KindLedgers for the process's CPU time, flush by flush and thread by thread, and for the other kinds. For the
 * writer. Each event covers the time since the last one, so any run of flushes adds up by itself. */
#pragma once

#include "agent/buffer/thread_table.h"
#include "ledger/kind_ledger.h"

typedef struct {
    ThreadTable *threads;
    Pools *pools;
    uint64_t interval;                   /* 0 while there are no CPU samples */
    KindLedgers kind_ledgers;            /* of the other kinds, since the last flush */
    uint64_t process_cpu, threads_added; /* at the last flush */
    uint64_t untimed_cpu;                /* of threads without a timer, too little yet for a lost sample */
    uint32_t ended_with_samples;         /* a list of ended slots that wait for their last line */
} Ledger;

/* One flush's line for the whole process. */
typedef struct {
    uint64_t start_ticks, end_ticks, interval, new_threads;
    SampleLedger ledger;
    KindLedgers kind_ledgers;
} LedgerPeriod;

/* Takes the list of threads that have ended. Once the rings have been drained, give it to ledger_free_threads.
 */
uint32_t ledger_take_ended(Ledger *ledger);

/* Without `keep_lines` the threads go under OTHER_THREADS, as those that had no sample always do. */
void ledger_free_threads(Ledger *ledger, uint32_t ended, bool keep_lines);

/* Writes a line for each thread that had samples due, or with `every_thread` for each that ran, and fills in
 * the period and writes that. Follow it with one of the next two. */
void ledger_write(Ledger *ledger, bool every_thread, LedgerPeriod *period, Buffer *out);

/* The flush is on its way to the disk. */
void ledger_commit(Ledger *ledger, const LedgerPeriod *period);

/* The flush is lost, and its samples with it. The next one will say so. */
void ledger_mark_lost(Ledger *ledger, Loss reason);

/* Adds what has not been written yet. */
void ledger_add_pending(Ledger *ledger, SampleLedger *sum);

void ledger_write_period(const LedgerPeriod *period, Buffer *out);
