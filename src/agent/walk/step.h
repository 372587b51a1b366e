/* What the walker's parts share. A step records the frame at `at`, and moves `at` to its caller. */
#pragma once

#include "agent/hotspot/code.h"
#include "agent/walk/frame.h"

typedef struct {
    Stack *stack;
    bool with_native_frames;
    FrameRegs at;
    Address context;    /* the ucontext_t, if this frame was interrupted; 0 if it waits in a call */
    FrameRegs anchor;   /* the Java frame behind the native frames being walked; sp 0 if none is known */
    Address stack_end;  /* no frame lies at or above it */
    Address thread;     /* the JavaThread, or 0 */
    Address cont_entry; /* the ContinuationEntry above a virtual thread's frames; 0 outside those */
    bool in_java;       /* the previous frame, this one's callee, was a Java frame */
    bool after_stub;    /* it was a stub with no fixed frame size, such as an intrinsic's */
    bool has_seen_java; /* any earlier frame was a Java frame */
    bool lacks_fp;      /* the walk began with no fp, and has not reached the anchor yet */
    bool java_only;     /* leave out the stubs before the first Java frame */
    Note failure;
} Walk;

typedef enum { STEP_CONTINUE, STEP_DONE, STEP_FAILED } Step;

Step step_interpreted(Walk *walk);
Step step_compiled(Walk *walk, Address nmethod);
Step step_stub(Walk *walk, Address blob);
Step step_call_stub(Walk *walk);
Step step_native(Walk *walk);

/* Whether the outermost frame so far is Continuation.enter. */
bool ends_in_continuation_enter(const Stack *stack);

/* step_frozen records all of a Continuation's frozen frames. step_to_carrier moves past the ContinuationEntry,
 * to the frames of the carrier thread. */
Step step_frozen(Walk *walk, Address continuation);
Step step_to_carrier(Walk *walk);

static inline Step walk_move_to(Walk *walk, FrameRegs caller) {
    walk->at = caller;
    walk->context = 0;
    return STEP_CONTINUE;
}

static inline Step walk_fail(Walk *walk, Note reason) {
    walk->failure = reason;
    return STEP_FAILED;
}
