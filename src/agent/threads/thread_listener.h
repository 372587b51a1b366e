/* The hooks of a source that follows threads and takes signals, such as one with a clock for each thread.
 *
 * Each hook may be NULL. They are called for the whole of a run, even while the source is off, and its state is
 * then all zero. `slot` is an index in the thread table. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

typedef enum {
    SENDER_UNKNOWN,
    SENDER_PERF,             /* a perf event of the thread's, opened by perf_descriptors.h */
    SENDER_THREAD_TIMER,     /* a timer on the thread's CPU clock */
    SENDER_PROCESS_TIMER,    /* a timer on the process's CPU clock, which signals any running thread */
    SENDER_POLLER,           /* the CPU poller, which has seen this thread running */
    SENDER_REQUEST,          /* thread_tracker_ask */
    SENDER_OVERFLOW_REQUEST, /* the same for a thread with no slot; `value` is its overflow index */
    SENDER_COUNT,
} Sender;

/* The kernel drops a signal while another of that number is pending. So any signal that has a slot may stand
 * for others, and each source checks its own state for what is due. */
typedef struct {
    Sender sender;
    uint32_t value; /* from the signal's cookie */
    uint32_t slot;  /* the calling thread's, if the signal was sent to it by slot; else OTHER_THREADS */
    bool is_asked;  /* thread_tracker_ask was called for the slot since its last signal */
    const siginfo_t *info;
    const ucontext_t *context;
    bool was_busy; /* set by a listener if the thread has just been running; see os/restart.h */
} Signal;

typedef struct {
    uint64_t now;
    bool has_process_cpu; /* with many threads, that clock is not read each time */
    uint64_t process_cpu; /* used since the last reading */
    bool is_last;         /* the scanner is stopping */
    bool wants_next_soon; /* a listener sets this */
} ScanTick;

typedef struct {
    /* Begins sampling. It comes before Source.start, and must not call the JVM, which could delay it. */
    void (*start)(void *state);

    /* In the signal handler: no lock, no allocation, no TLS, bounded loops and guarded loads. */
    void (*on_signal)(void *state, Signal *signal);

    /* These hold the thread table's lock. `is_starting`: it is the calling thread, and new to Java. */
    void (*added)(void *state, uint32_t slot, bool is_starting);
    void (*left_java)(void *state, uint32_t slot); /* on that thread, which may go on as a native one */
    void (*removed)(void *state, uint32_t slot);
    void (*checked)(void *state, uint32_t slot); /* about once a second */

    /* Follows an `added` with `is_starting`, without the lock, so that threads can make their system calls at
     * the same time. */
    void (*starting)(void *state, uint32_t slot);

    /* With the lock, after the signal has changed or descriptors have become scarce: replaces the thread's
     * clock if it is affected. Returns false to be called again later. */
    bool (*renew)(void *state, uint32_t slot);

    /* On the scanner thread, every 20 to 500 ms. It may log. */
    void (*tick)(void *state, ScanTick *tick);

    /* Ends the source's own threads. Signals can still come. */
    void (*stopping)(void *state);

    /* With the lock, after the last signal. Unless `handlers_are_done`, a handler is stuck and may still use
     * the state. */
    void (*stopped)(void *state, bool handlers_are_done);
} ThreadListener;

typedef struct {
    const ThreadListener *hooks;
    void *state;
} BoundListener;
