/* Records an event from within a hook, with the native and Java frames of the hook's caller. It is as safe as a
 * signal handler, and takes little of the thread's stack. */
#pragma once

#include "agent/buffer/event.h"

/* A source keeps the bodies of its hooks in a section of their own, so that a stack shows how many it is in. */
#define HOOK_BODY(name) __attribute__((noinline, section(#name)))
#define DEFINE_HOOK_SECTION(name)                                                                              \
    extern const char name##_start[] __asm__("__start_" #name) __attribute__((visibility("hidden")));          \
    extern const char name##_end[] __asm__("__stop_" #name) __attribute__((visibility("hidden")))

typedef struct {
    Event *event;     /* its thread and frames are filled in, and a time of 0 means now */
    Address function; /* the one that was called, which becomes the innermost frame */
    const char *bodies, *bodies_end;
    bool with_native_frames;

    /* May be NULL. It is called last, while the recording can't end. If it refuses, the event counts as lost.
     */
    bool (*admit)(Event *event);

    /* May be NULL. Whether a caller is itself a hooked function, for a stack that can't be unwound past it. */
    bool (*is_hooked_caller)(Address pc);
} HookSample;

/* Samples the event by producer_thin_for_room, and counts it as thinned if that drops it or it weighs 0.
 * Records nothing if the call came from within another of the source's hooks, which accounts for it. */
void hook_sample_record(const HookSample *sample);
