#include "agent/threads/thread_tracker.h"

#include "agent/threads/dispatch.h"
#include "agent/threads/scanner.h"
#include "base/memory.h"
#include "os/restart.h"

ThreadTracker *thread_tracker_create(const Options *options, ThreadTable *table, const BoundListener *listeners,
                                     size_t listener_count, Error *error) {
    ThreadTracker *tracker = memory_allocate(sizeof *tracker);
    if (tracker) {
        *tracker = (ThreadTracker){options, table, listeners, listener_count, .scanner = NULL};
    }
    bool allocated = (tracker && perf_descriptors_init(&tracker->descriptors)) || fail(error, "out of memory");
    if (!allocated || !signals_take(&tracker->signals, (int)options->signal, dispatch_signal, error)) {
        thread_tracker_free(tracker);
        return NULL;
    }
    restart_prepare(tracker->signals.thread, signal_cookie(SENDER_REQUEST, OTHER_THREADS));
    return tracker;
}

bool thread_tracker_start(ThreadTracker *tracker, Error *error) {
    signals_open_gate(tracker);
    return scanner_start(tracker, error);
}

bool thread_tracker_stop(ThreadTracker *tracker) {
    tracker->takes_requests = false;
    scanner_stop(tracker);
    FOR_EACH_LISTENER(listener, tracker, stopping) {
        listener->hooks->stopping(listener->state);
    }
    bool handlers_are_done = signals_shut_gate();
    pthread_mutex_lock(&tracker->table->lock);
    thread_table_close(tracker->table);
    FOR_EACH_LISTENER(listener, tracker, stopped) {
        listener->hooks->stopped(listener->state, handlers_are_done);
    }
    pthread_mutex_unlock(&tracker->table->lock);
    return handlers_are_done;
}

void thread_tracker_free(ThreadTracker *tracker) {
    if (tracker) {
        perf_descriptors_free(&tracker->descriptors);
        memory_free(tracker, sizeof *tracker);
    }
}
