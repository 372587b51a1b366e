/* Writes the waits for locks, the samples of their holders, and deadlocks. */
#include <inttypes.h>
#include <stdio.h>

#include "agent/sources/lock/lock.h"
#include "base/min_max.h"
#include "jfr/wire.h"

static uint64_t holder_key(EmitContext *context, const WaitDetails *wait) {
    if (!wait->holder_java_id) {
        pid_t tid = wait->holder_tid;
        return tid ? emit_thread_key(context, thread_keys_find_slot(context->thread_keys, tid), tid,
                                     &(MountedThread){0})
                   : 0;
    }
    uint32_t slot = emit_find_java_thread(context, wait->holder_java_id);
    if (slot != OTHER_THREADS) {
        return thread_key_of_slot(context->thread_keys, slot);
    }
    char name[64];
    snprintf(name, sizeof name, "virtual or ended thread #%" PRIu64, wait->holder_java_id);
    return pools_thread(&context->names->pools,
                        &(ThreadName){text_of(name), text_of(name), .java_id = wait->holder_java_id});
}

/* The standard events have no weight, so one that stands for several is as long as all of them. */
static void write_wait(EmitContext *context, const Event *event, EventKeys keys) {
    WaitDetails wait = EVENT_PAYLOAD(WaitDetails, event);
    Buffer *out = context->out;
    uint64_t class = pools_class(&context->names->pools, event_text(event));
    uint64_t holder = holder_key(context, &wait);
    uint64_t start = keys.ticks - MIN(event->weight, keys.ticks);
    if (event->type == WAIT_EVENT_MONITOR) {
        wire_event(out, TYPE_MONITOR_ENTER, 7,
                   (uint64_t[]){start, event->weight, keys.thread, keys.stack, class, holder, wait.address});
    } else {
        uint64_t timeout = wait.timeout && !wait.is_absolute ? wait.timeout : WIRE_NO_VALUE;
        wire_event(out, TYPE_THREAD_PARK, 8,
                   (uint64_t[]){start, event->weight, keys.thread, keys.stack, class, timeout,
                                wait.is_absolute ? wait.timeout : WIRE_NO_VALUE, wait.address});
    }
    wire_event(out, TYPE_LOCK_HOLD, 5,
               (uint64_t[]){keys.ticks - MIN(wait.length, keys.ticks), wait.length, holder, event->weight,
                            wait.is_open});
}

static void write_deadlock(EmitContext *context, const Event *event, EventKeys keys) {
    WaitDetails wait = EVENT_PAYLOAD(WaitDetails, event);
    uint64_t class = pools_class(&context->names->pools, event_text(event));
    wire_event(context->out, TYPE_DEADLOCK, 7,
               (uint64_t[]){keys.ticks, keys.thread, keys.stack, class, holder_key(context, &wait), wait.length,
                            event->weight});
}

void lock_events_emit(void *locks, EmitContext *context, const Event *event) {
    (void)locks;
    bool is_wait = event->type < WAIT_EVENT_LOCK_TYPES;
    EventKeys keys = emit_locate(context, event);
    if (!emit_admit(context, KIND_LOCK, is_wait ? event->weight : 0)) {
        return;
    }
    if (event->type == LOCK_EVENT_HOLDER && !event->frame_count) {
        keys.stack =
            names_stack(context->names, &(Frame){.note = NOTE_UNKNOWN_HOLDER, .kind = FRAME_NOTE}, 1, false);
    } else {
        emit_resolve(context, event, 0, &keys);
    }
    if (is_wait) {
        write_wait(context, event, keys);
    } else if (event->type == LOCK_EVENT_DEADLOCK) {
        write_deadlock(context, event, keys);
    } else {
        wire_event(context->out, TYPE_HOLDER_SAMPLE, 4,
                   (uint64_t[]){keys.ticks, keys.thread, keys.stack, event->weight});
    }
}
