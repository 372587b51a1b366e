/* HotSpot's frames on x86-64. Instructions are matched as byte patterns, always from an instruction's start. */

#include "arch/frames.h"
#include "base/error.h"
#include "base/min_max.h"
#include "os/guard.h"

enum { ANY = -1, END = -2 };
typedef const int16_t BytePattern[];

static BytePattern push_rbp = {0x55, END}, pop_rbp = {0x5d, END}, ret = {0xc3, END};
static BytePattern mov_rbp_rsp = {0x48, 0x8b, 0xec, END}, mov_rbp_rsp_other = {0x48, 0x89, 0xe5, END};
static BytePattern probe_stack = {0x89, 0x84, 0x24, ANY, ANY, 0xff, 0xff, END};
static BytePattern sub_rsp_8 = {0x48, 0x83, 0xec, ANY, END},
                   sub_rsp_32 = {0x48, 0x81, 0xec, ANY, ANY, ANY, ANY, END};
static BytePattern save_rbp_8 = {0x48, 0x89, 0x6c, 0x24, ANY, END};
static BytePattern save_rbp_32 = {0x48, 0x89, 0xac, 0x24, ANY, ANY, ANY, ANY, END};

/* What may stand between the removal of a frame and the return: safepoint polls, and a check for exceptions. */
static const int16_t *const before_return[] = {
    (BytePattern){0x85, 0x05, ANY, ANY, ANY, ANY, END},                     /* test [rip+n], eax */
    (BytePattern){0x49, 0xba, ANY, ANY, ANY, ANY, ANY, ANY, ANY, ANY, END}, /* mov r10, n */
    (BytePattern){0x4d, 0x8b, 0x97, ANY, ANY, ANY, ANY, END},               /* mov r10, [r15+n] */
    (BytePattern){0x41, 0x85, 0x02, END},                                   /* test [r10], eax */
    (BytePattern){0x49, 0x3b, 0xa7, ANY, ANY, ANY, ANY, END},               /* cmp rsp, [r15+n] */
    (BytePattern){0x49, 0x3b, 0x67, ANY, END},                              /* the same, with a short n */
    (BytePattern){0x0f, 0x87, ANY, ANY, ANY, ANY, END},                     /* ja */
    (BytePattern){0x49, 0x83, 0x7f, 0x08, 0x00, END},                       /* cmp [r15+8], 0 */
    (BytePattern){0x49, 0x81, 0x7f, 0x08, 0x00, 0x00, 0x00, 0x00, END},     /* the same, with a long 0 */
    (BytePattern){0x0f, 0x85, 0x01, 0x00, 0x00, 0x00, END},                 /* jne over the return */
};

enum { WORDS_TO_METHOD = 3, FIXED_FRAME_WORDS = 8, LONGEST_PROLOGUE = 160, LARGEST_ARGUMENTS = 4096 };

/* The length of the match, or 0. */
static size_t match(Address at, const int16_t *pattern) {
    size_t length = 0;
    for (; pattern[length] != END; length++) {
        if (pattern[length] != ANY && load_u8(at + length) != pattern[length]) {
            return 0;
        }
    }
    return length;
}

static Address register_in(Address context, int name) {
    return frame_slot(context + offsetof(ucontext_t, uc_mcontext.gregs), name);
}

/* By its number in an instruction's encoding. */
static Address register_numbered(Address context, unsigned number) {
    static const int names[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return register_in(context, names[number % 16]);
}

FrameRegs context_position(Address context) {
    return (FrameRegs){register_in(context, REG_RIP), register_in(context, REG_RSP),
                       register_in(context, REG_RBP)};
}

bool is_signal_trampoline(Address pc) {
    static BytePattern sigreturn = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05, END};
    return match(pc, sigreturn);
}

bool follows_call(Address pc) {
    enum { CALL = 0xe8, GROUP_5 = 0xff, INDIRECT_CALL = 2 };
    static const uint8_t indirect_lengths[] = {2, 3, 4, 6, 7};
    bool found = load_u8(pc - 5) == CALL;
    for (size_t i = 0; !found && i < sizeof indirect_lengths; i++) {
        Address start = pc - indirect_lengths[i];
        found = load_u8(start) == GROUP_5 && (load_u8(start + 1) >> 3 & 7) == INDIRECT_CALL;
    }
    return found;
}

/* Whether five bytes lie in a `mov reg, address`. The 0xe8 in 0x7f3fe8971e60 reads as the start of a call. */
static bool is_inside_address(Address bytes) {
    for (Address at = bytes - 5; at <= bytes - 2; at++) {
        if ((load_u8(at) & 0xfe) == 0x48 && (load_u8(at + 1) & 0xf8) == 0xb8 && load_word(at + 2) >> 48 == 0) {
            return true;
        }
    }
    return false;
}

