/* A line of the ledger: some CPU time, and what became of the samples that were due in it. */
#pragma once

#include "jfr/schema.h"

typedef struct {
    uint64_t cpu; /* nanoseconds */
    uint64_t recorded, lost[LOSS_COUNT];
} Tally;

void tally_add(Tally *sum, const Tally *more);
uint64_t tally_lost(const Tally *tally);

/* Counts the samples that were recorded as lost after all. */
void tally_lose_recorded(Tally *tally, Loss reason);

/* The fields that end both ledger events. */
void tally_write(const Tally *tally, Buffer *out);

/* The same in time, over which intervals may have differed. */
typedef struct {
    uint64_t process, recorded, lost[LOSS_COUNT];
} Balance;

void balance_add(Balance *balance, const Tally *tally, uint64_t interval);
uint64_t balance_lost(const Balance *balance);

/* CPU time that no sampler saw: what is left of the process's after the rest. */
uint64_t balance_unsampled(const Balance *balance);

/* Appends a few lines for people. */
void balance_describe(const Balance *balance, Buffer *out);

/* Appends a JSON object. */
void balance_write_json(const Balance *balance, Buffer *out);
