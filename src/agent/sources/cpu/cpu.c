#include "agent/sources/cpu/cpu.h"

#include <errno.h>

#include "agent/buffer/memory_shares.h"
#include "agent/sources/source.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/restart.h"
#include "os/thread.h"

static const char *perf_open_failure(bool user_only) {
    PerfClock probe;
    if (perf_open(&probe, (PerfRequest){thread_id(), SIGSTKFLT, SECOND, user_only, TASK_CLOCK})) {
        perf_close(&probe);
        return NULL;
    }
    return errno == EACCES   ? "kernel.perf_event_paranoid forbids it"
           : errno == EMFILE ? "no descriptor is free"
                             : "perf_event_open is denied or missing, as in most containers";
}

static const char *perf_unsupported_reason(void) {
    DescriptorShare share = descriptor_share(false);
    return !restart_is_possible() ? "its signals would cut this C library's waits short"
           : share.are_scarce     ? "the application may need its descriptors; raise `ulimit -n` above 17000"
                                  : perf_open_failure(false);
}

static void list(EventList *events) {
    const char *reason = perf_unsupported_reason();
    Message words;
    message_set(&words, reason ? "by CPU timers, as %s" : "by perf, with kernel frames", reason);
    event_list_add(&events->basic, "cpu", words.text);
    event_list_add(&events->basic, "ctimer", "by CPU timers");
    event_list_add(&events->basic, "itimer", "the same as ctimer");
}

static bool choose_engine(CpuSampler *sampler, RecordingConfig *config, Error *error) {
    const Options *options = sampler->options;
    const char *reason = config->kinds.timers_only                 ? "timers were asked for"
                         : perf_signal_unsupported_reason(sampler) ? perf_signal_unsupported_reason(sampler)
                         : options->user_only                      ? perf_open_failure(true)
                                                                   : perf_unsupported_reason();
    if (reason && options->user_only) {
        return fail(error, "'alluser' needs perf, but %s", reason);
    }
    if (reason && !config->kinds.timers_only) {
        log_message(LOG_INFO, "sampling with CPU timers, without kernel frames: perf is not available (%s)",
                    reason);
    }
    bool kernel_frames = !options->user_only && options->native_stacks != CSTACK_NO;
    sampler->uses_perf = !reason;
    /* A timer's signal comes when the thread leaves the kernel, but the poller's can meet it on its way to
     * sleep. */
    sampler->polls = config->polls = !options->user_only && restart_is_possible();
    sampler->spare_buffers =
        kernel_frames ? (int64_t)(share_of(options, SHARE_KERNEL_BUFFERS) / perf_buffer_size()) : 0;
    config->has_kernel_frames = sampler->uses_perf && kernel_frames;
    config->engine = sampler->uses_perf ? "perf" : "ctimer";
    return true;
}

static size_t size_of_clocks(const CpuSampler *sampler) {
    return sampler->buffers->threads.capacity * sizeof(ThreadClock);
}

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    (void)env;
    CpuSampler *sampler = state;
    sampler->options = context->options;
    sampler->buffers = context->buffers;
    sampler->tracker = context->tracker;
    sampler->poll_weight = sampler->interval = context->config->kinds.interval[KIND_CPU];
    sampler->tick = MAX(clock_tick(), 1);
    sampler->phase = clock_now() * 0x2545f4914f6cdd1du;
    sampler->spare_timers =
        (int64_t)(proc_free_signal_slots() / 2); /* leave some: the JVM interrupts I/O by signal */
    sampler->clocks = sampler->clocks ? sampler->clocks : memory_allocate(size_of_clocks(sampler));
    return (sampler->clocks || fail(error, "out of memory")) &&
           choose_engine(sampler, context->config, error) && poller_start(sampler, error);
}

static void stop_poller(void *sampler) {
    poller_stop(sampler);
}

static void release(void *state) {
    CpuSampler *sampler = state;
    if (sampler->clocks) {
        memory_free(sampler->clocks, size_of_clocks(sampler));
    }
}

static void start_clocks(void *state) {
    CpuSampler *sampler = state;
    ThreadTable *threads = &sampler->buffers->threads;
    pthread_mutex_lock(&threads->lock);
    process_timer_create(sampler);
    if (sampler->uses_perf) {
        perf_descriptors_use(&sampler->tracker->descriptors,
                             sampler->options->user_only ? PERF_NEEDED : PERF_PREFERRED);
    }
    sampler->is_on = true;
    pthread_mutex_unlock(&threads->lock);
    for (uint32_t slot = 0; slot < threads->used; slot++) {
        pthread_mutex_lock(&threads->lock);
        clocks_start(sampler, slot);
        pthread_mutex_unlock(&threads->lock);
    }
}

