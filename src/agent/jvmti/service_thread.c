#include "agent/jvmti/service_thread.h"

#include "agent/hotspot/compilers.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/recompile.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"
#include "os/wake_event.h"

#define NAMES_PERIOD SECOND
#define NAMES_SLACK (NAMES_PERIOD / 8) /* early or late, so that it shares a wake-up with the poll */
#define ATTACH_RETRY_DELAY (10 * SECOND)

static const char thread_name[] = "jplumb keeper";

/* Global, because the thread can outlive its recording, and go on to serve the next. */
static struct {
    WakeEvent wake;
    const ServiceTasks *_Atomic tasks;
    atomic_uint starts; /* calls of service_thread_start since the thread began; 0 while there is none */
} process;

/* Ends only if no recording has started since `seen`, so that a start finds either this thread or none. */
static bool try_to_end(unsigned seen) {
    return atomic_compare_exchange_strong(&process.starts, &seen, 0);
}

/* Returns when to do it again. */
static uint64_t do_periodic_work(JNIEnv *env) {
    compilers_retry_prevention();
    if (!env) {
        return clock_now() + NAMES_PERIOD;
    }
    recompile_queued(env);
    uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    process.tasks->update_names(env);
    return clock_now() + clock_pause_after(own_cpu, NAMES_PERIOD);
}

/* Attaching fails while the Java heap is full, and each try then causes a full collection. */
static bool attach(JNIEnv **env, uint64_t *next_try) {
    if (!*env && clock_now() >= *next_try && !(*env = jvm_attach_daemon(thread_name))) {
        *next_try = clock_now() + ATTACH_RETRY_DELAY;
    }
    return *env != NULL;
}

static void *run(void *unused) {
    JNIEnv *env = NULL;
    bool is_attached = false;
    for (uint64_t names_due = clock_now() + NAMES_PERIOD, next_try = 0;;) {
        unsigned seen = process.starts;
        uint64_t next = process.tasks->poll(is_attached);
        if (process.tasks->needs_maintenance() && attach(&env, &next_try)) {
            uint64_t maintenance_due = process.tasks->maintain(env);
            next = MIN(next, maintenance_due);
        }
        if (!next && try_to_end(seen)) {
            break;
        }
        uint64_t due = MIN(MAX(next, next_try), names_due + NAMES_SLACK);
        wake_event_wait(&process.wake, due);
        if (clock_now() >= due) {
            is_attached = attach(&env, &next_try); /* a stop needs JNI, so it waits for this too */
        }
        if (clock_now() + NAMES_SLACK >= names_due) {
            names_due = do_periodic_work(env);
        }
    }
    if (env) {
        jvm_detach();
    }
    return unused;
}

bool service_thread_start(const ServiceTasks *tasks, Error *error) {
    pthread_t thread;
    process.tasks = tasks;
    if (process.starts++ > 0) {
        wake_event_signal(&process.wake);
    } else if (thread_start(&thread, thread_name, run, NULL, error)) {
        pthread_detach(thread);
    } else {
        process.starts = 0;
        return false;
    }
    return true;
}

void service_thread_wake(void) {
    wake_event_signal(&process.wake);
}
