/* Samples every thread by its CPU time.
 *
 * Each thread gets a clock of its own: a perf event where that is allowed, else a CPU timer, whose work the
 * poller takes over while the thread is active. Java threads set theirs as they start. A watcher finds the
 * others, and casts a net for those that are too brief to be found. */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "options/kind_set.h"
#include "os/counters.h"

typedef struct CpuSampler CpuSampler;

/* What the sampler keeps for each slot of the roster. */
size_t cpu_sampler_bytes_for_a_thread(void);

/* Takes the signals. Until it is turned on, it only keeps the roster of threads. The arguments must outlive the
 * sampler. */
CpuSampler *cpu_sampler_create(const Options *options, SampleBuffers *buffers, Error *error);

/* Chooses the kind of clock for turning it on. Returns "perf" or "ctimer", or NULL. */
const char *cpu_sampler_choose_engine(CpuSampler *sampler, const KindSet *kinds, Error *error);

/* Before or after its start. */
void cpu_sampler_turn_on(CpuSampler *sampler);

/* In place of turning it on: has each thread take a sample for each `every` events of the counter. */
void cpu_sampler_count(CpuSampler *sampler, Counter counter, uint64_t every);

/* The signal whose handler takes wall-clock samples. The watcher updates the inbox's copy if it changes. */
int cpu_sampler_wall_signal(const CpuSampler *sampler);

/* Why `event=cpu` can't use perf in this process, or NULL if it can. */
const char *cpu_perf_unsupported_reason(void);

bool cpu_sampler_start(CpuSampler *sampler, Error *error);

/* For the calling thread. The caller keeps these from overlapping with a stop. */
void cpu_sampler_thread_starts(CpuSampler *sampler, const JavaThread *thread);
void cpu_sampler_thread_ends(CpuSampler *sampler);

/* Frees every clock. Returns false if a handler is stuck, so that neither sampler nor inbox may be freed. */
bool cpu_sampler_stop(CpuSampler *sampler);

void cpu_sampler_free(CpuSampler *sampler);