Address call_target(Address pc) {
    static BytePattern near = {0xe8, ANY, ANY, ANY, ANY, END};
    static BytePattern through_r10 = {0x49, 0xba, ANY, ANY,  ANY,  ANY,  ANY,
                                      ANY,  ANY,  ANY, 0x41, 0xff, 0xd2, END};
    if (match(pc - 13, through_r10)) {
        return load_word(pc - 11);
    }
    return match(pc - 5, near) && !is_inside_address(pc - 5) ? pc + (Address)load_i32(pc - 4) : 0;
}

Address branch_target(Address pc) {
    return load_u8(pc - 6) == 0x0f && load_u8(pc - 5) >> 4 == 8 ? pc + (Address)load_i32(pc - 4) : 0;
}

FrameRegs caller_above_pushes(FrameRegs at, size_t words) {
    Address sp = at.sp + (words + 1) * WORD;
    return (FrameRegs){frame_slot(sp, -1), sp, at.fp};
}

/* How much the instruction subtracts from rsp; 0 if it is no such subtraction. */
static size_t stack_growth(Address pc) {
    return match(pc, sub_rsp_8) ? load_u8(pc + 3) : match(pc, sub_rsp_32) ? load_u32(pc + 3) : 0;
}

static bool leads_to_return(Address pc) {
    for (int instructions = 0; instructions < 3 && !match(pc, ret); instructions++) {
        size_t length = 0;
        for (size_t i = 0; !length && i < COUNT_OF(before_return); i++) {
            length = match(pc, before_return[i]);
        }
        if (!length) {
            return false;
        }
        pc += length;
    }
    return match(pc, ret);
}

FrameState frame_state(Address pc, size_t frame_size) {
    size_t growth = stack_growth(pc);
    bool after_push = match(pc - 1, push_rbp) || match(pc - 3, mov_rbp_rsp);
    if (match(pc, push_rbp) || match(pc, probe_stack) || leads_to_return(pc) ||
        (growth && growth + WORD == frame_size)) {
        return FRAME_STATE_ABSENT;
    }
    if (match(pc, pop_rbp) || match(pc, mov_rbp_rsp) || match(pc, mov_rbp_rsp_other) ||
        (growth && growth + 2 * WORD == frame_size && after_push)) {
        return FRAME_STATE_FP_PUSHED;
    }
    size_t saved_at = match(pc, save_rbp_8) ? load_u8(pc + 4) : match(pc, save_rbp_32) ? load_u32(pc + 4) : 0;
    return saved_at && saved_at + 2 * WORD == frame_size ? FRAME_STATE_FP_UNSAVED : FRAME_STATE_UNKNOWN;
}

FrameState frame_state_in_prologue(Address code, Address pc, size_t frame_size) {
    for (Address at = MAX(code, pc - LONGEST_PROLOGUE); at < pc; at++) {
        size_t growth = stack_growth(at);
        if (growth && (growth + WORD == frame_size || growth + 2 * WORD == frame_size)) {
            return FRAME_STATE_COMPLETE;
        }
    }
    return FRAME_STATE_ABSENT;
}

FrameRegs caller_in_state(FrameRegs at, FrameState state, size_t frame_size) {
    switch (state) {
    case FRAME_STATE_ABSENT: return caller_above_pushes(at, 0);
    case FRAME_STATE_FP_PUSHED: return caller_past(at, 2 * WORD);
    case FRAME_STATE_FP_UNSAVED: return caller_above_pushes(at, frame_size / WORD - 1);
    default: return caller_past(at, frame_size);
    }
}

/* Neither can be told without decoding instructions of any length, so the walker searches the stack instead. */
size_t bytes_pushed(Address pc) {
    (void)pc;
    return 0;
}

bool caller_by_return_path(FrameRegs at, FrameRegs *caller) {
    (void)at, (void)caller;
    return false;
}

/* The return address is on top of the stack, or in rax while room is made under it. On the way into the
 * interpreter r13 holds the caller's sp. */
size_t adapter_callers(FrameRegs at, Address context, FrameRegs candidates[MOST_ADAPTER_CALLERS]) {
    Address callers_sp = register_in(context, REG_R13);
    Address in_register = register_in(context, REG_RAX);
    size_t count = 0;
    if (callers_sp - at.sp < LARGEST_ARGUMENTS) {
        candidates[count++] = (FrameRegs){frame_slot(at.sp, 0), callers_sp, at.fp};
        candidates[count++] = (FrameRegs){in_register, callers_sp, at.fp};
    }
    candidates[count++] = caller_above_pushes(at, 0);
    candidates[count++] = (FrameRegs){in_register, at.sp, at.fp};
    return count;
}

