/* What a recording reports about itself, in the replies to `status`, `dump` and `stop`. */
#pragma once

#include "agent/recording.h"

/* The samples of all kinds, as async-profiler's API counts them. */
uint64_t status_count_samples(const Recording *recording, const WriterReport *report);

/* Appends a description for people, a NUL, and the same as JSON. */
void status_describe(const Recording *recording, const WriterReport *report, Buffer *out);
