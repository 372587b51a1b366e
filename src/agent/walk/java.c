/* Steps over Java frames. */
#include "agent/hotspot/compilers.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/scopes.h"
#include "agent/walk/call_sites.h"
#include "agent/walk/guess.h"
#include "agent/walk/intrinsics.h"
#include "arch/frames.h"

enum { MOST_PUSHED_WORDS = 8, WORDS_FOR_ALL_REGISTERS = 128 };

static bool push_method(Walk *walk, Address method, uint32_t tag, int32_t bci, FrameKind kind) {
    if (tag) {
        stack_push(walk->stack, (Frame){.method = method, .tag = tag, .bci = (uint16_t)bci, .kind = kind});
        walk->has_seen_java = true;
    }
    return tag != 0;
}

static Address interpreted_saved_bcp(Address fp) {
    return load_word(fp + vm.interpreter.bcp_slot * WORD);
}

static Step step_interrupted_interpreter(Walk *walk) {
    InterpreterState state = interpreter_state(walk->at, walk->context, code_method_entry(walk->at.pc));
    int32_t bci = 0;
    if (state.phase == INTERPRETER_RUNNING) {
        bci = method_bci(state.method, state.bcp);
        bci = bci >= 0 ? bci : method_bci(state.method, interpreted_saved_bcp(walk->at.fp));
    }
    if (!push_method(walk, state.method, method_tag(state.method), bci, FRAME_INTERPRETED)) {
        stack_push(walk->stack, (Frame){.pc = walk->at.pc, .kind = FRAME_STUB});
    } else if (state.phase == INTERPRETER_RUNNING) {
        return walk_move_to(walk, state.caller);
    }
    bool found = is_plausible_caller(walk, state.caller) || guess_caller(walk, &state.caller);
    return found ? walk_move_to(walk, state.caller) : walk_fail(walk, NOTE_BAD_INTERPRETED_FRAME);
}

Step step_interpreted(Walk *walk) {
    if (walk->context) {
        return step_interrupted_interpreter(walk);
    }
    Address fp = walk->at.fp;
    bool in_stack = could_be_pointer(fp) && fp > walk->at.sp && fp < walk->stack_end;
    Address method = in_stack ? interpreted_method(fp) : 0;
    if (!method || !push_method(walk, method, method_tag(method), method_bci(method, interpreted_saved_bcp(fp)),
                                FRAME_INTERPRETED)) {
        return walk_fail(walk, NOTE_BAD_INTERPRETED_FRAME);
    }
    return walk_move_to(walk, interpreted_caller(walk->at));
}

static PcMatch pc_match_of(const Walk *walk, ScopeChain scopes, uint32_t offset) {
    if (!walk->context) {
        /* Some leaf calls do have a PcDesc. But it is no safepoint's, so JDK-8201516 can make it wrong like any
         * other. */
        return (uint32_t)scopes.offset == offset && scopes_have_jvm_state(scopes) ? PC_MATCH_CALL
                                                                                  : PC_MATCH_LEAF_CALL;
    }
    return !scopes.span                                           ? PC_MATCH_FRAME_EDGE
           : scopes.next && scopes.span <= LONGEST_PLAUSIBLE_SPAN ? PC_MATCH_NEAR
                                                                  : PC_MATCH_GAP;
}

/* Records the inlined methods, if any, and then the compiled one. Compilation level 0 is a native method's
 * wrapper. */
static bool push_scopes(Walk *walk, Address nmethod, Address pc, ScopeChain scopes) {
    int32_t level = load_int_field(nmethod, vm.nmethod.comp_level);
    uint32_t compile_id = load_u32(nmethod + vm.nmethod.compile_id);
    if (!walk->has_seen_java && level > 0 && pc) {
        uint32_t offset = (uint32_t)(pc - blob_code(nmethod));
        walk->stack->position =
            (CodePosition){nmethod, compile_id, offset, (uint8_t)level, pc_match_of(walk, scopes, offset)};
    }
    FrameKind kind = level >= 1 && level <= HIGHEST_C1_LEVEL ? FRAME_C1 : FRAME_C2;
    Address method = load_word(nmethod + vm.nmethod.method);
    if (!scopes.next) {
        return push_method(walk, method, method_tag_in(compile_id, method), -1, kind);
    }
    bool valid = true;
    while (valid && scopes.next && !walk->stack->truncated) {
        ScopeDesc scope = scopes_next(&scopes);
        /* If the records were read wrongly, their outermost method would not be the nmethod's. */
        valid = (scopes.next || scope.method == method) &&
                push_method(walk, scope.method, method_tag_in(compile_id, scope.method),
                            scope.bci < 0 ? 0 : scope.bci, scopes.next ? FRAME_INLINED : kind);
    }
    return valid;
}

