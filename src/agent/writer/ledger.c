#include "agent/writer/ledger.h"

#include "jfr/wire.h"
#include "os/clock.h"

static ThreadSlot *slot_at(const Ledger *ledger, uint32_t number) {
    return &ledger->roster->slots[number];
}

static bool had_samples_due(const ThreadSlot *slot) {
    return slot->tally.recorded || tally_lost(&slot->tally);
}

static uint64_t process_cpu_since_commit(const Ledger *ledger) {
    uint64_t closing = ledger->roster->closing_cpu;
    uint64_t now = closing ? closing : clock_read(CLOCK_PROCESS_CPUTIME_ID);
    return ledger->interval && now > ledger->process_cpu ? now - ledger->process_cpu : 0;
}

/* Brings a slot's tally up to date. Needs the lock. */
static void update(Ledger *ledger, ThreadSlot *slot, bool even_if_unsampled) {
    if (slot->ring_full) {
        slot->tally.lost[LOSS_RING_FULL] += atomic_exchange(&slot->ring_full, 0);
    }
    if (!slot->wants_clock) {
        return;
    }
    if (!even_if_unsampled && !had_samples_due(slot) && slot->has_clock) {
        return; /* reading thousands of sleepers' clocks each second is not free */
    }
    if (!ledger->roster->closing_cpu) {
        roster_read_clock(slot);
    }
    uint64_t cpu = slot->cpu - slot->cpu_counted;
    slot->cpu_counted = slot->cpu;
    slot->tally.cpu += cpu;
    if (!slot->has_clock) {
        ledger->unclocked_cpu += cpu;
        slot->tally.lost[LOSS_NO_TIMER] += ledger->unclocked_cpu / ledger->interval;
        ledger->unclocked_cpu %= ledger->interval;
    }
}

uint32_t ledger_take_ended(Ledger *ledger) {
    pthread_mutex_lock(&ledger->roster->lock);
    uint32_t ended = ledger->roster->ended;
    ledger->roster->ended = 0;
    pthread_mutex_unlock(&ledger->roster->lock);
    return ended;
}

void ledger_dismiss(Ledger *ledger, uint32_t ended, bool keep_lines) {
    for (uint32_t next; ended; ended = next) {
        pthread_mutex_lock(&ledger->roster->lock);
        ThreadSlot *slot = slot_at(ledger, ended);
        next = slot->next;
        update(ledger, slot, true);
        if (keep_lines && had_samples_due(slot)) {
            slot->next = ledger->departed;
            ledger->departed = ended;
        } else {
            tally_add(&slot_at(ledger, OTHER_THREADS)->tally, &slot->tally);
            slot->tally = (Tally){0};
            roster_release(ledger->roster, ended);
        }
        pthread_mutex_unlock(&ledger->roster->lock);
    }
}

uint32_t ledger_find_thread(Ledger *ledger, pid_t tid) {
    pthread_mutex_lock(&ledger->roster->lock);
    uint32_t number = roster_find(ledger->roster, tid);
    for (uint32_t each = ledger->roster->used; number == OTHER_THREADS && each-- > 0;) {
        const ThreadSlot *slot = slot_at(ledger, each);
        number = slot->os_id == tid && slot->state != SLOT_FREE ? each : OTHER_THREADS;
    }
    pthread_mutex_unlock(&ledger->roster->lock);
    return number;
}

uint64_t ledger_thread_key(Ledger *ledger, uint32_t number) {
    ThreadSlot *slot = slot_at(ledger, number);
    if (slot->renamed || slot->key_generation != ledger->pools->generation) {
        pthread_mutex_lock(&ledger->roster->lock);
        slot->renamed = false;
        ThreadName thread = roster_thread_name(slot);
        slot->key = pools_thread(ledger->pools, &thread);
        slot->key_generation = ledger->pools->generation;
        pthread_mutex_unlock(&ledger->roster->lock);
    }
    return slot->key;
}

/* A thread that has left Java and come back, as `main` does at the end, has another id and keeps its old name.
 */
bool ledger_has_other_name(Ledger *ledger, uint32_t number, const MountedThread *mounted) {
    const ThreadSlot *slot = slot_at(ledger, number);
    if (!mounted->id || mounted->id != slot->java_id || !*mounted->name) {
        return mounted->is_virtual && mounted->id && mounted->id != slot->java_id;
    }
    pthread_mutex_lock(&ledger->roster->lock);
    Text known = roster_thread_name(slot).java_name;
    bool is_same = mounted->is_cut ? text_starts_with(known, mounted->name) : text_is(known, mounted->name);
    pthread_mutex_unlock(&ledger->roster->lock);
    return !is_same;
}

