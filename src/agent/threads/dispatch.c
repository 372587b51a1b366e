#include "agent/threads/dispatch.h"

#include "agent/threads/thread_tracker.h"
#include "os/restart.h"
#include "os/thread.h"

static Sender sender_of(const siginfo_t *info) {
    if (info->si_code == POLL_IN) {
        return perf_descriptor_was_ours(info->si_fd) ? SENDER_PERF : SENDER_UNKNOWN;
    }
    uint64_t cookie = info->si_code == SI_TIMER ? (uint64_t)info->si_value.sival_ptr : 0;
    uint8_t sender = (uint8_t)(cookie >> 32);
    return cookie >> 40 == COOKIE_MAGIC && sender != SENDER_PERF && sender < SENDER_COUNT ? sender
                                                                                          : SENDER_UNKNOWN;
}

/* A signal can outlive the recording that it was for, and then the slot is another thread's. */
static bool is_own_slot(const ThreadTable *table, uint32_t slot) {
    return slot != OTHER_THREADS && slot < table->used && table->slots[slot].tid == thread_id();
}

static void deliver(const ThreadTracker *tracker, Signal *signal) {
    bool is_perf = signal->sender == SENDER_PERF;
    signal->value = is_perf ? tracker->descriptors.slot_of[signal->info->si_fd]
                            : (uint32_t)(uintptr_t)signal->info->si_value.sival_ptr;
    if (signal->sender != SENDER_PROCESS_TIMER && signal->sender != SENDER_OVERFLOW_REQUEST) {
        if (!is_own_slot(tracker->table, signal->value)) {
            return;
        }
        atomic_bool *is_asked = &tracker->table->slots[signal->value].is_asked;
        signal->slot = signal->value;
        signal->is_asked = *is_asked && atomic_exchange(is_asked, false);
    }
    FOR_EACH_LISTENER(listener, tracker, on_signal) {
        listener->hooks->on_signal(listener->state, signal);
    }
}

bool dispatch_signal(void *tracker, const siginfo_t *info, ucontext_t *context) {
    Signal signal = {sender_of(info), .info = info, .context = context};
    if (signal.sender == SENDER_UNKNOWN) {
        return false;
    }
    if (tracker) {
        deliver(tracker, &signal);
    }
    /* The process timer may have interrupted a wait that began long ago. A restart would repeat its whole
     * timeout. */
    if (signal.sender != SENDER_PROCESS_TIMER) {
        restart_interrupted_call(context, signal.was_busy, signals_handler());
    }
    return true;
}
