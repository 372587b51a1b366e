/* Sets the sampler to count a perf event, or the calls of a native function. One thread at a time. */
#pragma once

#include "agent/sources/cpu/cpu.h"

/* Refuses what can't be counted here, and fills in the usual `every`. */
bool counting_prepare(KindSet *kinds, Error *error);

/* Returns whether it is still waiting for a library that has the function. Then call it again. */
bool counting_start(CpuSampler *sampler, const KindSet *kinds);

/* Appends lines for `list`. */
void counting_list(Buffer *working, Buffer *missing);
