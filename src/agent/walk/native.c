/* Steps over C, C++ and other native frames. */
#include "agent/native/code_map.h"
#include "agent/native/eh_frame.h"
#include "agent/walk/guess.h"
#include "arch/frames.h"

enum { MOST_TRAMPOLINE_WORDS = 2, FARTHEST_RECORD = 32 * WORD, LARGEST_FRAME = 64 * 1024 };

static Step step_signal_frame(Walk *walk) {
    walk->context = signal_frame_context(walk->at);
    walk->at = context_position(walk->context);
    return STEP_CONTINUE;
}

/* The kernel tells only the pc and sp of a sleeping thread, so a leaf function's return address is lost where
 * that is in a register. The nearest frame record on the stack is its caller's, and leads to the one above
 * that. */
static bool skip_leaf(const Walk *walk, FrameRegs *caller) {
    for (Address record = walk->at.sp; record < walk->at.sp + FARTHEST_RECORD;
         record += FRAME_LINK_WORDS * WORD) {
        CodeRange library;
        *caller = caller_by_frame_pointer((FrameRegs){.fp = record}, 0);
        if (caller->fp - caller->sp < LARGEST_FRAME && code_map_find(caller->pc, &library) &&
            follows_call(caller->pc)) {
            caller->sp = eh_frame_sp_from_record(library.eh_frame_hdr, caller->pc - 1, caller->fp);
            return caller->sp > record;
        }
    }
    return false;
}

static bool guess_native_caller(const Walk *walk, FrameRegs *caller) {
    bool has_lost_link = leaf_return_address().kind == VALUE_IN_REGISTER && walk->lacks_fp && !walk->at.fp;
    return guess_by_return_path(walk, caller) || (has_lost_link && skip_leaf(walk, caller)) ||
           guess_caller(walk, caller);
}

Step step_native(Walk *walk) {
    Address pc = walk->at.pc - !walk->context; /* a call can be the last instruction of its function */
    CodeRange library = {0};
    bool known = code_map_find(pc, &library) || code_map_find_newer(pc, &library);
    /* An interrupted pc is code for sure, perhaps of a library too new for the map. */
    if (walk->with_native_frames && (known || walk->context)) {
        stack_push(walk->stack, (Frame){.pc = pc, .kind = FRAME_NATIVE});
    }
    if (is_signal_trampoline(walk->at.pc)) {
        return step_signal_frame(walk);
    }
    /* A trampoline that was generated at run time for a callback is in no library, and pushes a word or two at
     * most. */
    for (size_t words = 0; !known && walk->context && words <= MOST_TRAMPOLINE_WORDS; words++) {
        FrameRegs caller = caller_above_pushes(walk->at, words);
        if (code_map_find(caller.pc, &library) && follows_call(caller.pc)) {
            return walk_move_to(walk, caller);
        }
    }
    if (!known) {
        return walk_fail(walk, NOTE_UNKNOWN_CODE);
    }
    FrameRegs caller = walk->at;
    switch (eh_frame_unwind(library.eh_frame_hdr, pc, &caller)) {
    case UNWOUND_TO_CALLER: return walk_move_to(walk, caller);
    case UNWOUND_TO_INTERRUPTED: return step_signal_frame(walk);
    case UNWOUND_TO_ROOT: return walk->anchor.sp ? walk_fail(walk, NOTE_NO_UNWIND_INFO) : STEP_DONE;
    default:
        return guess_native_caller(walk, &caller) ? walk_move_to(walk, caller)
                                                  : walk_fail(walk, NOTE_NO_UNWIND_INFO);
    }
}
