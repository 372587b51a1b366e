/* Samples every thread by its CPU time.
 *
 * Each thread gets a clock of its own (clocks.c): a perf event where that is allowed, and else a CPU timer. A
 * timer fires only at the scheduler's tick, so while its thread is active the poller thread samples it instead
 * (poller.c, with polled_threads.c choosing the threads). Native threads that end before the scanner finds them
 * are caught by a timer on the whole process (process_timer.c).
 *
 * All of these end in a signal, whose handler takes the sample (handler.c). Its weight, the number of samples
 * that it stands for, is corrected against the thread's own CPU time (weights.c), so a thread can change from
 * one mechanism to another and lose nothing. cpu_events.c writes the samples, and cpu.c is the Source. This
 * header is what those files share. */
#pragma once

#include "agent/threads/thread_tracker.h"
#include "agent/writer/emitter.h"
#include "os/cpu_timer.h"

#define SHORTEST_PERIOD (20 * MICROSECOND)

/* perf adds a microsecond or more to each context switch. A thread that runs for less than this between
 * switches is polled instead, if the process switches often enough to pay for the poller's wake-ups. */
#define SHORTEST_RUN_FOR_PERF (300 * MICROSECOND)

/* An Event's payload. Its weight is a number of samples, and its `tid` is 0 if the slot names the thread. */
typedef struct {
    CodePosition position;
    char os_name[THREAD_NAME_SIZE]; /* if `tid` is not 0 */
} CpuSample;

typedef enum { CLOCK_KIND_NONE, CLOCK_KIND_PERF, CLOCK_KIND_TIMER } ClockKind;

/* ThreadClock.asked. A busy thread has just used CPU time, so its system call can be restarted. */
enum { NOT_ASKED, ASKED, ASKED_WHILE_BUSY };

/* Set up before it can fire: under the thread table's lock, or by its own thread while `is_starting`. From then
 * on it belongs to whoever sets `is_busy`: its thread's handler, or a thread of ours as it replaces the clock.
 * Neither waits for the other. */
typedef struct {
    atomic_bool is_busy;
    atomic_bool has_fired;          /* also set when the scanner stops waiting for that */
    atomic_bool switches_often;     /* too often for perf */
    atomic_bool uses_ticks;         /* its timer samples it, as polls have missed it for long */
    atomic_bool is_starting;        /* so no other thread may replace it */
    _Atomic uint8_t asked;          /* whether the poller has asked for a sample */
    _Atomic uint16_t poll_position; /* its index in PolledSet plus 1, or 0. Set under the lock */
    uint16_t signal_generation;     /* SamplingSignals.moves when it was made */
    _Atomic ClockKind kind;         /* set after the rest */
    CpuTimer timer;
    PerfClock perf;
    uint32_t deferred_weight;          /* samples that fell due before `next_walk_at` */
    uint32_t switches;                 /* its context switches when `switches_often` was last decided */
    uint64_t switches_cpu;             /* its CPU time then */
    _Atomic uint64_t sampled_cpu;      /* the CPU time that its samples cover; see weights.c */
    _Atomic uint64_t next_due;         /* for perf: the thread's CPU time at its next sample */
    _Atomic uint64_t polls_count_from; /* a poll before this CPU time has no weight */
    uint64_t next_walk_at;             /* so that stack walks take at most half of the thread's time */

    /* Under the thread table's lock. */
    uint64_t reviewed_at;  /* when it was last decided whether to poll it */
    uint64_t reviewed_cpu; /* its CPU time then */
} ThreadClock;

enum { MOST_POLLED = 1024 };

typedef struct {
    uint32_t slot;
    pid_t tid;
    uint64_t cpu;  /* its CPU time at the last poll, or else when it was added */
    bool was_read; /* by a poll */
} PolledThread;

typedef struct {
    _Atomic uint32_t requests[64]; /* slots for polled_request; an overwritten request is repeated */

    /* The scanner's. */
    uint32_t next_to_sweep;
    uint64_t swept_at;

    /* Under the thread table's lock. */
    uint32_t count;
    uint64_t unread_cpu; /* what threads used between their last poll and their removal */
    PolledThread threads[MOST_POLLED];

    /* The poller's: the process's context switches. */
    uint64_t switches, switches_read_at, switches_due;
    bool switches_often;
} PolledSet;

enum { RECENT_HITS = 256 };

typedef struct {
    _Atomic uint64_t hits;                     /* signals so far that found a thread with no slot */
    _Atomic uint64_t recent_hits[RECENT_HITS]; /* indexed by tid: `tid << 32 | weight` */

    /* The scanner's. */
    bool exists;
    CpuTimer timer;
    unsigned signal_generation;             /* SamplingSignals.moves when it was made */
    uint64_t armed_until;                   /* 0 while it is not armed */
    uint64_t last_accounted_cpu, last_hits; /* at the last update */
    uint64_t missing;                       /* CPU time that no sample explains */
} ProcessTimer;