uint64_t ledger_stranger_key(Ledger *ledger, pid_t tid, const MountedThread *mounted, const char *os_name) {
    Text name = text_of(mounted->name);
    if (mounted->is_virtual) {
        return pools_virtual_thread(ledger->pools, mounted->id, name);
    }
    return pools_thread(ledger->pools, name.size
                                           ? &(ThreadName){name, name, (uint64_t)tid, .java_id = mounted->id}
                                           : &(ThreadName){text_of(os_name), .os_id = (uint64_t)tid});
}

uint64_t ledger_mounted_key(Ledger *ledger, uint32_t slot, const MountedThread *mounted) {
    return ledger_has_other_name(ledger, slot, mounted)
               ? ledger_stranger_key(ledger, slot_at(ledger, slot)->os_id, mounted, "")
               : ledger_thread_key(ledger, slot);
}

/* The lock is taken for one slot at a time, because threads that are starting wait for it. */
static void update_all(Ledger *ledger, bool every_thread) {
    for (uint32_t number = 0; ledger->interval && number < ledger->roster->used; number++) {
        pthread_mutex_lock(&ledger->roster->lock);
        update(ledger, slot_at(ledger, number), every_thread);
        pthread_mutex_unlock(&ledger->roster->lock);
    }
}

void ledger_add_pending(Ledger *ledger, Tally *tally) {
    update_all(ledger, false);
    Tally threads = {0};
    for (uint32_t number = 0; number < ledger->roster->used; number++) {
        tally_add(&threads, &slot_at(ledger, number)->tally);
    }
    threads.cpu = process_cpu_since_commit(ledger);
    tally_add(tally, &threads);
}

void ledger_write_period(const Period *period, Buffer *out) {
    accounts_write(&period->accounts, period->start_ticks, period->end_ticks, out);
    if (!period->interval) {
        return;
    }
    size_t record = wire_begin_record(out, TYPE_LEDGER);
    wire_number(out, period->start_ticks);
    wire_number(out, period->end_ticks - period->start_ticks);
    wire_number(out, period->interval);
    wire_number(out, period->new_threads);
    tally_write(&period->tally, out);
    wire_end_record(out, record);
}

void ledger_write(Ledger *ledger, bool every_thread, Period *period, Buffer *out) {
    update_all(ledger, every_thread);
    for (uint32_t number = 0; number < ledger->roster->used; number++) {
        const ThreadSlot *slot = slot_at(ledger, number);
        if (slot->tally.cpu || had_samples_due(slot)) {
            size_t record = wire_begin_record(out, TYPE_THREAD_LEDGER);
            wire_number(out, period->end_ticks);
            wire_number(out, number == OTHER_THREADS ? 0 : ledger_thread_key(ledger, number));
            tally_write(&slot->tally, out);
            wire_end_record(out, record);
            tally_add(&period->tally, &slot->tally);
        }
    }
    pthread_mutex_lock(&ledger->roster->lock);
    period->new_threads = ledger->roster->admitted - ledger->threads_admitted;
    pthread_mutex_unlock(&ledger->roster->lock);
    period->interval = ledger->interval;
    period->accounts = ledger->accounts;
    period->tally.cpu = process_cpu_since_commit(ledger);
    ledger_write_period(period, out);
}

void ledger_commit(Ledger *ledger, const Period *period) {
    ledger->process_cpu += period->tally.cpu;
    ledger->threads_admitted += period->new_threads;
    for (uint32_t number = 0; number < ledger->roster->used; number++) {
        slot_at(ledger, number)->tally = (Tally){0};
    }
    for (AccountId id = 0; id < ACCOUNT_COUNT; id++) {
        ledger->accounts.of[id] = (Account){.is_open = ledger->accounts.of[id].is_open};
    }
    uint32_t departed = ledger->departed;
    ledger->departed = 0;
    ledger_dismiss(ledger, departed, false);
}

void ledger_write_off(Ledger *ledger, Loss reason) {
    accounts_lose(&ledger->accounts, &ledger->accounts, reason);
    for (uint32_t number = 0; number < ledger->roster->used; number++) {
        tally_lose_recorded(&slot_at(ledger, number)->tally, reason);
    }
}