/* Intrinsics and spills push words that the frame's size does not count. A wide search could pass over frames.
 */
static bool find_caller_past_pushes(const Walk *walk, size_t frame_size, FrameRegs *caller) {
    size_t most = vm.quirks.pushes_all_registers_for_math ? WORDS_FOR_ALL_REGISTERS : MOST_PUSHED_WORDS;
    for (size_t words = 0; words <= most; words++) {
        *caller = caller_past(walk->at, frame_size + words * WORD);
        if (is_plausible_caller(walk, *caller)) {
            return true;
        }
    }
    return false;
}

static Step step_interrupted_method(Walk *walk, Address nmethod) {
    Address pc = walk->at.pc;
    size_t frame_size = blob_frame_size(nmethod);
    bool in_prologue = pc < blob_frame_complete(nmethod);
    FrameState state = frame_size ? frame_state(pc, frame_size) : FRAME_STATE_ABSENT;
    if (state == FRAME_STATE_UNKNOWN && in_prologue) {
        state = frame_state_in_prologue(blob_code(nmethod), pc, frame_size);
    }
    /* In a prologue or an epilogue, the nearest PcDesc belongs to other code. */
    ScopeChain scopes =
        state == FRAME_STATE_UNKNOWN ? scopes_at(nmethod, pc, PC_DESC_AT_OR_AFTER) : (ScopeChain){0};
    if (!push_scopes(walk, nmethod, pc, scopes)) {
        return walk_fail(walk, NOTE_BAD_COMPILED_FRAME);
    }
    size_t pushed = state == FRAME_STATE_UNKNOWN ? bytes_pushed(pc) : 0;
    FrameRegs caller = caller_in_state(walk->at, state, frame_size + pushed);
    bool found = is_plausible_caller(walk, caller) || code_find(caller.pc).kind == CODE_STUB;
    if (!found) {
        caller = caller_above_pushes(walk->at, 0); /* leaving by an exception, or for a safepoint */
        found = is_plausible_caller(walk, caller) || find_caller_past_pushes(walk, frame_size, &caller) ||
                guess_caller(walk, &caller);
    }
    return found ? walk_move_to(walk, caller) : walk_fail(walk, NOTE_BAD_COMPILED_FRAME);
}

/* A frame that awaits deoptimization has its return address patched to a handler in the nmethod's stub section.
 * The original is saved in the frame. */
static Address original_return_address(Address nmethod, FrameRegs at) {
    Address stubs = nmethod + load_u32(nmethod + vm.nmethod.stub_offset);
    if (at.pc < stubs) {
        return at.pc;
    }
    Address original = load_word(at.sp + (Address)load_i32(nmethod + vm.nmethod.orig_pc_offset));
    return original > nmethod && original < stubs ? original : 0;
}

/* A call to an interpreted or distant method passes through a stub at the nmethod's end. The frame is then that
 * of a caller, and not a second one. */
static bool is_in_call_of_own(const Walk *walk, Address nmethod) {
    Address stubs = nmethod + load_u32(nmethod + vm.nmethod.stub_offset);
    Address returns_to = walk->at.pc >= stubs ? caller_above_pushes(walk->at, 0).pc : 0;
    return returns_to > nmethod && returns_to < stubs && follows_call(returns_to);
}

Step step_compiled(Walk *walk, Address nmethod) {
    if (walk->context && is_in_call_of_own(walk, nmethod)) {
        walk_move_to(walk, caller_above_pushes(walk->at, 0));
    }
    if (walk->context) {
        return step_interrupted_method(walk, nmethod);
    }
    Address pc = original_return_address(nmethod, walk->at);
    size_t frame_size = blob_frame_size(nmethod);
    uint32_t first = walk->stack->count;
    bool is_cacheable = pc == walk->at.pc && !walk->stack->probes;
    ScopeChain scopes = !pc                ? (ScopeChain){0}
                        : walk->after_stub ? scopes_of_stub_call(nmethod, pc)
                                           : scopes_at(nmethod, pc, PC_DESC_AT_OR_BEFORE);
    if (!frame_size || !push_scopes(walk, nmethod, pc, scopes)) {
        return walk_fail(walk, NOTE_BAD_COMPILED_FRAME);
    }
    if (is_cacheable && !walk->stack->truncated) {
        call_sites_add(pc, nmethod, walk->stack, first);
    }
    /* Only a leaf call is made with words pushed, so only the first Java frame needs the check. */
    FrameRegs caller = caller_past(walk->at, frame_size + (walk->in_java ? 0 : bytes_pushed(walk->at.pc)));
    if (!walk->in_java && !is_plausible_caller(walk, caller) &&
        !find_caller_past_pushes(walk, frame_size, &caller)) {
        caller = caller_past(walk->at, frame_size);
    }
    return walk_move_to(walk, caller);
}