typedef struct {
    const Options *options;
    SampleBuffers *buffers;
    ThreadTracker *tracker;
    uint64_t interval;
    uint64_t tick; /* the scheduler's */
    bool uses_perf;
    atomic_bool is_on;              /* set under the lock, after the fields above and `clocks` */
    ThreadClock *clocks;            /* one for each slot */
    _Atomic uint64_t accounted_cpu; /* CPU time so far that was sampled, or read by the poller */
    _Atomic uint64_t poll_weight;   /* the CPU time that a signal of the poller stands for */
    atomic_bool polls_miss_most;    /* polls miss most of the CPU time, so timers take all samples */

    /* Values of errno. */
    atomic_int swap_failure; /* a timer could not replace perf; it is not tried again */
    bool polls;
    atomic_bool lacks_buffers, reported_buffers;
    atomic_int timer_failure, perf_failure; /* for the scanner to report */
    bool reported_timers, reported_perf;

    _Atomic uint64_t phase; /* of the last clock's first period, as a fraction of 2^64 */
    _Atomic int64_t spare_buffers, spare_timers;

    /* Under the thread table's lock. */
    int64_t start_up_cpu, missed_cpu; /* remainders that are not recorded yet */

    ProcessTimer process_timer;
    WakeEvent poller_wake;
    struct Poller *poller;
    PolledSet polled;
} CpuSampler;

static inline ThreadSlot *sampler_slot(const CpuSampler *sampler, uint32_t slot) {
    return &sampler->buffers->threads.slots[slot];
}

/* handler.c */

void cpu_on_signal(void *sampler, Signal *signal);

/* Records samples whose stack is only the note. */
void cpu_record_note(CpuSampler *sampler, uint32_t slot, uint32_t weight, Note note);

/* weights.c, for the handler. `cpu` is the thread's CPU time. */

uint32_t weight_of_perf(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu);
uint32_t weight_of_timer(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu, int overruns);
uint32_t weight_of_poll(const CpuSampler *sampler, ThreadClock *clock, uint64_t cpu);
void weights_count_switches(ThreadClock *clock, uint64_t cpu);

/* Whether the thread's samples lag behind its CPU time by `times` as much as chance can explain. */
bool weights_are_overdue(const CpuSampler *sampler, const ThreadClock *clock, uint64_t cpu, unsigned times);

/* clocks.c. Unless they say otherwise, all but the first need the thread table's lock. */

/* Why perf can't use the sampling signal, or NULL. */
const char *perf_signal_unsupported_reason(const CpuSampler *sampler);

void clocks_start(CpuSampler *sampler, uint32_t slot);
void clocks_release(CpuSampler *sampler, uint32_t slot, bool has_ended);

/* The same as clocks_start for the calling thread, which is new, in two halves. The second makes the system
 * calls, and is called without the lock. It also records the CPU time that the thread used before it had a
 * clock. */
void clocks_begin_own_start(CpuSampler *sampler, uint32_t slot);
void clocks_finish_own_start(CpuSampler *sampler, uint32_t slot);

/* Records the CPU time that a timer has missed, beyond what chance can explain. */
void clocks_record_missed(CpuSampler *sampler, uint32_t slot, uint64_t cpu);

/* Sets perf's usual period for a thread that blocks our signal, which would otherwise keep its short first
 * period. */
void clocks_end_first_period(CpuSampler *sampler, uint32_t slot);

/* The next three return false if the thread's handler is using the clock, or the thread is still making it. */

/* Replaces a clock whose signal is no longer ours, or whose descriptor the application may need. */
bool clocks_renew(CpuSampler *sampler, uint32_t slot);

/* Replaces a polled thread's clock by a timer if it switches often, or else by perf, which ends polling. */
bool clocks_restart(CpuSampler *sampler, uint32_t slot);

/* Replaces a polled thread's timer by perf for one sample. Also false if perf refuses. */
bool clocks_use_perf_once(CpuSampler *sampler, uint32_t slot, uint64_t period);

/* polled_set.c. These need the lock. A thread that is removed has had its clock read into its slot. */

bool polled_can_add(const CpuSampler *sampler, uint32_t slot, uint32_t most);
void polled_add(CpuSampler *sampler, uint32_t slot, uint64_t cpu);
void polled_add_new(CpuSampler *sampler, uint32_t slot, uint64_t cpu);
void polled_remove(CpuSampler *sampler, uint32_t slot);

/* Asks the poller to replace the thread's perf clock by a timer when it next wakes. It needs no lock. */
static inline void polled_request(CpuSampler *sampler, uint32_t slot) {
    sampler->polled.requests[slot % COUNT_OF(sampler->polled.requests)] = slot;
}

/* polled_threads.c */

/* For the scanner: reads some of the other threads' clocks, and adds those that have become active. */
void polled_sweep(CpuSampler *sampler, uint64_t now);

/* For the poller, without the lock: judges from time to time whether the process switches often. */
void polled_count_switches(PolledSet *set);

/* For the poller, which works on a copy of the set. polled_update stores the copy's readings, adds to `used`
 * the unread CPU time of threads that were removed, and returns whether any thread is still polled. */
uint32_t polled_copy(CpuSampler *sampler, PolledThread threads[MOST_POLLED]);
bool polled_update(CpuSampler *sampler, const PolledThread *threads, uint32_t count, uint64_t *used);

/* Has perf take the thread's next sample, for its kernel frames. False if it can't. */
bool polled_sample_by_perf(CpuSampler *sampler, const PolledThread *thread);

/* poller.c */

bool poller_start(CpuSampler *sampler, Error *error);
void poller_stop(CpuSampler *sampler);

/* process_timer.c */

void process_timer_create(CpuSampler *sampler);
void process_timer_update(CpuSampler *sampler, ScanTick *tick);
void process_timer_delete(CpuSampler *sampler);

/* cpu_events.c */

void cpu_events_open(void *sampler, EmitContext *context);
void cpu_events_emit(void *sampler, EmitContext *context, const Event *event);
