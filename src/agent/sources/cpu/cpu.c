#include <errno.h>

#include "agent/buffer/memory_shares.h"
#include "agent/sources/cpu/sampler.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/signals.h"
#include "os/thread.h"

size_t cpu_sampler_bytes_for_a_thread(void) {
    return sizeof(ThreadClock);
}

#define SCARCE_DESCRIPTORS "the application may need its descriptors; raise `ulimit -n` above 17000"

static const char *perf_unsupported_reason(bool user_only) {
    PerfClock probe;
    if (perf_open(&probe, (PerfRequest){thread_id(), SIGSTKFLT, SECOND, user_only, TASK_CLOCK})) {
        perf_close(&probe);
        return NULL;
    }
    return errno == EACCES   ? "kernel.perf_event_paranoid forbids it"
           : errno == EMFILE ? "no descriptor is free"
                             : "perf_event_open is denied or missing, as in most containers";
}

const char *cpu_perf_unsupported_reason(void) {
    return descriptor_share(false).are_scarce ? SCARCE_DESCRIPTORS : perf_unsupported_reason(false);
}

static const char *engine_unsupported_reason(const CpuSampler *sampler, const KindSet *kinds) {
    return kinds->timers_only                        ? "timers were asked for"
           : perf_signal_unsupported_reason(sampler) ? perf_signal_unsupported_reason(sampler)
           : sampler->options->user_only             ? perf_unsupported_reason(true)
                                                     : cpu_perf_unsupported_reason();
}

const char *cpu_sampler_choose_engine(CpuSampler *sampler, const KindSet *kinds, Error *error) {
    const Options *options = sampler->options;
    const char *reason = engine_unsupported_reason(sampler, kinds);
    if (reason && options->user_only) {
        error_set(error, "'alluser' needs perf, but %s", reason);
        return NULL;
    }
    if (reason && !kinds->timers_only) {
        log_message(LOG_INFO, "sampling with CPU timers, without kernel frames: perf is not available (%s)",
                    reason);
    }
    bool kernel_frames = !options->user_only && options->native_stacks != CSTACK_NO;
    sampler->uses_perf = !reason;
    sampler->spare_buffers = kernel_frames ? share_of(options, SHARE_KERNEL_BUFFERS) / perf_buffer_size() : 0;
    sampler->poll_weight = sampler->interval = kinds->interval[KIND_CPU];
    return sampler->uses_perf ? "perf" : "ctimer";
}

CpuSampler *cpu_sampler_create(const Options *options, SampleBuffers *buffers, Error *error) {
    CpuSampler *sampler = memory_allocate(sizeof *sampler);
    if (sampler) {
        sampler->options = options;
        sampler->buffers = buffers;
        sampler->tick = MAX(clock_tick(), 1);
        sampler->phase = clock_now() * 0x2545f4914f6cdd1du;
        sampler->spare_timers = proc_free_signal_slots() / 2; /* the JVM needs one to interrupt a read */
        sampler->clocks = memory_allocate(buffers->threads.capacity * sizeof(ThreadClock));
        sampler->slot_of_descriptor = memory_allocate(MOST_DESCRIPTORS * sizeof(uint32_t));
    }
    bool allocated =
        (sampler && sampler->clocks && sampler->slot_of_descriptor) || fail(error, "out of memory");
    if (!allocated || !signals_take(&sampler->signals, (int)options->signal, cpu_sampler_on_signal, error)) {
        cpu_sampler_free(sampler);
        return NULL;
    }
    return sampler;
}

static void start_clocks(CpuSampler *sampler, atomic_bool *switch_on) {
    ThreadTable *threads = &sampler->buffers->threads;
    pthread_mutex_lock(&threads->lock);
    *switch_on = true;
    clocks_review_share(sampler);
    pthread_mutex_unlock(&threads->lock);
    for (uint32_t slot = 0; slot < threads->used; slot++) {
        pthread_mutex_lock(&threads->lock);
        clocks_start(sampler, slot);
        pthread_mutex_unlock(&threads->lock);
    }
}

void cpu_sampler_turn_on(CpuSampler *sampler) {
    start_clocks(sampler, &sampler->is_on);
}

void cpu_sampler_count(CpuSampler *sampler, Counter counter, uint64_t every) {
    if (!sampler->counts) {
        sampler->counter = counter;
        sampler->interval = every;
        start_clocks(sampler, &sampler->counts);
    }
}

