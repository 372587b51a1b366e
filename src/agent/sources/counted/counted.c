#include "agent/sources/counted/counted.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/message.h"
#include "jfr/wire.h"
#include "os/clock.h"

#define POLL_PERIOD (20 * MILLISECOND)

/* To find out whether breakpoints work here, any function will do. */
static Counter some_breakpoint(void) {
    return counter_of_calls((uintptr_t)some_breakpoint);
}

static void list(EventList *events) {
    event_list_add(&events->counted, "pkg.Class.method", "each call of a Java method; 'trace' times them");
    for (size_t i = 0; i <= counter_count; i++) {
        Counter each = i < counter_count ? counters[i] : some_breakpoint();
        const char *reason = counter_unsupported_reason(&each);
        Message words = {"each call of a native one, such as malloc or JavaThread::sleep"};
        if (i < counter_count) {
            message_set(&words, "one in %" PRIu64 "%s", each.usual,
                        each.user_only ? ", in user mode alone" : "");
        }
        event_list_add(reason ? &events->missing : &events->counted, i < counter_count ? each.name : "FUNCTION",
                       reason ? reason : words.text);
    }
}

/* Refuses what can't be counted here, and fills in the usual `every`. */
static bool choose_counter(Counting *counting, KindSet *kinds, Error *error) {
    const Counter *named = counter_named(kinds->counted);
    Counter *counter = &counting->counter;
    if (thread_counters_unfit_signal(counting)) {
        return fail(error, "'%s' needs perf, but %s; choose another 'signal'", kinds->counted,
                    thread_counters_unfit_signal(counting));
    }
    if (strcmp(kinds->counted, "__errno_location") == 0 || strcmp(kinds->counted, "__restore_rt") == 0) {
        return fail(error, "'%s' can't be counted, as each sample calls it", kinds->counted);
    }
    *counter = named ? *named : some_breakpoint();
    counting->awaits_function = !named;
    counting->every = kinds->every = kinds->every ? kinds->every : counter->usual;
    const char *reason = counter_unsupported_reason(counter);
    if (reason) {
        return fail(error, "'%s' %s: %s", kinds->counted,
                    named ? "does not work here"
                          : "is not an event, and a function of that name would need a breakpoint",
                    reason);
    }
    return kinds->every >= counter->least ||
           fail(error, "the least 'interval' for '%s' is %" PRIu64, counter->name, counter->least);
}

static size_t size_of_counters(const Counting *counting) {
    return counting->buffers->threads.capacity * sizeof(ThreadCounter);
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    Counting *counting = state;
    KindSet *kinds = &context->config->kinds;
    counting->options = context->options;
    counting->buffers = context->buffers;
    counting->tracker = context->tracker;
    if (kinds->counts_method) {
        counting->awaits_function = false;
        kinds->every = kinds->every ? kinds->every : 1;
        return method_calls_prepare(env, error);
    }
    counting->threads = counting->threads ? counting->threads : memory_allocate(size_of_counters(counting));
    return choose_counter(counting, kinds, error) && (counting->threads || fail(error, "out of memory"));
}

static void look_for_function(void *state, const SourceContext *context, JNIEnv *env) {
    (void)env;
    Counting *counting = state;
    if (!counting->awaits_function) {
        return;
    }
    uintptr_t function = function_find(context->config->kinds.counted, &counting->libraries_seen);
    counting->polled_at = clock_now();
    if (function) {
        counting->counter = counter_of_calls(function);
        counting->awaits_function = false;
        thread_counters_start(counting);
    }
}

static uint64_t poll_due(const void *state) {
    const Counting *counting = state;
    return counting->awaits_function ? counting->polled_at + POLL_PERIOD : UINT64_MAX;
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    Counting *counting = state;
    const KindSet *kinds = &context->config->kinds;
    if (kinds->counts_method) {
        method_calls_start(kinds->counted, kinds->every);
    } else if (counting->awaits_function) {
        look_for_function(counting, context, env);
    } else {
        thread_counters_start(counting);
    }
}

static void stop(void *state) {
    (void)state;
    method_calls_stop();
}

static void release(void *state) {
    Counting *counting = state;
    if (counting->threads) {
        memory_free(counting->threads, size_of_counters(counting));
    }
}

/* The JFR event has no weight, so a sample that stands for several is repeated. */
static void emit(void *state, EmitContext *context, const Event *event) {
    (void)state;
    EventKeys keys;
    for (uint64_t left = emit_begin(context, event, &keys) ? event->weight : 0; left > 0; left--) {
        wire_event(context->out, TYPE_EXECUTION_SAMPLE, 4,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, STATE_DEFAULT_KEY});
    }
}

/* It declares no bytes_per_thread: it uses the CPU source's allowance, as the two can't both be on. */
static const Source counted_source = {
    .kind = KIND_COUNTED,
    .state_size = sizeof(Counting),
    .replaces = {"jdk.ExecutionSample"},
    .prepare = prepare,
    .start = start,
    .poll_due = poll_due,
    .poll = look_for_function,
    .stop = stop,
    .release = release,
    .emitter = {.is_urgent = true, .emit = emit},
    .threads = {.on_signal = thread_counters_on_signal,
                .added = thread_counters_add,
                .removed = thread_counters_remove,
                .renew = thread_counters_renew,
                .tick = thread_counters_warn,
                .stopped = thread_counters_stop},
    .process = {.list = list},
};
REGISTER_SOURCE(counted_source)
