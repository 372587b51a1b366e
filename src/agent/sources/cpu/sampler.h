/* What the parts of the CPU sampler share. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "agent/sources/cpu/cpu.h"
#include "agent/threads/perf_descriptors.h"
#include "os/cpu_timer.h"
#include "os/perf.h"
#include "os/signals.h"

#define SHORTEST_PERIOD (20 * MICROSECOND)

/* perf adds a microsecond or more to each context switch. A thread whose runs are shorter is polled instead. */
#define SHORTEST_RUN_FOR_PERF (300 * MICROSECOND)

typedef enum { CLOCK_KIND_NONE, CLOCK_KIND_PERF, CLOCK_KIND_TIMER, CLOCK_KIND_COUNTER } ClockKind;

enum { NOT_ASKED, ASKED, ASKED_WHILE_BUSY };

/* Set up under the roster's lock before it can fire. From then on it belongs to whoever sets `is_busy`: its
 * thread's handler, or a thread of ours as it replaces the clock. Neither waits for the other. */
typedef struct {
    atomic_bool is_busy;
    atomic_bool has_fired;      /* or the watcher has given up waiting for that */
    atomic_bool switches_often; /* too often for perf */
    atomic_bool uses_ticks;     /* though it is polled, as polls have not found it for long */
    _Atomic uint8_t asked;      /* by the poller, for a sample */
    _Atomic uint16_t place;     /* among the polled threads, from 1; else 0. Changes under the roster's lock */
    uint16_t moves;             /* of the signals, when it was made */
    ClockKind kind;
    CpuTimer timer;
    PerfClock perf;
    uint32_t owed;               /* samples that were due while we held back */
    uint32_t switches;           /* its context switches when they were last judged, ... */
    uint64_t switches_cpu;       /* ... and the thread's CPU time */
    _Atomic uint64_t paid;       /* see weights.c. For a counter: the samples so far */
    _Atomic uint64_t next_due;   /* for perf: the thread's CPU time at its next sample */
    _Atomic uint64_t polls_from; /* the CPU time before which a poll counts for nothing */
    uint64_t hold_until;         /* so that walking takes no more than half of a thread's time */

    /* Under the roster's lock. */
    uint32_t last_scan;
    uint64_t left_java_at; /* the thread's CPU time */
    uint64_t reviewed_at;  /* when it was last decided whether to poll it, ... */
    uint64_t reviewed_cpu; /* ... and its CPU time then */
} ThreadClock;

static inline bool clock_has_descriptor(const ThreadClock *clock) {
    return clock->kind == CLOCK_KIND_PERF || clock->kind == CLOCK_KIND_COUNTER;
}

/* A timer's signal carries this, plus the number of its thread's slot, or OTHER_THREADS for the net. */
#define COOKIE UINT64_C(0x6a706c6200000000)

/* The poller's carries this, likewise. */
#define POLL_COOKIE UINT64_C(0x6a706c7000000000)

enum { RECENT_CATCHES = 256, MOST_POLLED = 1024 };

/* With more, a question about the whole process takes the kernel long. */
enum { FEW_THREADS = 256 };

typedef struct {
    uint32_t slot;
    pid_t tid;
    uint64_t cpu;  /* at the last poll, ... */
    bool was_read; /* ... or if it has had none, when it was added */
} PolledThread;

typedef struct {
    _Atomic uint32_t requests[64]; /* slots, from their handlers. One that is overwritten is made again */
    uint32_t next_to_sweep;        /* these two are the watcher's */
    uint64_t swept_at;

    /* Under the roster's lock. */
    uint32_t count;
    uint64_t unread_cpu; /* what threads used between their last poll and their removal */
    PolledThread threads[MOST_POLLED];
} PolledSet;

struct CpuSampler {
    const Options *options;
    SampleBuffers *buffers;
    uint64_t interval, tick;
    SamplingSignals signals;
    atomic_bool is_on; /* set after the interval and the engine. Until then it only keeps the roster */
    bool uses_perf;
    Counter counter; /* takes the place of CPU time once `counts` is set */
    atomic_bool counts;
    atomic_int counter_failure;
    ThreadClock *clocks;                      /* one for each slot */
    _Atomic uint32_t *slot_of_descriptor;     /* for perf, whose signals name only that */
    _Atomic uint64_t explained;               /* CPU time so far that was sampled, or read by the poller */
    _Atomic uint64_t netted;                  /* samples so far by the net */
    _Atomic uint64_t catches[RECENT_CATCHES]; /* the net's, by tid: the tid above the weight */
    _Atomic uint64_t poll_weight;             /* the CPU time that a signal of the poller stands for */
    atomic_bool polls_miss;                   /* most of the CPU time, so timers take all samples */
    atomic_int swap_failure;                  /* an errno: a timer could not replace perf, so none will */
    atomic_int timer_failure, perf_failure;   /* an errno, for the watcher to report */

