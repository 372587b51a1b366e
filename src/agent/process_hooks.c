#include "agent/process_hooks.h"

#include "agent/probes/instrumentation.h"
#include "agent/sources/source.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

/* Global, because deferred work goes on after a stop. Java code runs under this lock. */
static struct { pthread_mutex_t work_lock; } process = {PTHREAD_MUTEX_INITIALIZER};

void process_hooks_set_callbacks(jvmtiEventCallbacks *callbacks) {
    instrumentation_set_callbacks(callbacks);
    FOR_EACH_SOURCE(source, index) {
        if (source->process.set_callbacks) {
            source->process.set_callbacks(callbacks);
        }
    }
}

void process_hooks_list(Buffer *reply) {
    EventList list = {0};
    FOR_EACH_SOURCE(source, index) {
        if (source->process.list) {
            source->process.list(&list);
        } else if (source->summary) {
            const char *reason =
                source->process.unsupported_reason ? source->process.unsupported_reason() : NULL;
            event_list_add(reason ? &list.missing : &list.basic, kind_table[source->kind].name,
                           reason ? reason : source->summary);
        }
    }
    buffer_printf(reply, "Basic events:\n%sCounted events:\n%s%s%s", buffer_text(&list.basic).data,
                  buffer_text(&list.counted).data, list.missing.size ? "Not here:\n" : "",
                  buffer_text(&list.missing).data);
    buffer_free(&list.basic);
    buffer_free(&list.counted);
    buffer_free(&list.missing);
}

void process_hooks_on_thread_start(JNIEnv *env) {
    FOR_EACH_SOURCE(source, index) {
        if (source->process.on_thread_start) {
            source->process.on_thread_start(env);
        }
    }
}

static bool has_deferred_work(const Source *source) {
    return source->process.has_deferred_work && source->process.has_deferred_work();
}

static bool has_any_work(void) {
    bool has_work = instrumentation_is_behind();
    FOR_EACH_SOURCE(source, index) {
        has_work = has_work || has_deferred_work(source);
    }
    return has_work;
}

/* A thread that gives up waiting for the lock has already queued its work, so the lock's holder finds that on
 * its next pass. */
static void do_work(JNIEnv *env, bool checks_patterns) {
    while (env && (checks_patterns || has_any_work()) &&
           mutex_lock_by(&process.work_lock, clock_now() + SECOND)) {
        FOR_EACH_SOURCE(source, index) {
            if (has_deferred_work(source)) {
                source->process.do_deferred_work(env);
            }
        }
        instrumentation_catch_up(env);
        if (checks_patterns) {
            targets_check(env, true);
        }
        pthread_mutex_unlock(&process.work_lock);
        checks_patterns = false;
    }
}

void process_hooks_before_request(JNIEnv *env, Action action, const Options *options) {
    FOR_EACH_SOURCE(source, index) {
        if (env && source->process.before_request) {
            source->process.before_request(env, action, options);
        }
    }
    do_work(env, action == ACTION_STOP);
}

void process_hooks_do_deferred_work(JNIEnv *env) {
    do_work(env, false);
}

static bool needs_maintenance(const Source *source) {
    return source->process.needs_maintenance && source->process.needs_maintenance();
}

bool process_hooks_need_maintenance(void) {
    bool needs = false;
    FOR_EACH_SOURCE(source, index) {
        needs = needs || needs_maintenance(source);
    }
    return needs;
}

uint64_t process_hooks_maintain(JNIEnv *env) {
    uint64_t due = UINT64_MAX;
    FOR_EACH_SOURCE(source, index) {
        if (needs_maintenance(source)) {
            due = MIN(due, source->process.maintain(env));
        }
    }
    return due;
}
