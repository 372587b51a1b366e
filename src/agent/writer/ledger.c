#include "agent/writer/ledger.h"

#include "agent/buffer/event.h"
#include "agent/writer/thread_keys.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"

static ThreadSlot *slot_at(const Ledger *ledger, uint32_t number) {
    return &ledger->threads->slots[number];
}

static bool has_samples(const ThreadSlot *slot) {
    return slot->ledger.recorded || sample_ledger_lost(&slot->ledger);
}

static uint64_t process_cpu_since_commit(const Ledger *ledger) {
    uint64_t closing = ledger->threads->closing_cpu;
    uint64_t now = closing ? closing : clock_read(CLOCK_PROCESS_CPUTIME_ID);
    return ledger->interval && now > ledger->process_cpu ? now - ledger->process_cpu : 0;
}

/* Brings a slot's ledger up to date. Needs the thread table's lock. */
static void update(Ledger *ledger, ThreadSlot *slot, bool even_if_unsampled) {
    if (slot->ring_full) {
        slot->ledger.lost[LOSS_RING_FULL] += atomic_exchange(&slot->ring_full, 0);
    }
    if (!slot->wants_clock) {
        return;
    }
    if (!even_if_unsampled && !has_samples(slot) && slot->has_clock) {
        return; /* it would cost too much to read the clocks of thousands of idle threads each second */
    }
    if (!ledger->threads->closing_cpu) {
        slot_read_clock(slot);
    }
    uint64_t cpu = slot->cpu - slot->cpu_counted;
    cpu -= MIN(cpu, slot->waiting * ledger->interval);
    slot->cpu_counted += cpu;
    slot->ledger.cpu += cpu;
    if (!slot->has_clock) {
        ledger->untimed_cpu += MIN(cpu, slot->cpu_counted - MIN(slot->cpu_counted, slot->clock_lost_at));
        slot->ledger.lost[LOSS_NO_TIMER] += ledger->untimed_cpu / ledger->interval;
        ledger->untimed_cpu %= ledger->interval;
    }
}

uint32_t ledger_take_ended(Ledger *ledger) {
    pthread_mutex_lock(&ledger->threads->lock);
    uint32_t ended = ledger->threads->ended;
    ledger->threads->ended = 0;
    pthread_mutex_unlock(&ledger->threads->lock);
    return ended;
}

void ledger_free_threads(Ledger *ledger, uint32_t ended, bool keep_lines) {
    for (uint32_t next; ended; ended = next) {
        pthread_mutex_lock(&ledger->threads->lock);
        ThreadSlot *slot = slot_at(ledger, ended);
        next = slot->next;
        update(ledger, slot, true);
        if (keep_lines && has_samples(slot)) {
            slot->next = ledger->ended_with_samples;
            ledger->ended_with_samples = ended;
        } else {
            sample_ledger_add(&slot_at(ledger, OTHER_THREADS)->ledger, &slot->ledger);
            slot->ledger = (SampleLedger){0};
            thread_table_free_slot(ledger->threads, ended);
        }
        pthread_mutex_unlock(&ledger->threads->lock);
    }
}

/* The lock is taken for one slot at a time, because threads that are starting wait for it. */
static void update_all(Ledger *ledger, bool every_thread) {
    for (uint32_t number = 0; ledger->interval && number < ledger->threads->used; number++) {
        pthread_mutex_lock(&ledger->threads->lock);
        update(ledger, slot_at(ledger, number), every_thread);
        slot_at(ledger, number)->waiting = 0;
        pthread_mutex_unlock(&ledger->threads->lock);
    }
}

void ledger_add_pending(Ledger *ledger, SampleLedger *sum) {
    update_all(ledger, false);
    SampleLedger threads = {0};
    for (uint32_t number = 0; number < ledger->threads->used; number++) {
        sample_ledger_add(&threads, &slot_at(ledger, number)->ledger);
    }
    threads.cpu = process_cpu_since_commit(ledger);
    sample_ledger_add(sum, &threads);
}

void ledger_write_period(const LedgerPeriod *period, Buffer *out) {
    kind_ledgers_write(&period->kind_ledgers, period->start_ticks, period->end_ticks, out);
    if (!period->interval) {
        return;
    }
    size_t record = wire_begin_record(out, TYPE_LEDGER);
    wire_number(out, period->start_ticks);
    wire_number(out, period->end_ticks - period->start_ticks);
    wire_number(out, period->interval);
    wire_number(out, period->new_threads);
    sample_ledger_write(&period->ledger, out);
    wire_end_record(out, record);
}

static void count_waiting(void *state, const void *record) {
    Ledger *ledger = state;
    const Event *event = record;
    if (event->kind == ledger->kind && ledger->interval) {
        uint64_t unwritten =
            record == ledger->in_progress.record ? ledger->in_progress.unwritten : event->weight;
        slot_at(ledger, event->slot)->waiting += (uint32_t)unwritten;
        ledger->waiting += unwritten;
    }
}

void ledger_write(Ledger *ledger, bool every_thread, LedgerPeriod *period, Buffer *out) {
    ThreadKeys keys = {ledger->threads, ledger->pools};
    ledger->waiting = 0;
    rings_peek(ledger->rings, count_waiting, ledger);
    update_all(ledger, every_thread);
    for (uint32_t number = 0; number < ledger->threads->used; number++) {
        const ThreadSlot *slot = slot_at(ledger, number);
        if (slot->ledger.cpu || has_samples(slot)) {
            size_t record = wire_begin_record(out, TYPE_THREAD_LEDGER);
            wire_number(out, period->end_ticks);
            wire_number(out, number == OTHER_THREADS ? 0 : thread_key_of_slot(keys, number));
            sample_ledger_write(&slot->ledger, out);
            wire_end_record(out, record);
            sample_ledger_add(&period->ledger, &slot->ledger);
        }
    }
    pthread_mutex_lock(&ledger->threads->lock);
    period->new_threads = ledger->threads->added - ledger->threads_added;
    pthread_mutex_unlock(&ledger->threads->lock);
    period->interval = ledger->interval;
    period->kind_ledgers = ledger->kind_ledgers;
    period->ledger.cpu = process_cpu_since_commit(ledger);
    period->ledger.cpu -= MIN(period->ledger.cpu, ledger->waiting * ledger->interval);
    ledger_write_period(period, out);
}

void ledger_commit(Ledger *ledger, const LedgerPeriod *period) {
    ledger->process_cpu += period->ledger.cpu;
    ledger->threads_added += period->new_threads;
    for (uint32_t number = 0; number < ledger->threads->used; number++) {
        slot_at(ledger, number)->ledger = (SampleLedger){0};
    }
    FOR_EACH_KIND(id) {
        ledger->kind_ledgers.of[id] = (KindLedger){.is_enabled = ledger->kind_ledgers.of[id].is_enabled};
    }
    uint32_t ended_with_samples = ledger->ended_with_samples;
    ledger->ended_with_samples = 0;
    ledger_free_threads(ledger, ended_with_samples, false);
}

void ledger_mark_lost(Ledger *ledger, Loss reason) {
    kind_ledgers_lose(&ledger->kind_ledgers, &ledger->kind_ledgers, reason);
    for (uint32_t number = 0; number < ledger->threads->used; number++) {
        sample_ledger_lose_recorded(&slot_at(ledger, number)->ledger, reason);
    }
}