int cpu_sampler_wall_signal(const CpuSampler *sampler) {
    return sampler->signals.thread;
}

bool cpu_sampler_start(CpuSampler *sampler, Error *error) {
    signals_open_gate(sampler);
    return poller_start(sampler, error) && scanner_start(sampler, error);
}

/* No clock ran while the thread was being set up. That is a twentieth of one that lives for 2 ms. */
static void account_for_start_up(CpuSampler *sampler, uint32_t slot) {
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (cpu > MILLISECOND || !sampler->buffers->threads.slots[slot].has_clock) {
        return; /* a native thread that has now attached, which the net may have sampled */
    }
    sampler->buffers->threads.slots[slot].cpu_counted = 0;
    uint64_t caught = sampler->catches[thread_id() % RECENT_CATCHES];
    uint64_t counted_already = (pid_t)(caught >> 32) == thread_id() ? (uint32_t)caught * sampler->interval : 0;
    sampler->start_up_cpu += (int64_t)cpu - (int64_t)counted_already;
    uint32_t weight = (uint32_t)((uint64_t)MAX(sampler->start_up_cpu, 0) / sampler->interval);
    sampler->start_up_cpu -= (int64_t)(weight * sampler->interval);
    clocks_record_note(sampler, slot, weight, NOTE_THREAD_START);
}

void cpu_sampler_thread_starts(CpuSampler *sampler, const JavaThread *thread) {
    ThreadTable *threads = &sampler->buffers->threads;
    pid_t tid = thread_id();
    pthread_mutex_lock(&threads->lock);
    uint32_t slot = thread_table_find(threads, tid);
    if (slot != OTHER_THREADS && !slot_read_clock(&threads->slots[slot])) {
        clocks_retire(sampler, slot); /* an earlier thread had this id */
        slot = OTHER_THREADS;
    }
    if (slot == OTHER_THREADS && (slot = clocks_admit(sampler, tid, "")) != OTHER_THREADS) {
        account_for_start_up(sampler, slot);
    }
    /* When `main` returns, its thread attaches again under this name, and would take the blame for its past. */
    bool was_main = strcmp(thread->name, "DestroyJavaVM") == 0 && threads->slots[slot].java_id;
    if (!was_main) {
        thread_table_name(threads, slot, thread);
    }
    threads->slots[slot].has_left_java = false;
    pthread_mutex_unlock(&threads->lock);
}

/* Its clock runs on until the watcher finds it gone: it may only be detaching. This is the last chance to read
 * it. */
void cpu_sampler_thread_ends(CpuSampler *sampler) {
    ThreadTable *threads = &sampler->buffers->threads;
    pthread_mutex_lock(&threads->lock);
    uint32_t number = thread_table_find(threads, thread_id());
    ThreadSlot *slot = &threads->slots[number];
    slot->has_left_java = slot_read_clock(slot);
    overflow_remove(&threads->overflow, thread_id());
    sampler->clocks[number].left_java_at = slot->cpu;
    if (slot->has_left_java) {
        clocks_settle(sampler, number, slot->cpu);
        polled_remove(sampler, number);
    }
    pthread_mutex_unlock(&threads->lock);
}

bool cpu_sampler_stop(CpuSampler *sampler) {
    ThreadTable *threads = &sampler->buffers->threads;
    scanner_stop(sampler);
    poller_stop(sampler);
    bool quiet = signals_shut_gate();
    pthread_mutex_lock(&threads->lock);
    thread_table_close(threads);
    for (uint32_t slot = 0; slot < threads->used; slot++) {
        if (threads->slots[slot].state == SLOT_LIVE && !threads->slots[slot].has_left_java) {
            clocks_settle(sampler, slot, threads->slots[slot].cpu);
        }
        if (quiet || !clock_has_descriptor(&sampler->clocks[slot])) {
            clocks_release(sampler, slot);
        } else {
            perf_disable(&sampler->clocks[slot].perf); /* the handler that is stuck may still read its buffer */
        }
    }
    pthread_mutex_unlock(&threads->lock);
    return quiet;
}

void cpu_sampler_free(CpuSampler *sampler) {
    if (sampler) {
        memory_free(sampler->clocks, sampler->buffers->threads.capacity * sizeof(ThreadClock));
        memory_free((void *)sampler->slot_of_descriptor, MOST_DESCRIPTORS * sizeof(uint32_t));
        memory_free(sampler, sizeof *sampler);
    }
}
