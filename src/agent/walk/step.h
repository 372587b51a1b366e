/* What the walker's parts share. A step records the frame at `at`, and moves `at` to its caller. */
#pragma once

#include "agent/hotspot/code.h"
#include "agent/walk/frame.h"

typedef struct {
    Stack *stack;
    bool with_native_frames;
    Position at;
    Address context;    /* the registers, if this frame was interrupted; 0 if it is waiting in a call */
    Position anchor;    /* the Java frame behind the native frames being walked; sp 0 if none is known */
    Address stack_end;  /* no frame lies at or above it */
    Address thread;     /* the JavaThread, or 0 */
    Address cont_entry; /* where the frames of its continuation end; 0 if the walk is not among them */
    bool in_java;       /* the frame before this one was a Java frame */
    bool after_stub;    /* it was a stub that keeps no frame of a fixed size, as an intrinsic's does */
    bool has_seen_java; /* any frame before it was a Java frame */
    bool lacks_fp;      /* it began without one, and has not reached the anchor */
    bool java_only;     /* stubs before the first Java frame are of no interest */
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

/* The first records all of a Continuation's frozen frames. The second moves past the walk's entry. */
Step step_frozen(Walk *walk, Address continuation);
Step step_to_carrier(Walk *walk);

static inline Step walk_move_to(Walk *walk, Position caller) {
    walk->at = caller;
    walk->context = 0;
    return STEP_CONTINUE;
}

static inline Step walk_fail(Walk *walk, Note reason) {
    walk->failure = reason;
    return STEP_FAILED;
}
