/* The threads that a recording reports as deadlocked. It repeats each report for as long as it runs. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"

typedef struct {
    uint64_t cycle;            /* the same for the threads of one deadlock */
    uint64_t identity, holder; /* the identities of the thread, and of the one that it waits for */
    uint64_t since, last_seen; /* times */
    uint32_t thread;
    uint32_t lock;  /* a string */
    uint32_t stack; /* 0 if it is filtered out */
} DeadlockedThread;

/* A zeroed one is empty. */
typedef struct {
    Buffer threads;  /* DeadlockedThread, each once */
    Table positions; /* by identity, counted from 1 */
} DeadlockedThreads;

/* A repeated report only extends the thread's time. False if memory ran out. */
bool deadlocked_add(DeadlockedThreads *deadlocked, DeadlockedThread report);

/* NULL if that thread is not deadlocked. */
DeadlockedThread *deadlocked_find(const DeadlockedThreads *deadlocked, uint64_t identity);
