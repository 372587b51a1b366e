#include "agent/writer/observations.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/threads/thread_filter.h"
#include "base/min_max.h"
#include "jfr/wire.h"

typedef struct {
    uint64_t ticks, stack, thread;
    uint32_t slot;
} Keys;

static uint64_t key_of_thread(const EmitContext *context, uint32_t slot, pid_t tid,
                              const MountedThread *mounted) {
    return slot == OTHER_THREADS ? ledger_unslotted_key(context->ledger, tid, mounted, "ended thread")
                                 : ledger_mounted_key(context->ledger, slot, mounted);
}

static uint32_t find_java_thread(Observations *observations, uint64_t java_id) {
    ThreadTable *threads = observations->context->ledger->threads;
    uint32_t *guess = &observations->slot_of_holder[java_id % REMEMBERED_HOLDERS];
    pthread_mutex_lock(&threads->lock);
    uint32_t number = threads->slots[*guess].java_id == java_id ? *guess : threads->used - 1;
    while (number != OTHER_THREADS &&
           (threads->slots[number].java_id != java_id || threads->slots[number].state == SLOT_FREE)) {
        number--;
    }
    pthread_mutex_unlock(&threads->lock);
    return *guess = number;
}

static uint64_t key_of_holder(Observations *observations, const Wait *wait) {
    const EmitContext *context = observations->context;
    if (!wait->holder_java_id) {
        pid_t tid = wait->holder_tid;
        return tid ? key_of_thread(context, ledger_find_thread(context->ledger, tid), tid, &(MountedThread){0})
                   : 0;
    }
    uint32_t slot = find_java_thread(observations, wait->holder_java_id);
    if (slot != OTHER_THREADS) {
        return ledger_thread_key(context->ledger, slot);
    }
    char name[64];
    snprintf(name, sizeof name, "virtual or ended thread #%" PRIu64, wait->holder_java_id);
    return pools_thread(&context->names->pools,
                        &(ThreadName){text_of(name), text_of(name), .java_id = wait->holder_java_id});
}

static void write_running(const Observations *observations, const Event *sample, Keys keys) {
    const EmitContext *context = observations->context;
    uint64_t count = sample->weight / observations->context->buffers->wall_interval;
    if (sample->position.nmethod) {
        bool auditable = !context->names->lacks_a_name;
        if (auditable) {
            code_capture_weigh(context->code, sample->position, (uint32_t)count);
        }
        code_capture_write_position(sample->position, auditable, keys.ticks, context->out);
    }
    desk_write_wall(context, (WallRun){keys.ticks, .count = count, STATE_RUNNABLE_KEY}, keys.thread,
                    keys.stack);
}

/* The standard events have no weight, so one that stands for several is as long as all of them. */
static void write_wait(Observations *observations, const Event *sample, Keys keys) {
    const Wait *wait = &sample->wait;
    Buffer *out = observations->context->out;
    uint64_t class = pools_class(&observations->context->names->pools, observed_text(sample));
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
    wire_event(out, TYPE_LOCK_HOLD, 5,
               (uint64_t[]){keys.ticks - MIN(wait->length, keys.ticks), wait->length, holder, sample->weight,
                            wait->is_open});
}

static void write_deadlock(Observations *observations, const Event *member, Keys keys) {
    EmitContext *context = observations->context;
    uint64_t class = pools_class(&context->names->pools, observed_text(member));
    wire_event(context->out, TYPE_DEADLOCK, 7,
               (uint64_t[]){keys.ticks, keys.thread, keys.stack, class,
                            key_of_holder(observations, &member->wait), member->wait.length, member->weight});
}

/* They are spread evenly over the time that it was away. */
static void write_unmounted(const Observations *observations, const Event *sample, Keys keys) {
    uint64_t count = MAX(sample->weight / MAX(observations->context->buffers->wall_interval, 1), 1);
    uint64_t length = MIN(sample->length, keys.ticks), step = length / count;
    desk_write_wall(observations->context,
                    (WallRun){keys.ticks - length + step / 2, (count - 1) * step, count, STATE_SLEEPING_KEY},
                    keys.thread, keys.stack);
}

/* As the JDK writes it, the method is not in its own stack. */
static void write_call(const EmitContext *context, const Event *call, Keys keys) {
    uint64_t method = names_method(context->names, call->frames[0]);
    wire_event(context->out, TYPE_METHOD_TRACE, 5,
               (uint64_t[]){keys.ticks - call->length, call->length, keys.thread, keys.stack, method});
}

static Text take_field(Text *fields) {
    const char *end = memchr(fields->data, '\1', fields->size);
    Text field = {fields->data, end ? (size_t)(end - fields->data) : fields->size};
    *fields = text_after(*fields, field.size + (end != NULL));
    return field;
}

static uint64_t key_of_span_thread(Observations *observations, const Event *part, Text name) {
    Pools *pools = &observations->context->names->pools;
    if (part->span.is_virtual) {
        return pools_virtual_thread(pools, part->mounted.id, name);
    }
    uint32_t slot = find_java_thread(observations, part->mounted.id);
    return slot != OTHER_THREADS ? ledger_thread_key(observations->context->ledger, slot)
                                 : pools_thread(pools, &(ThreadName){name, name, .java_id = part->mounted.id});
}

