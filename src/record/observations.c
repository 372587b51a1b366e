#include "record/observations.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "jfr/wire.h"

typedef struct {
    uint64_t ticks, stack, thread;
    uint32_t slot;
} Keys;

static uint64_t key_of_stranger(const Desk *desk, pid_t tid) {
    return pools_thread(&desk->names->pools, &(ThreadName){text_of("ended thread"), .os_id = (uint64_t)tid});
}

static uint64_t key_of_thread(const Desk *desk, uint32_t slot, pid_t tid) {
    return slot == OTHER_THREADS ? key_of_stranger(desk, tid) : ledger_thread_key(desk->ledger, slot);
}

static uint32_t find_java_thread(Observations *observations, uint64_t java_id) {
    Roster *roster = observations->desk->ledger->roster;
    uint32_t *guess = &observations->slot_of_holder[java_id % REMEMBERED_HOLDERS];
    pthread_mutex_lock(&roster->lock);
    uint32_t number = roster->slots[*guess].java_id == java_id ? *guess : roster->used - 1;
    while (number != OTHER_THREADS &&
           (roster->slots[number].java_id != java_id || roster->slots[number].state == SLOT_FREE)) {
        number--;
    }
    pthread_mutex_unlock(&roster->lock);
    return *guess = number;
}

static uint64_t key_of_holder(Observations *observations, const Wait *wait) {
    const Desk *desk = observations->desk;
    if (!wait->holder_java_id) {
        pid_t tid = wait->holder_tid;
        return tid ? key_of_thread(desk, ledger_find_thread(desk->ledger, tid), tid) : 0;
    }
    uint32_t slot = find_java_thread(observations, wait->holder_java_id);
    if (slot != OTHER_THREADS) {
        return ledger_thread_key(desk->ledger, slot);
    }
    char name[64];
    snprintf(name, sizeof name, "virtual or ended thread #%" PRIu64, wait->holder_java_id);
    return pools_thread(&desk->names->pools,
                        &(ThreadName){text_of(name), text_of(name), .java_id = wait->holder_java_id});
}

static void write_running(const Observations *observations, const Observation *sample, Keys keys) {
    const Desk *desk = observations->desk;
    uint64_t count = sample->weight / observations->wall_interval;
    if (sample->position.nmethod) {
        bool auditable = !desk->names->lacks_a_name;
        if (auditable) {
            evidence_weigh(desk->evidence, sample->position, (uint32_t)count);
        }
        evidence_write_position(sample->position, auditable, keys.ticks, desk->out);
    }
    wire_event(desk->out, TYPE_WALL_SAMPLE, 6,
               (uint64_t[]){keys.ticks, keys.thread, keys.stack, STATE_RUNNABLE_KEY, count, 0});
}

/* The standard events have no weight, so one that stands for several is as long as all of them. */
static void write_wait(Observations *observations, const Observation *sample, Keys keys) {
    const Wait *wait = &sample->wait;
    Buffer *out = observations->desk->out;
    uint64_t class = pools_class(&observations->desk->names->pools, observed_class(sample));
    uint64_t holder = key_of_holder(observations, wait);
    uint64_t start = keys.ticks - MIN(sample->weight, keys.ticks);
    if (sample->type == OBSERVED_MONITOR) {
        wire_event(out, TYPE_MONITOR_ENTER, 7,
                   (uint64_t[]){start, sample->weight, keys.thread, keys.stack, class, holder, wait->address});
    } else {
        uint64_t timeout = wait->timeout && !wait->is_absolute ? wait->timeout : WIRE_NO_VALUE;
        wire_event(out, TYPE_THREAD_PARK, 8,
                   (uint64_t[]){start, sample->weight, keys.thread, keys.stack, class, timeout,
                                wait->is_absolute ? wait->timeout : WIRE_NO_VALUE, wait->address});
    }
    wire_event(out, TYPE_LOCK_HOLD, 4,
               (uint64_t[]){keys.ticks - MIN(wait->length, keys.ticks), wait->length, holder, sample->weight});
}

static void consume(void *argument, const void *record) {
    static const AccountId accounts[] = {[OBSERVED_RUNNING] = ACCOUNT_WALL,
                                         [OBSERVED_ALLOCATION] = ACCOUNT_ALLOC,
                                         [OBSERVED_MONITOR] = ACCOUNT_LOCK,
                                         [OBSERVED_PARK] = ACCOUNT_LOCK};
    Observations *observations = argument;
    const Observation *sample = record;
    Desk *desk = observations->desk;
    Keys keys = {sample->time - desk->origin, .slot = ledger_find_thread(desk->ledger, sample->tid)};
    desk->inbox->roster.slots[keys.slot].sampled = true;
    /* A thread that was held up can bring a ticket from an earlier recording. */
    if (sample->type == OBSERVED_ALLOCATION && sample->ticket.serial && observations->census->origins) {
        census_enrol(observations->census, sample, keys.slot);
    }
    if (!desk_admit(desk, accounts[sample->type], sample->weight)) {
        return;
    }
    keys.stack = names_stack(desk->names, sample->frames, sample->frame_count, sample->truncated);
    keys.thread = key_of_thread(desk, keys.slot, sample->tid);
    if (sample->type == OBSERVED_RUNNING) {
        write_running(observations, sample, keys);
    } else if (sample->type == OBSERVED_ALLOCATION) {
        uint64_t class = pools_class(&desk->names->pools, observed_class(sample));
        wire_event(desk->out, TYPE_ALLOCATION_SAMPLE, 5,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, class, sample->weight});
    } else {
        write_wait(observations, sample, keys);
    }
}

size_t observations_drain(Observations *observations) {
    Desk *desk = observations->desk;
    for (AccountId id = 0; id < ACCOUNT_COUNT; id++) {
        AccountNews *news = &desk->inbox->news[id];
        Account *account = desk_account(desk, id);
        account->thinned += atomic_exchange(&news->thinned, 0);
        account->offered += atomic_exchange(&news->offered, 0);
        account->lost[LOSS_RING_FULL] += atomic_exchange(&news->ring_full, 0);
        account->lost[LOSS_MEMORY] += atomic_exchange(&news->no_room, 0);
    }
    return rings_drain(&desk->inbox->other_rings, consume, observations);
}
