/* The `filter` option: thread ids, ranges of them and patterns of names, with ; or , between them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* An empty filter passes all. */
bool thread_filter_passes(const char *filter, pid_t tid, const char *name);