/* The adapter saves every register, rsp too, and that copy points to the return address just above. */
bool caller_above_saved_registers(FrameRegs at, size_t words, FrameRegs *caller) {
    enum { FARTHEST_RETURN_ADDRESS = 24 * WORD };
    Address place = at.sp + words * WORD, saved = load_word(place);
    if (saved <= place || saved - place > FARTHEST_RETURN_ADDRESS || saved % WORD != 0) {
        return false;
    }
    *caller = caller_above_pushes((FrameRegs){.sp = saved, .fp = at.fp}, 0);
    return true;
}

size_t cont_entry_offset_in_stubs(Address code, Address end) {
    static BytePattern load_rsp_from_thread = {0x49, 0x8b, 0xa7, ANY, ANY, 0x00, 0x00, END};
    for (Address at = code; at < end; at++) {
        if (match(at, load_rsp_from_thread)) {
            return load_u32(at + 3);
        }
    }
    return 0;
}

/* A return ends `leave; pop A; mov rsp, B; jmp A`. Finds the caller at any of the last three. */
static bool leaving_caller(FrameRegs at, Address context, FrameRegs *caller) {
    enum { REX_B = 0x41, POP = 0x58 };
    static BytePattern leave = {0xc9, END}, mark_jfr_unsafe = {0x41, 0xc6, 0x87, ANY, ANY, ANY, ANY, ANY, END};
    static BytePattern mov_rsp_rbx = {0x48, 0x8b, 0xe3, END}, mov_rsp_r11 = {0x49, 0x8b, 0xe3, END};
    Address pc = at.pc + (match(at.pc - 1, leave) ? match(at.pc, mark_jfr_unsafe) : 0);
    size_t prefix = load_u8(pc) == REX_B;
    bool at_pop = (load_u8(pc + prefix) & ~7) == POP;
    pc += at_pop ? prefix + 1 : 0;
    bool at_move = match(pc, mov_rsp_rbx) || match(pc, mov_rsp_r11);
    Address move = at_move ? pc : pc - 3;
    if (!at_move && (at_pop || !(match(move, mov_rsp_rbx) || match(move, mov_rsp_r11)))) {
        return false;
    }
    /* The register that was popped is named by the instruction just before the move. */
    unsigned popped = (load_u8(move - 1) & 7) + (load_u8(move - 2) == REX_B ? 8 : 0);
    Address callers_sp = register_in(context, match(move, mov_rsp_rbx) ? REG_RBX : REG_R11);
    *caller =
        (FrameRegs){at_pop ? frame_slot(at.sp, 0) : register_numbered(context, popped), callers_sp, at.fp};
    return (load_u8(move - 1) & ~7) == POP;
}

/* Where a method entry does `push rax; push rbp; mov rbp, rsp`; the entry's end if that is not before the
 * pc. */
static Address frame_opening(const MethodEntry *entry, Address pc) {
    static BytePattern opening = {0x50, 0x55, 0x48, 0x8b, 0xec, END};
    for (Address at = entry->start; at < pc; at++) {
        if (match(at, opening)) {
            return at;
        }
    }
    return entry->end;
}

InterpreterState interpreter_state(FrameRegs at, Address context, const MethodEntry *entry) {
    enum { PUSHED_FP = 2, OPENED = 5 };
    InterpreterState state = {.phase = INTERPRETER_LEAVING};
    if (leaving_caller(at, context, &state.caller)) {
        return state;
    }
    Address entered = register_in(context, REG_RBX);
    Address r13 = register_in(context, REG_R13); /* the caller's sp on entry, then the bytecode pointer */
    Address opening = entry ? frame_opening(entry, at.pc) : 0;
    if (entry && at.pc < opening + PUSHED_FP) {
        return (InterpreterState){.phase = INTERPRETER_ENTERING, .method = entered};
    }
    if (entry && (at.pc < opening + OPENED || at.fp == at.sp)) {
        return (InterpreterState){
            INTERPRETER_BUILDING_FRAME, entered, 0, {frame_slot(at.sp, 1), r13, frame_slot(at.sp, 0)}};
    }
    if (entry && at.fp - at.sp < FIXED_FRAME_WORDS * WORD) {
        Address method = at.fp - at.sp < WORDS_TO_METHOD * WORD ? entered : interpreted_method(at.fp);
        return (InterpreterState){INTERPRETER_BUILDING_FRAME, method, 0, interpreted_caller(at)};
    }
    return (InterpreterState){INTERPRETER_RUNNING, interpreted_method(at.fp), r13, interpreted_caller(at)};
}
