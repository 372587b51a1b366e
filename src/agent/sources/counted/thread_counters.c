/* Gives each thread a perf event that signals it after a set number of the counted events. */
#include <errno.h>

#include "agent/buffer/signal_sample.h"
#include "agent/sources/counted/counted.h"
#include "base/log.h"
#include "base/min_max.h"

/* A sample that stands for several is repeated in the file, so there must be a bound. */
enum { MOST_REPEATS = 4096 };

const char *thread_counters_unfit_signal(const Counting *counting) {
    return signal_unfit_for_perf(counting->tracker->signals.thread, counting->options->signal);
}

/* Our own threads are left out: writing a sample would cause the next. */
static void open_counter(Counting *counting, uint32_t number) {
    const ThreadSlot *slot = &counting->tracker->table->slots[number];
    const SamplingSignals *signals = &counting->tracker->signals;
    ThreadCounter *counter = &counting->threads[number];
    PerfRequest request = {slot->os_id, signals->thread, counting->every, counting->counter.user_only,
                           counting->counter.event};
    if (slot->state != SLOT_LIVE || counter->is_open || is_own_thread(slot->os_name) ||
        thread_counters_unfit_signal(counting)) {
        return;
    }
    if (perf_descriptors_open(&counting->tracker->descriptors, number, request, &counter->perf)) {
        counter->is_open = true;
        counter->signal_generation = (uint16_t)signals->moves;
        counter->samples = 0;
        perf_enable(&counter->perf);
    } else if (!thread_has_gone(errno)) {
        counting->failure = errno;
    }
}

static void close_counter(Counting *counting, ThreadCounter *counter) {
    if (counter->is_open) {
        perf_descriptors_close(&counting->tracker->descriptors, &counter->perf);
        counter->is_open = false;
    }
}

void thread_counters_start(Counting *counting) {
    ThreadTable *table = counting->tracker->table;
    pthread_mutex_lock(&table->lock);
    perf_descriptors_use(&counting->tracker->descriptors, PERF_NEEDED);
    counting->is_on = true;
    pthread_mutex_unlock(&table->lock);
    for (uint32_t slot = 0; slot < table->used; slot++) {
        pthread_mutex_lock(&table->lock);
        open_counter(counting, slot);
        pthread_mutex_unlock(&table->lock);
    }
}

/* Signals can merge, so the weight comes from the counter's value. The counter is paused meanwhile, or it would
 * count our own page faults and calls. */
static void take_sample(const Counting *counting, ThreadCounter *counter, const ucontext_t *context) {
    uint64_t due = perf_pause(&counter->perf) / counting->every;
    uint64_t weight = MIN(MAX(due, counter->samples) - counter->samples, MOST_REPEATS);
    SignalSample sample = {KIND_COUNTED, 0, weight, context, counting->options->native_stacks != CSTACK_NO};
    KindCounters *ledger = &counting->buffers->counters[KIND_COUNTED];
    counter->samples += weight;
    ledger->offered += weight;
    if (weight && !signal_sample_take(counting->buffers, sample)) {
        ledger->ring_full += weight;
    }
    perf_resume(&counter->perf);
}

void thread_counters_on_signal(void *state, Signal *signal) {
    const Counting *counting = state;
    if (counting->is_on && signal->sender == SENDER_PERF) {
        ThreadCounter *counter = &counting->threads[signal->slot];
        if (!atomic_exchange(&counter->is_busy, true)) {
            if (counter->is_open) {
                take_sample(counting, counter, signal->context);
            }
            counter->is_busy = false;
        }
    }
}

void thread_counters_add(void *state, uint32_t slot, bool is_starting) {
    (void)is_starting;
    Counting *counting = state;
    if (counting->is_on) {
        counting->threads[slot] = (ThreadCounter){0};
        open_counter(counting, slot);
    }
}

void thread_counters_remove(void *state, uint32_t slot) {
    Counting *counting = state;
    if (counting->is_on) {
        close_counter(counting, &counting->threads[slot]);
    }
}

bool thread_counters_renew(void *state, uint32_t slot) {
    Counting *counting = state;
    ThreadCounter *counter = counting->is_on ? &counting->threads[slot] : NULL;
    if (!counter || !counter->is_open ||
        (counter->signal_generation == (uint16_t)counting->tracker->signals.moves &&
         !counting->tracker->descriptors.share.are_scarce)) {
        return true;
    }
    if (atomic_exchange(&counter->is_busy, true)) {
        return false;
    }
    close_counter(counting, counter);
    open_counter(counting, slot);
    counter->is_busy = false;
    return true;
}

void thread_counters_warn(void *state, ScanTick *tick) {
    (void)tick;
    Counting *counting = state;
    if (!counting->has_reported && counting->is_on && thread_counters_unfit_signal(counting)) {
        counting->has_reported = true;
        log_message(LOG_WARN, "counting has ended, as %s; choose another 'signal'",
                    thread_counters_unfit_signal(counting));
    }
    if (!counting->has_reported && (errno = counting->failure)) {
        counting->has_reported = true;
        log_message(LOG_WARN, "the events of some threads are not counted (%m)%s",
                    errno == EMFILE ? "; raise `ulimit -n`" : "");
    }
}

void thread_counters_stop(void *state, bool handlers_are_done) {
    Counting *counting = state;
    for (uint32_t slot = 0; counting->is_on && slot < counting->tracker->table->used; slot++) {
        if (handlers_are_done) {
            close_counter(counting, &counting->threads[slot]);
        } else if (counting->threads[slot].is_open) {
            perf_disable(&counting->threads[slot].perf); /* the handler that is stuck may still use it */
        }
    }
}
