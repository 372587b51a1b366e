#include "agent/jvmti/service_thread.h"

#include "agent/hotspot/compilers.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/recompile.h"
#include "agent/sources/live/live.h"
#include "agent/threads/java_threads.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"
#include "os/wake_event.h"

#define NAMES_PERIOD SECOND
#define REST_AFTER_REFUSAL (10 * SECOND)

static const char thread_name[] = "jplumb keeper";
static WakeEvent wake;
static _Atomic Timekeeper keep_time;
static atomic_uint wakes; /* since the thread started; 0 while there is none */

/* Ends only if nobody has woken it since `seen`, so that a wake finds either this thread or none. */
static bool try_to_end(unsigned seen) {
    return atomic_compare_exchange_strong(&wakes, &seen, 0);
}

/* Returns when to do it again. */
static uint64_t keep_names(JNIEnv *env) {
    compilers_retry_prevention();
    if (!env) {
        return clock_now() + NAMES_PERIOD;
    }
    recompile_queued(env);
    uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    java_threads_update_names(env);
    return clock_now() + clock_rest_after(own_cpu, NAMES_PERIOD);
}

/* The JVM refuses while its heap is full, and each try then costs it a full collection. */
static bool attach(JNIEnv **env, uint64_t *next_try) {
    if (!*env && clock_now() >= *next_try && !(*env = jvm_attach_daemon(thread_name))) {
        *next_try = clock_now() + REST_AFTER_REFUSAL;
    }
    return *env != NULL;
}

static void *run(void *unused) {
    JNIEnv *env = NULL;
    bool may_act = false;
    for (uint64_t names_due = clock_now() + NAMES_PERIOD, next_try = 0;;) {
        unsigned seen = wakes;
        uint64_t next = keep_time(may_act);
        if (live_needs_tending() && attach(&env, &next_try)) {
            uint64_t live_due = live_tend(env);
            next = MIN(next, live_due);
        }
        if (!next && try_to_end(seen)) {
            break;
        }
        uint64_t due = MIN(MAX(next, next_try), names_due);
        wake_event_wait(&wake, due);
        if (clock_now() >= due) {
            may_act = attach(&env, &next_try); /* a stop has to undo things in the JVM, so it waits too */
        }
        if (clock_now() >= names_due) {
            names_due = keep_names(env);
        }
    }
    if (env) {
        jvm_detach();
    }
    return unused;
}

bool service_thread_start(Timekeeper timekeeper, Error *error) {
    pthread_t thread;
    keep_time = timekeeper;
    if (wakes++ > 0) {
        wake_event_signal(&wake);
    } else if (thread_start(&thread, thread_name, run, NULL, error)) {
        pthread_detach(thread);
    } else {
        wakes = 0;
        return false;
    }
    return true;
}

void service_thread_wake(void) {
    wake_event_signal(&wake);
}
