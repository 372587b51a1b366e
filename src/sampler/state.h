/* What the parts of the CPU sampler share. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "os/cpu_timer.h"
#include "os/perf.h"
#include "os/signals.h"
#include "sampler/cpu.h"
#include "sampler/descriptors.h"

#define SHORTEST_PERIOD (20 * MICROSECOND)

typedef enum { CLOCK_KIND_NONE, CLOCK_KIND_PERF, CLOCK_KIND_TIMER, CLOCK_KIND_COUNTER } ClockKind;

/* Set up under the roster's lock before it can fire. From then on it belongs to whoever sets `is_busy`: its
 * thread's handler, or the watcher as it replaces the clock. Neither waits for the other. */
typedef struct {
    atomic_bool is_busy;
    uint16_t moves; /* of the signals, when it was made */
    ClockKind kind;
    PerfClock perf;
    CpuTimer timer;
    atomic_bool has_fired; /* or the watcher has given up waiting for that */
    uint32_t owed;         /* samples that were due while we held back */
    uint64_t first_due;    /* the thread's CPU time */
    uint64_t next_due;     /* likewise */
    uint64_t counted;      /* for a counter: the samples so far */
    uint64_t hold_until;   /* so that walking takes no more than half of a thread's time */
    uint32_t last_scan;    /* the watcher's */
    uint64_t left_java_at; /* the thread's CPU time; under the roster's lock */
} ThreadClock;

static inline bool clock_has_descriptor(const ThreadClock *clock) {
    return clock->kind == CLOCK_KIND_PERF || clock->kind == CLOCK_KIND_COUNTER;
}

/* A timer's signal carries this, plus the number of its thread's slot, or OTHER_THREADS for the net. */
#define COOKIE UINT64_C(0x6a706c6200000000)

enum { RECENT_CATCHES = 256 };

struct CpuSampler {
    const Options *options;
    Inbox *inbox;
    uint64_t interval, tick;
    SamplingSignals signals;
    atomic_bool is_on; /* set after the interval and the engine. Until then it only keeps the roster */
    bool uses_perf;
    Counter counter; /* takes the place of CPU time once `counts` is set */
    atomic_bool counts;
    atomic_int counter_failure;
    ThreadClock *clocks;                      /* one for each slot */
    _Atomic uint32_t *slot_of_descriptor;     /* for perf, whose signals name only that */
    _Atomic uint64_t due, netted;             /* samples so far: in all, and by the net */
    _Atomic uint64_t catches[RECENT_CATCHES]; /* the net's, by tid: the tid above the weight */
    _Atomic uint64_t first_ticks;             /* see timer_weight */
    atomic_int timer_failure, perf_failure;   /* an errno, for the watcher to report */

    /* Under the roster's lock. */
    uint64_t phase;
    int64_t start_up_cpu;
    size_t descriptors, spare_buffers, spare_timers;
    DescriptorShare share;

    Bell watcher_bell;
    atomic_bool watcher_is_idle; /* then a sample wakes it */
    struct Watcher *watcher;
};

/* Which descriptors are perf clocks, or have been. It outlives the sampler, as their signals can. */
extern atomic_bool is_our_descriptor[MOST_DESCRIPTORS];

/* The handler. */
bool cpu_sampler_on_signal(void *sampler, const siginfo_t *info, const ucontext_t *context);
void wall_on_signal(const CpuSampler *sampler, uint32_t slot, const ucontext_t *context);
void counter_on_signal(const CpuSampler *sampler, ThreadClock *clock, const ucontext_t *context);

/* These need the roster's lock. Admitting returns the thread's slot, or OTHER_THREADS. */
uint32_t clocks_admit(CpuSampler *sampler, pid_t tid, const char *os_name);
void clocks_start(CpuSampler *sampler, uint32_t slot);
void clocks_retire(CpuSampler *sampler, uint32_t slot);
void clocks_release(CpuSampler *sampler, uint32_t slot);
void clocks_review_share(CpuSampler *sampler);

/* Replaces a clock whose signal is no longer the sampler's, or whose descriptor the application may need.
 * Returns false if that has to be tried again. Needs the lock too. */
bool clocks_renew(CpuSampler *sampler, uint32_t slot);

/* Records samples whose stack is only the note. */
void clocks_record_note(CpuSampler *sampler, uint32_t slot, uint32_t weight, Note note);

/* Why the threads' signal is no good for perf, or NULL. */
const char *clocks_signal_obstacle(const CpuSampler *sampler);

/* A thread that blocks our signal would keep its first period, which can be tiny. Needs the lock too. */
void clocks_calm(CpuSampler *sampler, uint32_t slot);

/* Admits the threads that exist before it returns. */
bool watcher_start(CpuSampler *sampler, Error *error);
void watcher_stop(CpuSampler *sampler);