static void on_added(void *state, uint32_t slot, bool is_starting) {
    CpuSampler *sampler = state;
    if (sampler->is_on) {
        sampler->clocks[slot] = (ThreadClock){0};
        (is_starting ? clocks_begin_own_start : clocks_start)(sampler, slot);
    }
}

static void on_starting(void *state, uint32_t slot) {
    CpuSampler *sampler = state;
    if (sampler->is_on && sampler->clocks[slot].is_starting) {
        clocks_finish_own_start(sampler, slot);
    }
}

/* The thread's clock keeps running, as it may only be detaching. */
static void on_left_java(void *state, uint32_t slot) {
    CpuSampler *sampler = state;
    if (sampler->is_on) {
        clocks_record_missed(sampler, slot, sampler_slot(sampler, slot)->cpu);
        polled_remove(sampler, slot);
    }
}

static void on_removed(void *state, uint32_t slot) {
    CpuSampler *sampler = state;
    if (sampler->is_on) {
        polled_remove(sampler, slot);
        clocks_release(sampler, slot, true);
    }
}

static void on_checked(void *state, uint32_t slot) {
    CpuSampler *sampler = state;
    if (sampler->is_on) {
        clocks_end_first_period(sampler, slot);
    }
}

static bool renew(void *state, uint32_t slot) {
    CpuSampler *sampler = state;
    return !sampler->is_on || clocks_renew(sampler, slot);
}

static void warn_of_failures(CpuSampler *sampler) {
    if (!sampler->reported_timers && (errno = sampler->timer_failure)) {
        sampler->reported_timers = sampler->reported_perf = true;
        log_message(LOG_WARN, "some threads have no CPU timer (%m), and their samples are counted as lost; %s",
                    errno == EPERM ? "allow timer_create in the seccomp filter"
                                   : "raise RLIMIT_SIGPENDING (ulimit -i)");
    }
    if (sampler->lacks_buffers && !atomic_exchange(&sampler->reported_buffers, true)) {
        log_message(LOG_INFO, "some threads have no kernel frames; raise 'memlimit', or `ulimit -l`");
    }
    if (!sampler->reported_perf && sampler->perf_failure) {
        sampler->reported_perf = true;
        log_message(LOG_INFO, "some threads use CPU timers, without kernel frames, because %s",
                    sampler->perf_failure == EMFILE ? "descriptors are scarce (ulimit -n)"
                                                    : "perf refused them");
    }
}

static void on_scan_tick(void *state, ScanTick *tick) {
    CpuSampler *sampler = state;
    if (sampler->is_on && !tick->is_last) {
        process_timer_update(sampler, tick);
        polled_sweep(sampler, tick->now);
    }
    warn_of_failures(sampler);
}

static void on_stopping(void *sampler) {
    process_timer_delete(sampler);
    poller_stop(sampler);
}

static void on_stopped(void *state, bool handlers_are_done) {
    CpuSampler *sampler = state;
    for (uint32_t number = 0; sampler->is_on && number < sampler->buffers->threads.used; number++) {
        const ThreadSlot *slot = sampler_slot(sampler, number);
        if (slot->state == SLOT_LIVE && !slot->has_left_java) {
            clocks_record_missed(sampler, number, slot->cpu);
        }
        if (handlers_are_done || sampler->clocks[number].kind != CLOCK_KIND_PERF) {
            clocks_release(sampler, number, false);
        } else {
            perf_disable(&sampler->clocks[number].perf); /* a stuck handler may read its buffer */
        }
    }
}

static const Source cpu_source = {
    .kind = KIND_CPU,
    .state_size = sizeof(CpuSampler),
    .bytes_per_thread = sizeof(ThreadClock),
    .replaces = {"jdk.ExecutionSample", "jdk.NativeMethodSample", "jdk.CPUTimeSample",
                 "jdk.CPUTimeSamplesLost"},
    .prepare = prepare,
    .stop = stop_poller,
    .release = release,
    .emitter = {.is_urgent = true, .open = cpu_events_open, .emit = cpu_events_emit},
    .threads = {.start = start_clocks,
                .on_signal = cpu_on_signal,
                .added = on_added,
                .starting = on_starting,
                .left_java = on_left_java,
                .removed = on_removed,
                .checked = on_checked,
                .renew = renew,
                .tick = on_scan_tick,
                .stopping = on_stopping,
                .stopped = on_stopped},
    .process = {.list = list},
};
REGISTER_SOURCE(cpu_source)
