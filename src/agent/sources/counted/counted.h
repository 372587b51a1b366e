/* Samples by a count, where `event` names a Java method, a native function or a perf event.
 *
 * A method's calls are counted by a probe (method_calls.c). The other two are counted by a perf event for each
 * thread, which signals it each time a set number of events has passed (thread_counters.c); for a function that
 * is a breakpoint on its first instruction (functions.c finds it). The samples replace CPU samples in the file.
 * counted.c is the Source. */
#pragma once

#include "agent/sources/source.h"
#include "os/counters.h"

/* Set up under the thread table's lock. From then on it belongs to whoever sets `is_busy`: its thread's
 * handler, or the scanner as it replaces the counter. */
typedef struct {
    atomic_bool is_busy;
    bool is_open;
    uint16_t signal_generation; /* SamplingSignals.moves when it was opened */
    PerfClock perf;
    uint64_t samples;
} ThreadCounter;

typedef struct {
    const Options *options;
    SampleBuffers *buffers;
    ThreadTracker *tracker;
    Counter counter;
    uint64_t every;
    ThreadCounter *threads; /* one for each slot; NULL for a Java method */
    atomic_bool is_on;      /* the threads have counters. Set under the thread table's lock */
    atomic_int failure;     /* an errno, for the scanner to report */
    bool has_reported;

    bool awaits_function; /* in a library that is not loaded yet */
    unsigned long long libraries_seen;
    uint64_t polled_at;
} Counting;

bool method_calls_prepare(JNIEnv *env, Error *error);
void method_calls_start(const char *pattern, uint64_t every);
void method_calls_stop(void);

/* Searches the libraries that were loaded since the last call. Returns 0 if none has it. */
uintptr_t function_find(const char *name, unsigned long long *libraries_seen);

/* Why the threads can't have counters with the present sampling signal, or NULL. */
const char *thread_counters_unfit_signal(const Counting *counting);
void thread_counters_start(Counting *counting);

/* The hooks of a ThreadListener. */
void thread_counters_on_signal(void *counting, Signal *signal);
void thread_counters_add(void *counting, uint32_t slot, bool is_starting);
void thread_counters_remove(void *counting, uint32_t slot);
bool thread_counters_renew(void *counting, uint32_t slot);
void thread_counters_warn(void *counting, ScanTick *tick);
void thread_counters_stop(void *counting, bool handlers_are_done);
