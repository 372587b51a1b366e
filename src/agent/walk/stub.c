/* Steps over generated code that is no Java method: stubs, adapters, GC barriers, and the call stub. */
#include "agent/hotspot/mounted.h"
#include "agent/hotspot/scopes.h"
#include "agent/hotspot/threads.h"
#include "agent/native/code_map.h"
#include "agent/walk/guess.h"
#include "arch/frames.h"

/* A thread that stops at a safepoint poll returns to the poll itself, so no call precedes that pc. */
static bool is_at_poll(FrameRegs at) {
    CodeLookup code = code_find(at.pc);
    return code.kind == CODE_COMPILED &&
           (Address)scopes_at(code.blob, at.pc, PC_DESC_AT_OR_BEFORE).offset == at.pc - blob_code(code.blob);
}

static bool caller_by_frame_size(const Walk *walk, Address blob, BlobRole role, FrameRegs *caller) {
    size_t frame_size = blob_frame_size(blob);
    FrameState state = walk->context ? frame_state(walk->at.pc, frame_size) : FRAME_STATE_COMPLETE;
    if (!frame_size || (walk->context && walk->at.pc < blob_frame_complete(blob))) {
        return false;
    }
    *caller = caller_in_state(walk->at, state, frame_size);
    return is_plausible_caller(walk, *caller) || (role == BLOB_SAFEPOINT && is_at_poll(*caller)) ||
           (!walk->context && returns_into_method(walk, *caller));
}

/* The handler of a poll gets the poll's address in the thread, and stores it in its frame only once it has
 * built that. */
static bool caller_at_poll(const Walk *walk, FrameRegs *caller) {
    Address pc = load_word(walk->thread + vm.thread.poll_pc);
    CodeLookup code = code_find(pc);
    for (size_t words = 0; code.kind == CODE_COMPILED && words <= FRAME_LINK_WORDS + 1; words++) {
        *caller = words <= FRAME_LINK_WORDS ? (FrameRegs){.sp = walk->at.sp + words * WORD, .fp = walk->at.fp}
                                            : caller_by_frame_pointer(walk->at, 0);
        caller->pc = pc;
        if (is_at_poll(*caller) &&
            is_plausible_caller(walk, caller_past(*caller, blob_frame_size(code.blob)))) {
            return true;
        }
    }
    return false;
}

/* The call stub keeps a Method in the same slot as an interpreted frame does, which would mislead guess_caller.
 * So it is recognised by its address. */
static bool is_in_call_stub(const Walk *walk) {
    enum { LONGEST_CALL_STUB = 512 };
    CodeRange library;
    return walk->at.pc - load_word(vm.anchor.call_stub_return) + LONGEST_CALL_STUB <
               2 * (Address)LONGEST_CALL_STUB &&
           frame_state(walk->at.pc, 0) == FRAME_STATE_UNKNOWN &&
           code_map_find(caller_by_frame_pointer(walk->at, 0).pc, &library);
}

Step step_stub(Walk *walk, Address blob) {
    BlobRole role = blob_role(blob);
    /* The last thawed frame of a virtual thread returns into a stub, which thaws more. */
    bool is_thawing = role == BLOB_CONTINUATIONS;
    bool is_yet_to_thaw = is_thawing && (walk->has_seen_java || (!walk->context && !follows_call(walk->at.pc)));
    if (is_yet_to_thaw) {
        walk->anchor.sp = 0;
        return step_frozen(walk, mounted_continuation(walk->thread));
    }
    if (walk->has_seen_java || !walk->java_only) {
        stack_push(walk->stack, (Frame){.pc = walk->at.pc - !walk->context, .kind = FRAME_STUB});
    }
    if (is_thawing) {
        return step_to_carrier(walk);
    }
    if (walk->context && is_in_call_stub(walk)) {
        return step_call_stub(walk) == STEP_CONTINUE ? STEP_CONTINUE
                                                     : walk_move_to(walk, caller_by_frame_pointer(walk->at, 0));
    }
    FrameRegs caller;
    bool patches_caller = !walk->context && role == BLOB_ADAPTER;
    /* An adapter jumps on with its arguments pushed, and the handler of a poll changes its return address. */
    bool returns_as_called = role == BLOB_OTHER;
    bool found = (patches_caller && guess_past_saved_registers(walk, &caller)) ||
                 (returns_as_called && walk->context && guess_by_return_path(walk, &caller)) ||
                 caller_by_frame_size(walk, blob, role, &caller) ||
                 (role == BLOB_SAFEPOINT && walk->thread && caller_at_poll(walk, &caller)) ||
                 (returns_as_called && !walk->context && guess_by_return_path(walk, &caller)) ||
                 guess_caller(walk, &caller);
    return found ? walk_move_to(walk, caller) : walk_fail(walk, NOTE_BAD_STUB_FRAME);
}

Step step_call_stub(Walk *walk) {
    Address wrapper = load_pointer(walk->at.fp, vm.anchor.wrapper_slot * WORD);
    if (wrapper <= walk->at.fp || wrapper >= walk->stack_end) {
        return walk_fail(walk, NOTE_BAD_STUB_FRAME);
    }
    walk->anchor = anchor_position(wrapper + vm.anchor.in_call_wrapper);
    /* Beyond a thread's outermost Java frame is only the JVM's code for starting threads, which is left out. */
    bool first_java_frame = !walk->anchor.sp && walk->in_java;
    return first_java_frame ? STEP_DONE : walk_move_to(walk, caller_by_frame_pointer(walk->at, 0));
}
