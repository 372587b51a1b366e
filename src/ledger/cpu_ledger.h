/* The ledger says how complete a recording is: for each kind of sample, what was recorded, and what was lost
 * and why. The agent counts into these structs and writes them as events. The reader sums those events, and
 * `status`, `info` and the report print them with the functions here.
 *
 * This file is the CPU ledger, which also knows the CPU time that was used, and so the part that no sampler
 * saw. kind_ledger.h is the ledger of the other kinds. */
#pragma once

#include "base/json.h"
#include "jfr/schema.h"

/* Some CPU time, and how many of the samples that were due in it were recorded or lost. */
typedef struct {
    uint64_t cpu; /* nanoseconds */
    uint64_t recorded, lost[LOSS_COUNT];
} SampleLedger;

void sample_ledger_add(SampleLedger *sum, const SampleLedger *more);
uint64_t sample_ledger_lost(const SampleLedger *ledger);

/* Counts the samples that were recorded as lost after all. */
void sample_ledger_lose_recorded(SampleLedger *ledger, Loss reason);

/* Appends the fields that end jplumb.Ledger and jplumb.ThreadLedger. */
void sample_ledger_write(const SampleLedger *ledger, Buffer *out);

/* The same in nanoseconds, so that periods with different intervals can be added up. */
typedef struct {
    uint64_t process, recorded, lost[LOSS_COUNT];
} CpuLedger;

void cpu_ledger_add(CpuLedger *cpu_ledger, const SampleLedger *ledger, uint64_t interval);
uint64_t cpu_ledger_lost(const CpuLedger *cpu_ledger);

/* CPU time that no sampler saw: what is left of the process's after the rest. */
uint64_t cpu_ledger_unsampled(const CpuLedger *cpu_ledger);

/* Appends a few lines of text. */
void cpu_ledger_describe(const CpuLedger *cpu_ledger, Buffer *out);

/* Writes an object, as the member `key`. */
void cpu_ledger_write_json(const CpuLedger *cpu_ledger, const char *key, JsonWriter *json);
