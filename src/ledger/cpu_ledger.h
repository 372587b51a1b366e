/* A line of the ledger: some CPU time, and what became of the samples that were due in it. */
#pragma once

#include "base/json.h"
#include "jfr/schema.h"

typedef struct {
    uint64_t cpu; /* nanoseconds */
    uint64_t recorded, lost[LOSS_COUNT];
} SampleLedger;

void sample_ledger_add(SampleLedger *sum, const SampleLedger *more);
uint64_t sample_ledger_lost(const SampleLedger *ledger);

/* Counts the samples that were recorded as lost after all. */
void sample_ledger_lose_recorded(SampleLedger *ledger, Loss reason);

/* The fields that end both ledger events. */
void sample_ledger_write(const SampleLedger *ledger, Buffer *out);

/* The same in time, over which intervals may have differed. */
typedef struct {
    uint64_t process, recorded, lost[LOSS_COUNT];
} CpuLedger;

void cpu_ledger_add(CpuLedger *cpu_ledger, const SampleLedger *ledger, uint64_t interval);
uint64_t cpu_ledger_lost(const CpuLedger *cpu_ledger);

/* CPU time that no sampler saw: what is left of the process's after the rest. */
uint64_t cpu_ledger_unsampled(const CpuLedger *cpu_ledger);

/* Appends a few lines for people. */
void cpu_ledger_describe(const CpuLedger *cpu_ledger, Buffer *out);

/* Writes an object, as the member `key`. */
void cpu_ledger_write_json(const CpuLedger *cpu_ledger, const char *key, JsonWriter *json);
