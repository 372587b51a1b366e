/* The `filter` option: thread ids, ranges of them and patterns of names, with ; or , between them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* An empty filter passes all. */
bool thread_filter_passes(const char *filter, pid_t tid, const char *name);

/* Threads that Java code adds pass any filter. Any thread may call these. Adding fails if memory ran out. */
bool thread_filter_add(pid_t tid);
void thread_filter_remove(pid_t tid);
bool thread_filter_has_added(pid_t tid);