static void write_span(Observations *observations, const Event *part, uint64_t ticks) {
    Buffer *out = observations->context->out;
    Text fields = observed_text(part);
    uint64_t thread = key_of_span_thread(observations, part, take_field(&fields));
    size_t record = wire_begin_record(out, part->type == OBSERVED_SPAN ? TYPE_SPAN : TYPE_SPAN_VISIT);
    wire_number(out, ticks - part->span.length);
    wire_number(out, part->span.length);
    wire_number(out, thread);
    wire_number(out, part->span.id);
    if (part->type == OBSERVED_SPAN) {
        wire_number(out, part->span.stayed);
        for (int texts = 3; texts > 0; texts--) {
            wire_string(out, take_field(&fields));
        }
    }
    wire_end_record(out, record);
}

static void write_with_stack(Observations *observations, const Event *sample, Keys keys) {
    EmitContext *context = observations->context;
    size_t own = sample->type == OBSERVED_CALL && sample->frame_count > 1;
    keys.stack =
        names_stack(context->names, sample->frames + own, sample->frame_count - own, sample->truncated);
    keys.thread = key_of_thread(context, keys.slot, sample->tid, &sample->mounted);
    switch (sample->type) {
    case OBSERVED_RUNNING: write_running(observations, sample, keys); break;
    case OBSERVED_UNMOUNTED: write_unmounted(observations, sample, keys); break;
    case OBSERVED_HOLDER:
        wire_event(context->out, TYPE_HOLDER_SAMPLE, 4,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, sample->weight});
        break;
    case OBSERVED_DEADLOCK: write_deadlock(observations, sample, keys); break;
    case OBSERVED_CALL: write_call(context, sample, keys); break;
    case OBSERVED_EVENT:
        for (uint64_t left = sample->weight; left > 0; left--) {
            wire_event(context->out, TYPE_EXECUTION_SAMPLE, 4,
                       (uint64_t[]){keys.ticks, keys.thread, keys.stack, STATE_DEFAULT_KEY});
        }
        break;
    case OBSERVED_ALLOCATION:
        wire_event(context->out, TYPE_ALLOCATION_SAMPLE, 5,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack,
                                pools_class(&context->names->pools, observed_text(sample)), sample->weight});
        break;
    default: write_wait(observations, sample, keys);
    }
}

void observations_write(Observations *observations, const Event *sample) {
    EmitContext *context = observations->context;
    if (sample->type == OBSERVED_UNMOUNTED &&
        !thread_filter_passes(observations->filter, 0, sample->mounted.name)) {
        return;
    }
    Keys keys = {sample->time - context->origin,
                 .slot = sample->tid ? ledger_find_thread(context->ledger, sample->tid) : OTHER_THREADS};
    context->buffers->threads.slots[keys.slot].sampled = true;
    /* A thread that was held up can bring a ticket from an earlier recording. */
    if (sample->type == OBSERVED_ALLOCATION && sample->ticket.serial && observations->snapshot->origins) {
        snapshot_add(observations->snapshot, sample, keys.slot);
    }
    bool adds_weight = sample->type != OBSERVED_HOLDER && sample->type != OBSERVED_DEADLOCK;
    if (!desk_admit(context, account_of(sample->type), adds_weight ? sample->weight : 0)) {
        return;
    }
    if (sample->type >= OBSERVED_SPAN) {
        write_span(observations, sample, keys.ticks);
    } else if (sample->type == OBSERVED_HOLDER && !sample->frame_count) {
        Frame unknown = {.note = NOTE_UNKNOWN_HOLDER, .kind = FRAME_NOTE};
        uint64_t stack = names_stack(context->names, &unknown, 1, false);
        wire_event(context->out, TYPE_HOLDER_SAMPLE, 4, (uint64_t[]){keys.ticks, 0, stack, sample->weight});
    } else {
        write_with_stack(observations, sample, keys);
    }
}

void observations_offer(Observations *observations, const Event *sample) {
    desk_account(observations->context, account_of(sample->type))->offered++;
    observations_write(observations, sample);
}

static void consume(void *observations, const void *sample) {
    observations_write(observations, sample);
}

size_t observations_drain(Observations *observations, RingSet *rings) {
    EmitContext *context = observations->context;
    FOR_EACH_KIND(id) {
        KindCounters *news = &context->buffers->news[id];
        KindLedger *account = desk_account(context, id);
        account->thinned += atomic_exchange(&news->thinned, 0);
        account->offered += atomic_exchange(&news->offered, 0);
        account->is_enabled |= account->offered > 0; /* spans come unasked */
        account->lost[LOSS_RING_FULL] += atomic_exchange(&news->ring_full, 0);
        account->lost[LOSS_MEMORY] += atomic_exchange(&news->no_room, 0);
    }
    return rings_drain(rings, consume, observations);
}
