/* Each frame is handed to the step for the kind of code that its pc is in.
 *
 * A thread that leaves Java code stores the position of its last Java frame in its JavaFrameAnchor. Native
 * frames are unwound until they reach generated code, and the walk goes on from the anchor. It does so too if
 * unwinding fails. Leaf calls into the JVM set no anchor, so for them unwinding alone has to be right. */
#include "agent/walk/walk.h"

#include "agent/hotspot/mounted.h"
#include "agent/hotspot/threads.h"
#include "agent/walk/call_sites.h"
#include "agent/walk/step.h"
#include "arch/frames.h"
#include "os/handler_stack.h"

/* A walk may take this many more steps than it has room for frames, since some steps record none. */
enum { SPARE_STEPS = 1024 };

static void move_to_anchor(Walk *walk) {
    walk_move_to(walk, (FrameRegs){.pc = walk->anchor.pc,
                                   .sp = walk->anchor.sp,
                                   .fp = walk->anchor.fp ? walk->anchor.fp : walk->at.fp});
    walk->anchor.sp = 0;
    walk->in_java = walk->after_stub = walk->lacks_fp = false;
}

static Step step(Walk *walk, CodeLookup code) {
    switch (code.kind) {
    case CODE_OUTSIDE_CACHE: return walk->in_java ? walk_fail(walk, NOTE_UNKNOWN_CODE) : step_native(walk);
    case CODE_INTERPRETER: return step_interpreted(walk);
    case CODE_COMPILED: return step_compiled(walk, code.blob);
    case CODE_CALL_STUB: return step_call_stub(walk);
    case CODE_STUB: return step_stub(walk, code.blob);
    default: return walk_fail(walk, NOTE_UNKNOWN_CODE);
    }
}

/* Returns whether there is more to walk. */
static bool advance(Walk *walk, bool deoptimizing) {
    if (walk->in_java && walk->has_seen_java && !walk->stack->probes) {
        call_sites_follow(walk);
    }
    CodeLookup code = code_find(walk->at.pc);
    /* The carrier's frames are left out, so that a virtual thread has one root whether it is mounted or not. */
    if (walk->cont_entry && walk->at.sp >= walk->cont_entry && code.kind == CODE_COMPILED) {
        if (walk->has_seen_java) {
            if (!ends_in_continuation_enter(walk->stack)) {
                stack_push_note(walk->stack, NOTE_BAD_STUB_FRAME);
            }
            return false;
        }
        /* The JVM reports the end of Object.wait before it has thawed any frame. */
        if (walk->java_only && step_frozen(walk, mounted_continuation(walk->thread)) == STEP_DONE) {
            return false;
        }
        walk->cont_entry = 0;
    }
    if (code.kind != CODE_OUTSIDE_CACHE && deoptimizing) {
        stack_push_note(walk->stack, NOTE_DEOPTIMIZING); /* the frames ahead are being rebuilt */
        return false;
    }
    bool anchor_ahead = walk->anchor.sp >= walk->at.sp;
    if (code.kind != CODE_OUTSIDE_CACHE && code.kind != CODE_CALL_STUB && anchor_ahead && !walk->context &&
        !walk->in_java) {
        move_to_anchor(walk);
        return true;
    }
    Step result = step(walk, code);
    if (result == STEP_CONTINUE && !walk->at.sp) {
        result = walk_fail(walk, NOTE_UNKNOWN_CODE); /* or the stack would end here, and look whole */
    }
    walk->in_java = code.kind == CODE_INTERPRETER || code.kind == CODE_COMPILED;
    walk->after_stub = code.kind == CODE_STUB && !blob_frame_size(code.blob);
    if (walk->in_java || result == STEP_DONE) {
        walk->anchor.sp = 0;
    }
    if (result == STEP_CONTINUE && code.kind == CODE_CALL_STUB && walk->java_only && walk->anchor.sp) {
        move_to_anchor(walk); /* the native frames before it are not wanted */
    }
    if (result == STEP_FAILED) {
        /* Without a frame pointer, most JNI functions can't be unwound. The Java frame is next anyway. */
        if (!walk->lacks_fp || !walk->anchor.sp) {
            stack_push_note(walk->stack, walk->failure);
        }
        if (walk->anchor.sp) {
            move_to_anchor(walk);
            return true;
        }
    }
    return result == STEP_CONTINUE;
}

static void walk_thread(Walk *walk, Address thread) {
    Stack *stack = walk->stack;
    walk->thread = thread;
    walk->cont_entry = mounted_entry(thread);
    walk->anchor = thread ? anchor_position(thread + vm.thread.anchor) : (FrameRegs){0};
    walk->stack_end = thread ? load_word(thread + vm.thread.stack_base) : 0;
    walk->stack_end = walk->stack_end ? walk->stack_end : UINTPTR_MAX;
    if (!walk->at.sp) {
        move_to_anchor(walk);
    }
    bool deoptimizing = thread && load_word(thread + vm.thread.vframe_array_head);
    for (size_t steps = 0; walk->at.sp && !stack->truncated && advance(walk, deoptimizing); steps++) {
        stack->truncated |= steps > stack->limit + SPARE_STEPS;
    }
    if (stack->count == 0) {
        stack_push_note(stack, NOTE_NO_JAVA_FRAMES);
    }
}

void walk_stack(const ucontext_t *context, bool with_native_frames, Stack *stack) {
    guard_refresh(); /* first, or the registers could come from an earlier walk's copy of this stack */
    FrameRegs at = context_position((Address)context);
    if (!handler_stack_current()) { /* we are on the thread's own stack, which may be nearly full */
        if (with_native_frames) {
            stack_push(stack, (Frame){.pc = at.pc, .kind = FRAME_NATIVE});
        }
        stack_push_note(stack, NOTE_NO_HANDLER_STACK);
        return;
    }
    walk_thread(&(Walk){stack, with_native_frames, at, .context = (Address)context}, thread_current());
}

void walk_callers(FrameRegs at, bool with_native_frames, Stack *stack) {
    walk_thread(&(Walk){stack, with_native_frames, .at = at}, thread_current());
}

void walk_sleeping_thread(Address java_thread, FrameRegs at, bool with_native_frames, Stack *stack) {
    walk_thread(&(Walk){stack, with_native_frames, at, .lacks_fp = true}, java_thread);
}

void walk_java_frames_of(Address java_thread, Stack *stack) {
    walk_thread(&(Walk){.stack = stack, .java_only = true}, java_thread);
}

void walk_java_frames(Stack *stack) {
    walk_java_frames_of(thread_current(), stack);
}
