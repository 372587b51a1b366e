/* Adds threads to the table and removes them, and tells the listeners. */
#pragma once

#include "agent/threads/thread_tracker.h"

/* These two need the table's lock. Adding returns the thread's slot, or OTHER_THREADS. */
uint32_t thread_slots_add(ThreadTracker *tracker, pid_t tid, const char *os_name);
void thread_slots_remove(ThreadTracker *tracker, uint32_t slot);

/* For the calling thread. The caller keeps these from overlapping with a stop. */
void thread_slots_enter_java(ThreadTracker *tracker, const JavaThread *thread);
void thread_slots_leave_java(ThreadTracker *tracker);