    /* Under the roster's lock. */
    uint64_t phase;
    int64_t start_up_cpu, missed_cpu;
    size_t descriptors, spare_buffers, spare_timers;
    DescriptorShare share;

    WakeEvent scanner_wake;
    atomic_bool scanner_is_idle; /* then a sample wakes it */
    struct Scanner *scanner;

    WakeEvent poller_wake;
    struct Poller *poller;
    PolledSet polled;
};

/* Which descriptors are perf clocks, or have been. It outlives the sampler, as their signals can. */
extern atomic_bool is_our_descriptor[MOST_DESCRIPTORS];

/* The handler. */
bool cpu_sampler_on_signal(void *sampler, const siginfo_t *info, ucontext_t *context);
void wall_on_signal(const CpuSampler *sampler, uint32_t slot, const ucontext_t *context);
void overflow_on_signal(const CpuSampler *sampler, uint32_t place, const ucontext_t *context);
void counter_on_signal(const CpuSampler *sampler, ThreadClock *clock, const ucontext_t *context);

/* For the handler too. `cpu` is the thread's CPU time. */
uint32_t weight_of_perf(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu);
uint32_t weight_of_timer(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu, int overruns);
uint32_t weight_of_poll(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu);
void weights_count_switches(ThreadClock *clock, uint64_t cpu);

/* Whether the thread's samples lag so many times further behind its clock than chance explains. */
bool weights_are_overdue(const CpuSampler *sampler, const ThreadClock *clock, uint64_t cpu, unsigned times);

/* Has the poller look at the thread's clock when it next wakes. */
static inline void polled_request(CpuSampler *sampler, uint32_t slot) {
    sampler->polled.requests[slot % COUNT_OF(sampler->polled.requests)] = slot;
}

/* These need the roster's lock. Admitting returns the thread's slot, or OTHER_THREADS. */
uint32_t clocks_admit(CpuSampler *sampler, pid_t tid, const char *os_name);
void clocks_start(CpuSampler *sampler, uint32_t slot);
void clocks_retire(CpuSampler *sampler, uint32_t slot);
void clocks_release(CpuSampler *sampler, uint32_t slot);
void clocks_review_share(CpuSampler *sampler);

/* Replaces a clock whose signal is no longer the sampler's, or whose descriptor the application may need.
 * Returns false if that has to be tried again. Needs the lock too. */
bool clocks_renew(CpuSampler *sampler, uint32_t slot);

/* Replaces a polled thread's clock: by a timer while it switches often, and else by perf, which ends the
 * polling. The second sets a perf clock for one sample. Both return false if they can't now, and need the lock.
 */
bool clocks_restart(CpuSampler *sampler, uint32_t slot);
bool clocks_lend_perf(CpuSampler *sampler, uint32_t slot, uint64_t period);

/* Records the CPU time that a timer has missed, as far as it is beyond chance. Needs the lock too. */
void clocks_settle(CpuSampler *sampler, uint32_t slot, uint64_t cpu);

/* Records samples whose stack is only the note. */
void clocks_record_note(CpuSampler *sampler, uint32_t slot, uint32_t weight, Note note);

/* Why the threads' signal is no good for perf, or NULL. */
const char *perf_signal_unsupported_reason(const CpuSampler *sampler);

/* A thread that blocks our signal would keep its first period, which can be tiny. Needs the lock too. */
void clocks_calm(CpuSampler *sampler, uint32_t slot);

/* These two need the lock. A thread that is removed has had its clock read into its slot. */
void polled_add_new(CpuSampler *sampler, uint32_t slot, uint64_t cpu);
void polled_remove(CpuSampler *sampler, uint32_t slot);

/* For the watcher. */
void polled_sweep(CpuSampler *sampler, uint64_t now);

/* For the poller, which works on a copy. Updating takes back the readings, adds to `used` what threads that
 * have left used unread, and returns whether any thread is polled. */
uint32_t polled_copy(CpuSampler *sampler, PolledThread threads[MOST_POLLED]);
bool polled_update(CpuSampler *sampler, const PolledThread *threads, uint32_t count, uint64_t *used);

/* Has perf take the thread's next sample, for its kernel frames. False if it can't. */
bool polled_sample_by_perf(CpuSampler *sampler, const PolledThread *thread);

bool poller_start(CpuSampler *sampler, Error *error);
void poller_stop(CpuSampler *sampler);

/* Admits the threads that exist before it returns. */
bool scanner_start(CpuSampler *sampler, Error *error);
void scanner_stop(CpuSampler *sampler);
