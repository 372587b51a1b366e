/* Keeps the thread table up to date during a run, and owns the signals that samples are taken on.
 *
 * The JVM announces Java threads (java_threads.c). The scanner thread finds all others in /proc, and notices
 * those that have ended (scanner.c). Both go through thread_slots.c, which tells the sources' ThreadListeners.
 * The scanner also gives up a signal that another library has taken, and perf's descriptors when the
 * application may need them (perf_descriptors.c). Each signal of ours goes to every listener (dispatch.c). */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/threads/perf_descriptors.h"
#include "agent/threads/thread_listener.h"
#include "options/options.h"
#include "os/signals.h"

/* With more threads than this, system calls that add up the whole process are slow. */
enum { FEW_THREADS = 256 };

typedef struct {
    const Options *options;
    ThreadTable *table;
    const BoundListener *listeners;
    size_t listener_count;
    SamplingSignals signals;
    PerfDescriptors descriptors;
    atomic_bool takes_requests; /* threads have their Java names, and the handler is ready for them */

    struct Scanner *scanner;
    WakeEvent scanner_wake;
    atomic_bool scanner_is_idle;
} ThreadTracker;

/* Visits the listeners that have this hook. */
#define FOR_EACH_LISTENER(listener, tracker, hook)                                                             \
    for (const BoundListener *(listener) = (tracker)->listeners;                                               \
         (listener) < (tracker)->listeners + (tracker)->listener_count; (listener)++)                          \
        if ((listener)->hooks->hook)

/* Installs the signal handlers. The arguments must outlive the tracker. */
ThreadTracker *thread_tracker_create(const Options *options, ThreadTable *table, const BoundListener *listeners,
                                     size_t listener_count, Error *error);

/* Adds the threads that exist before it returns. Stop it even if this fails. */
bool thread_tracker_start(ThreadTracker *tracker, Error *error);

/* Returns false if a handler is stuck, so that nothing which it can reach may be freed. */
bool thread_tracker_stop(ThreadTracker *tracker);

void thread_tracker_free(ThreadTracker *tracker);

/* The value that our timers and signals carry: a magic number, the sender, and a value that is usually a
 * slot. */
#define COOKIE_MAGIC UINT64_C(0x6a706c)

static inline uint64_t signal_cookie(Sender sender, uint32_t value) {
    return COOKIE_MAGIC << 40 | (uint64_t)sender << 32 | value;
}

/* Real-time signals queue up, so none is sent while one is pending. Others can be lost, and are always sent. */
static inline void thread_tracker_send(const ThreadTracker *tracker, pid_t tid, uint64_t cookie,
                                       bool is_pending) {
    int signal = tracker->signals.thread;
    if (!is_pending || signal < SIGRTMIN) {
        signals_send(signal, tid, cookie);
    }
}

/* Has a running thread call the listeners in its signal handler, with Signal.is_asked set. */
static inline void thread_tracker_ask(const ThreadTracker *tracker, uint32_t slot, pid_t tid) {
    if (tracker->takes_requests) {
        bool was_asked = atomic_exchange(&tracker->table->slots[slot].is_asked, true);
        thread_tracker_send(tracker, tid, signal_cookie(SENDER_REQUEST, slot), was_asked);
    }
}

/* Tells an idle scanner that the process is at work again. Safe in a signal handler. */
static inline void thread_tracker_note_work(ThreadTracker *tracker) {
    if (tracker->scanner_is_idle && atomic_exchange(&tracker->scanner_is_idle, false)) {
        wake_event_signal(&tracker->scanner_wake);
    }
}

/* Whether it is one of the agent's threads, whose names all have this prefix. */
static inline bool is_own_thread(const char *name) {
    return text_starts_with(text_of(name), "jplumb ");
}
