#include "agent/hooks/hook_sample.h"

#include "agent/buffer/producer.h"
#include "agent/hotspot/threads.h"
#include "agent/native/code_map.h"
#include "agent/walk/walk.h"
#include "os/clock.h"
#include "os/signals.h"
#include "os/thread.h"

typedef struct {
    const HookSample *sample;
    SampleBuffers *buffers;
    FrameRegs at;
} HookCall;

static bool is_native_in(Frame frame, Address start, Address end) {
    return frame.kind == FRAME_NATIVE && frame.pc >= start && frame.pc < end;
}

static bool is_nested(const HookSample *sample, const Stack *stack) {
    size_t bodies = 0;
    for (size_t i = 0; i < stack->count; i++) {
        Frame frame = stack->frames[i];
        bodies +=
            is_native_in(frame, (Address)sample->bodies, (Address)sample->bodies_end) ||
            (frame.kind == FRAME_NATIVE && sample->is_hooked_caller && sample->is_hooked_caller(frame.pc));
    }
    return bodies > 1;
}

/* Puts the function that was called in place of our own frames. */
static void replace_own_frames(Stack *stack, Address function) {
    CodeRange own = {0};
    uint32_t count = 0;
    bool is_known = code_map_find((Address)hook_sample_record, &own);
    while (is_known && count < stack->count && is_native_in(stack->frames[count], own.start, own.end)) {
        count++;
    }
    if (count) {
        stack->frames[0] = (Frame){.pc = function, .kind = FRAME_NATIVE};
        memmove(stack->frames + 1, stack->frames + count, (stack->count - count) * sizeof(Frame));
        stack->count -= count - 1;
    }
}

/* False if the call is nested. */
static bool walk_hook(const HookCall *call, Stack *stack) {
    Stack empty = *stack;
    guard_refresh();
    walk_callers(call->at, true, stack);
    if (is_nested(call->sample, stack)) {
        return false;
    }
    if (call->sample->with_native_frames) {
        replace_own_frames(stack, call->sample->function);
    } else {
        *stack = empty;
        stack_push(stack, (Frame){.pc = call->sample->function, .kind = FRAME_NATIVE});
        walk_callers(call->at, false, stack);
    }
    return true;
}

static void record_hook_call(void *argument) {
    const HookCall *call = argument;
    const HookSample *sample = call->sample;
    const Event *event = sample->event;
    KindCounters *counters = &call->buffers->counters[event->kind];
    Reservation room;
    uint64_t now = clock_now();
    if (!buffers_reserve(call->buffers, event->kind, &room)) {
        counters->ring_full += event->weight;
        producer_charge(event->kind, true, 0, now);
        return;
    }
    *room.event = *event;
    room.event->tid = thread_id();
    room.event->time = event->time ? event->time : now;
    bool is_outermost = walk_hook(call, &room.stack);
    mounted_read(thread_current(), &room.event->mounted);
    producer_charge(event->kind, false, room.stack.count, now);
    if (is_outermost && (!sample->admit || sample->admit(room.event))) {
        buffers_submit(call->buffers, &room, (Text){0});
    } else {
        rings_cancel(room.claim);
        counters->no_memory += is_outermost ? event->weight : 0;
    }
}

__attribute__((noinline)) void hook_sample_record(const HookSample *sample) {
    Event *event = sample->event;
    event->weight = event->weight ? producer_thin_for_room(event->kind, event->weight) : 0;
    if (!event->weight) {
        producer_count(event->kind, (KindCounts){.thinned = 1});
        return;
    }
    HookCall call = {sample, producer_enter(), current_position()};
    if (!call.buffers) {
        return;
    }
    if (!signals_call_like_handler(record_hook_call, &call)) {
        call.buffers->counters[event->kind].no_memory += event->weight;
    }
    producer_leave();
}
