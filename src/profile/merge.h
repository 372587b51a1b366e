/* Adds one profile to another, so that inputs can be loaded apart and put together afterwards. */
#pragma once

#include "profile/profile.h"

/* `into` becomes what it would be if it had read the inputs of `from` next. Both must have the same options,
 * Detail and window, and neither may be finished. `from` does not change. False if memory ran out.
 *
 * The result can differ from reading in turn only where loading depends on what was loaded before:
 * - With REQUESTS_EXPLAINED_IF_ANY, `from` has no timed samples from before its own first request.
 * - Each profile applies the limits on virtual threads and on buckets (MANY_BUCKETS) by itself first. Sums stay
 *   the same, but a sample may be under a group of threads, or in another slot of time.
 * - If the log of samples is thinned, it may be another series of it that is thinned more.
 * - If an event table overflows, the strings, threads and stacks of the dropped rows stay, unused.
 * - In async-profiler's files, a block that `into` saw allocated is unknown to the censuses of `from`.
 * - Collapsed stacks with fractional counts are rounded twice if the two profiles scaled them differently. */
bool profile_merge(Profile *into, const Profile *from);
