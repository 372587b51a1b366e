/* Sums a series by the application's innermost method. That says more than the top frame does, where the top
 * frame is an allocated class or the JDK's code for waiting. */
#pragma once

#include "profile/profile.h"

typedef struct {
    uint32_t thread; /* 0 unless threads are kept apart */
    uint32_t method; /* a string */
    uint64_t total;
    uint32_t callee; /* a string or 0: what it had called in its heaviest bucket */
    uint64_t heaviest;
} MethodTotal;

/* Fills an empty buffer with MethodTotals: by thread, and within a thread the heaviest first. */
void app_methods_find(const Profile *profile, const Series *series, bool by_thread, Buffer *totals);
