#include "agent/housekeeper.h"

#include <sys/param.h>

#include "agent/java_threads.h"
#include "agent/jvm.h"
#include "agent/recompile.h"
#include "hotspot/compilers.h"
#include "os/bell.h"
#include "os/clock.h"
#include "os/thread.h"

#define NAMES_PERIOD SECOND

static const char thread_name[] = "jplumb keeper";
static Bell bell;
static _Atomic Timekeeper keep_time;
static atomic_uint wakes; /* since the thread started; 0 while there is none */

/* Ends only if nobody has woken it since `seen`, so that a wake finds either this thread or none. */
static bool try_to_end(unsigned seen) {
    return atomic_compare_exchange_strong(&wakes, &seen, 0);
}

static void *run(void *unused) {
    JNIEnv *env = NULL;
    for (uint64_t names_due = clock_now() + NAMES_PERIOD;;) {
        unsigned seen = wakes;
        uint64_t next = keep_time();
        if (!next && try_to_end(seen)) {
            break;
        }
        if (!bell_wait(&bell, MIN(next, names_due)) && clock_now() >= names_due) {
            env = env ? env : jvm_attach_daemon(thread_name);
            compilers_retry_prevention();
            if (env) {
                java_threads_update_names(env);
                recompile_wanted(env);
            }
            names_due = clock_now() + NAMES_PERIOD;
        }
    }
    if (env) {
        jvm_detach();
    }
    return unused;
}

bool housekeeper_wake(Timekeeper timekeeper, Error *error) {
    pthread_t thread;
    keep_time = timekeeper;
    if (wakes++ > 0) {
        bell_ring(&bell);
    } else if (thread_start(&thread, thread_name, run, NULL, error)) {
        pthread_detach(thread);
    } else {
        wakes = 0;
        return false;
    }
    return true;
}

void housekeeper_nudge(void) {
    bell_ring(&bell);
}
