#include "agent/walk/guess.h"

#include "agent/hotspot/method.h"
#include "agent/native/code_map.h"
#include "arch/frames.h"

enum { FRAMES_TO_CHECK = 3, WORDS_TO_SCAN = 24, LARGEST_STUB_FRAME = 16 * 1024, LARGEST_FRAME = 1024 * 1024 };

enum { LARGEST_SAVE_AREA = 3 * 1024, LARGEST_ARGUMENTS = 256 * WORD };

static bool is_above(const Walk *walk, Address address, Address sp) {
    return could_be_pointer(address) && address >= sp && address - sp < LARGEST_FRAME &&
           address < walk->stack_end;
}

/* A Method in its slot is not enough, as the stub of the nmethod entry barrier saves a register there. */
static bool is_interpreted_frame(const Walk *walk, FrameRegs at) {
    return is_above(walk, at.fp, at.sp) && method_tag(interpreted_method(at.fp)) &&
           code_find(interpreted_caller(at).pc).kind != CODE_OUTSIDE_CACHE;
}

/* A virtual thread's last thawed frame returns into the stub that thaws more, though no call precedes that.
 * Only the frame's arguments lie between it and the ContinuationEntry. */
static bool is_return_barrier(const Walk *walk, FrameRegs at, CodeLookup code) {
    return code.kind == CODE_STUB && walk->cont_entry - at.sp <= LARGEST_ARGUMENTS &&
           blob_role(code.blob) == BLOB_CONTINUATIONS;
}

/* A stack is full of stale return addresses. A live one has another live one above it, exactly a frame's size
 * away. */
static bool leads_to_java(const Walk *walk, FrameRegs at) {
    for (int i = 0; i < FRAMES_TO_CHECK; i++) {
        CodeLookup code = code_find(at.pc);
        if (code.kind == CODE_INTERPRETER) {
            return is_interpreted_frame(walk, at);
        }
        if (code.kind == CODE_CALL_STUB) {
            return is_above(walk, at.fp, at.sp);
        }
        if (is_return_barrier(walk, at, code)) {
            return true;
        }
        bool deoptimized =
            code.kind == CODE_COMPILED && at.pc >= code.blob + load_u32(code.blob + vm.nmethod.stub_offset);
        if (!code.blob || !(deoptimized || follows_call(at.pc) || (i > 0 && code.kind == CODE_STUB))) {
            return false;
        }
        size_t size = blob_frame_size(code.blob);
        if (size == 0) {
            return code.kind == CODE_STUB;
        }
        at = caller_past(at, size);
    }
    return true;
}

bool is_plausible_caller(const Walk *walk, FrameRegs caller) {
    return is_above(walk, caller.sp, walk->at.sp) && leads_to_java(walk, caller);
}

static bool is_java_or_native_caller(const Walk *walk, FrameRegs caller) {
    CodeRange library;
    return code_map_find(caller.pc, &library) ? follows_call(caller.pc) : is_plausible_caller(walk, caller);
}

bool returns_into_method(const Walk *walk, FrameRegs caller) {
    CodeLookup code = code_find(caller.pc);
    return code.kind == CODE_COMPILED &&
           is_plausible_caller(walk, caller_past(caller, blob_frame_size(code.blob)));
}

static bool guess_frameless(const Walk *walk, FrameRegs *caller) {
    FrameRegs candidates[MOST_ADAPTER_CALLERS];
    size_t count = adapter_callers(walk->at, walk->context, candidates);
    for (size_t i = 0; i < count; i++) {
        *caller = candidates[i];
        if (is_plausible_caller(walk, *caller)) {
            return true;
        }
    }
    return false;
}

/* Its JavaCallWrapper begins with the thread. */
static bool is_entry_frame(const Walk *walk, Address fp) {
    return walk->thread && load_pointer(load_pointer(fp, vm.anchor.wrapper_slot * WORD), 0) == walk->thread;
}

static bool guess_framed(const Walk *walk, FrameRegs *caller) {
    FrameRegs at = walk->at;
    /* Compiled code need not set fp, so it may still point to an interpreted frame or the call stub's, far up
     * the stack. */
    if (!is_above(walk, at.fp, at.sp) || at.fp - at.sp > LARGEST_STUB_FRAME || is_interpreted_frame(walk, at) ||
        is_entry_frame(walk, at.fp)) {
        return false;
    }
    *caller = caller_by_frame_pointer(at, 0);
    if (is_java_or_native_caller(walk, *caller)) {
        return true;
    }
    caller->sp += C1_STUB_ARGUMENT_WORDS * WORD; /* as for ZGC's load barrier */
    if (code_find(caller->pc).kind == CODE_COMPILED && is_plausible_caller(walk, *caller)) {
        return true;
    }
    *caller = caller_by_frame_pointer(at, ENTRY_BARRIER_WORDS);
    return is_plausible_caller(walk, *caller);
}

static bool guess_by_scan(const Walk *walk, FrameRegs *caller) {
    for (size_t words = 0; words < WORDS_TO_SCAN; words++) {
        *caller = caller_above_pushes(walk->at, words);
        if (is_plausible_caller(walk, *caller)) {
            return true;
        }
        caller->sp += C1_STUB_ARGUMENT_WORDS * WORD; /* as for the subtype check */
        if (code_find(caller->pc).kind == CODE_COMPILED && is_plausible_caller(walk, *caller)) {
            return true;
        }
    }
    return false;
}

bool guess_past_saved_registers(const Walk *walk, FrameRegs *caller) {
    for (size_t words = 0; words < LARGEST_SAVE_AREA / WORD; words++) {
        if (caller_above_saved_registers(walk->at, words, caller) && is_plausible_caller(walk, *caller)) {
            return true;
        }
    }
    return false;
}

bool guess_by_return_path(const Walk *walk, FrameRegs *caller) {
    return caller_by_return_path(walk->at, caller) &&
           (is_java_or_native_caller(walk, *caller) || returns_into_method(walk, *caller));
}

bool guess_caller(const Walk *walk, FrameRegs *caller) {
    if (walk->context && guess_frameless(walk, caller)) {
        return true;
    }
    FrameState state = walk->context ? frame_state(walk->at.pc, 0) : FRAME_STATE_UNKNOWN;
    if (state != FRAME_STATE_UNKNOWN) {
        *caller = caller_in_state(walk->at, state, 0);
        if (is_java_or_native_caller(walk, *caller) || returns_into_method(walk, *caller)) {
            return true;
        }
    }
    if (guess_framed(walk, caller) || guess_by_scan(walk, caller)) {
        return true;
    }
    *caller = caller_above_pushes(walk->at, 0);
    return is_java_or_native_caller(walk, *caller);
}
