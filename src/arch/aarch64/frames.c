/* HotSpot's frames on arm64. A call leaves its return address in x30, and a frame stores that with x29 in its
 * top two words. A small frame is allocated first and linked then. A large one, or a stub's, pushes the link
 * first. */
#include "arch/frames.h"

#include "base/min_max.h"

/* HotSpot's registers. The one for the caller's sp, on the way into the interpreter, changed in JDK 20. */
enum { METHOD = 12, OLD_SENDER_SP = 13, SENDER_SP = 19, BYTECODE_POINTER = 22, THREAD = 28 };

enum { LINK_SIZE = FRAME_LINK_WORDS * WORD, LARGEST_ARGUMENTS = 4096 };

/* In instructions. */
enum {
    LONGEST_PROLOGUE = 48,
    LONGEST_EDGE = 8,
    LONGEST_CALL = 6,
    LONGEST_PUSHED_RUN = 64,
    LONGEST_ADAPTER = 128
};

/* The one that is so many instructions after `pc`. */
static A64 instruction_at(Address pc, intptr_t count) {
    return pc % A64_SIZE ? 0 : load_u32(pc + (Address)count * A64_SIZE);
}

static Address register_in(Address context, unsigned number) {
    return frame_slot(context + offsetof(ucontext_t, uc_mcontext.regs), number);
}

FrameRegs context_position(Address context) {
    return (FrameRegs){load_word(context + offsetof(ucontext_t, uc_mcontext.pc)), register_in(context, A64_SP),
                       register_in(context, A64_FP), strip_return_address(register_in(context, A64_LR))};
}

bool is_signal_trampoline(Address pc) {
    const A64 sets_number = 0xd2801168; /* mov x8, #__NR_rt_sigreturn */
    return instruction_at(pc, 0) == sets_number && instruction_at(pc, 1) == A64_SVC;
}

bool follows_call(Address pc) {
    return a64_is_call(instruction_at(pc, -1));
}

/* An address is built by `movz` or `adrp`, and then `movk` and `add`. 0 if that is not within reach. */
static Address address_built_before(Address pc, unsigned number) {
    uint64_t address = 0;
    bool is_known = false;
    for (Address at = pc - LONGEST_CALL * A64_SIZE; at < pc; at += A64_SIZE) {
        A64 instruction = instruction_at(at, 0);
        int64_t constant;
        if (!a64_writes(instruction, number)) {
            is_known &= !a64_branch(instruction).flow;
        } else if ((instruction & 0x9f000000) == 0x90000000) {
            int64_t pages = a64_signed_bits(instruction, 5, 19) * 4 + a64_bits(instruction, 29, 2);
            address = at - at % 4096 + (Address)pages * 4096;
            is_known = true;
        } else if (a64_adds_constant(instruction, &constant) && a64_rn(instruction) == number) {
            address += (Address)constant;
        } else if (!a64_moves_constant(instruction, true, &address)) {
            is_known = a64_moves_constant(instruction, false, &address);
        }
    }
    return is_known ? address : 0;
}

/* A far target is reached through a trampoline at the nmethod's end, which its address follows. */
Address call_target(Address pc) {
    const A64 loads_next_word = 0x58000048, jumps_to_it = 0xd61f0100; /* ldr x8, .+8; br x8 */
    A64 call = instruction_at(pc, -1);
    A64Branch branch = a64_branch(call);
    if (branch.flow != A64_CALL) {
        return branch.flow == A64_INDIRECT_CALL ? address_built_before(pc - A64_SIZE, a64_rn(call)) : 0;
    }
    Address target = pc - A64_SIZE + (Address)branch.distance;
    bool is_trampoline =
        instruction_at(target, 0) == loads_next_word && instruction_at(target, 1) == jumps_to_it;
    return is_trampoline ? load_word(target + 2 * A64_SIZE) : target;
}

Address branch_target(Address pc) {
    A64Branch branch = a64_branch(instruction_at(pc, -1));
    return branch.flow == A64_CONDITIONAL ? pc - A64_SIZE + (Address)branch.distance : 0;
}

/* In a frame that waits in a call, x30 must have been the first of the pushes. */
FrameRegs caller_above_pushes(FrameRegs at, size_t words) {
    Address sp = at.sp + words * WORD;
    Address pc = sp % LINK_SIZE ? 0 : at.lr ? at.lr : words ? return_address_below(sp) : 0;
    return (FrameRegs){.pc = pc, .sp = sp, .fp = at.fp};
}

/* This adapter opens a frame like any stub. */
bool caller_above_saved_registers(FrameRegs at, size_t words, FrameRegs *caller) {
    *caller = caller_by_frame_pointer(at, 0);
    return words == 0;
}

static int64_t sp_change(A64 instruction) {
    int64_t change;
    a64_moves_sp(instruction, &change);
    return change;
}

static bool accesses_link(A64 instruction, bool is_load) {
    A64Access access = a64_access(instruction);
    return access.count == 2 && access.is_general && access.is_load == is_load &&
           access.registers[0] == A64_FP && access.registers[1] == A64_LR && a64_rn(instruction) == A64_SP;
}

/* Whether the frame is the same after it, on the path that falls through. */
static bool keeps_frame(A64 instruction) {
    A64Flow flow = a64_branch(instruction).flow;
    int64_t change;
    return (flow == A64_NO_BRANCH || flow == A64_CONDITIONAL) && !a64_moves_sp(instruction, &change) &&
           !a64_writes(instruction, A64_FP) && !a64_writes(instruction, A64_LR);
}

/* Whether it allocates the rest of a frame whose link has been pushed. A very large size is in a register. */
static bool completes_frame(A64 instruction, size_t frame_size) {
    int64_t change;
    return a64_moves_sp(instruction, &change) && a64_rn(instruction) == A64_SP &&
           (change ? (size_t)-change + LINK_SIZE == frame_size : frame_size > SMALLEST_PAGE);
}

static bool opens_frame(Address pc, size_t frame_size) {
    if (instruction_at(pc, 0) != A64_PUSH_LINK) {
        return frame_size && (size_t)-sp_change(instruction_at(pc, 0)) == frame_size &&
               accesses_link(instruction_at(pc, 1), false);
    }
    bool completes = frame_size <= LINK_SIZE;
    for (int i = 1; !completes && i <= 3; i++) {
        completes = completes_frame(instruction_at(pc, i), frame_size);
    }
    return completes;
}

static bool closes_frame(Address pc, size_t frame_size) {
    return instruction_at(pc, 0) == A64_POP_LINK ||
           (frame_size && (size_t)sp_change(instruction_at(pc, 0)) == frame_size &&
            accesses_link(instruction_at(pc, -1), true));
}

/* An exception leaves by a jump, whose address can take some instructions to build. */
static bool follows_closing(Address pc, size_t frame_size) {
    Address at = pc - A64_SIZE;
    while (at > pc - LONGEST_CALL * A64_SIZE && keeps_frame(instruction_at(at, 0))) {
        at -= A64_SIZE;
    }
    return closes_frame(at, frame_size);
}

/* A poll before a return has a slow path, which puts the poll's address into the thread and jumps to a stub. */
static bool is_return_polls_slow_path(Address pc) {
    const A64 takes_earlier_address = 0x10800008; /* adr x8 */
    for (int start = -2; start <= 0; start++) {
        A64 store = instruction_at(pc, start + 1);
        if ((instruction_at(pc, start) & 0x9f80001f) == takes_earlier_address && a64_access(store).count &&
            a64_rn(store) == THREAD && a64_branch(instruction_at(pc, start + 2)).flow == A64_JUMP) {
            return true;
        }
    }
    return false;
}

FrameState frame_state(Address pc, size_t frame_size) {
    Address previous = pc - A64_SIZE, next = pc;
    while (next < pc + LONGEST_EDGE * A64_SIZE && keeps_frame(instruction_at(next, 0))) {
        next += A64_SIZE;
    }
    if (instruction_at(next, 0) == A64_RET || opens_frame(next, frame_size) ||
        follows_closing(pc, frame_size) || is_return_polls_slow_path(pc)) {
        return FRAME_STATE_ABSENT;
    }
    if (opens_frame(previous, frame_size)) {
        return instruction_at(previous, 0) == A64_PUSH_LINK ? FRAME_STATE_FP_PUSHED : FRAME_STATE_FP_UNSAVED;
    }
    bool is_completing = completes_frame(instruction_at(pc, 0), frame_size) &&
                         (instruction_at(pc, -2) == A64_PUSH_LINK || instruction_at(pc, -3) == A64_PUSH_LINK);
    return instruction_at(pc, 0) == A64_POP_LINK || is_completing ? FRAME_STATE_FP_PUSHED : FRAME_STATE_UNKNOWN;
}

FrameState frame_state_in_prologue(Address code, Address pc, size_t frame_size) {
    FrameState state = FRAME_STATE_ABSENT;
    for (Address at = MAX(code, pc - LONGEST_PROLOGUE * A64_SIZE); at < pc; at += A64_SIZE) {
        A64 instruction = instruction_at(at, 0);
        if (instruction == A64_PUSH_LINK && state == FRAME_STATE_ABSENT) {
            state = FRAME_STATE_FP_PUSHED;
        } else if (accesses_link(instruction, false) || completes_frame(instruction, frame_size)) {
            state = FRAME_STATE_COMPLETE;
        }
    }
    return state;
}

FrameRegs caller_in_state(FrameRegs at, FrameState state, size_t frame_size) {
    switch (state) {
    case FRAME_STATE_ABSENT: return caller_above_pushes(at, 0);
    case FRAME_STATE_FP_PUSHED: return caller_past(at, LINK_SIZE);
    case FRAME_STATE_FP_UNSAVED: return caller_above_pushes(at, frame_size / WORD);
    default: return caller_past(at, frame_size);
    }
}

/* What was pushed is popped again before the code jumps or removes its frame. */
size_t bytes_pushed(Address pc) {
    int64_t popped = 0, most = 0;
    for (int i = 0; i < LONGEST_PUSHED_RUN; i++) {
        A64 instruction = instruction_at(pc, i);
        A64Flow flow = a64_branch(instruction).flow;
        int64_t change = 0;
        if ((flow != A64_NO_BRANCH && flow != A64_CONDITIONAL && !a64_is_call(instruction)) ||
            accesses_link(instruction, true) || accesses_link(instruction_at(pc, i - 1), true) ||
            (a64_moves_sp(instruction, &change) && !change) ||
            (change && instruction_at(pc, i + 1) == A64_POP_LINK)) {
            break;
        }
        popped += change;
        most = MAX(most, popped);
    }
    return (size_t)most;
}

/* The register that a c2i adapter has copied sp to by now; sp itself if it has not. */
static unsigned adapters_sender_register(Address pc) {
    for (int i = -1; i > -LONGEST_ADAPTER && !a64_branch(instruction_at(pc, i)).flow; i--) {
        A64 instruction = instruction_at(pc, i);
        int64_t constant;
        if (a64_adds_constant(instruction, &constant) && !constant && a64_rn(instruction) == A64_SP &&
            (a64_rd(instruction) == SENDER_SP || a64_rd(instruction) == OLD_SENDER_SP)) {
            return a64_rd(instruction);
        }
    }
    return A64_SP;
}

size_t adapter_callers(FrameRegs at, Address context, FrameRegs candidates[MOST_ADAPTER_CALLERS]) {
    const unsigned registers[] = {adapters_sender_register(at.pc), SENDER_SP, OLD_SENDER_SP};
    size_t count = 0;
    for (size_t i = 0; i < sizeof registers / sizeof *registers; i++) {
        Address sp = registers[i] == A64_SP ? at.sp + bytes_pushed(at.pc) : register_in(context, registers[i]);
        if (sp - at.sp < LARGEST_ARGUMENTS) {
            candidates[count++] = (FrameRegs){.pc = at.lr, .sp = sp, .fp = at.fp};
        }
    }
    return count;
}

/* A stub that thaws frames begins `ldr x8, [thread, #offset]; mov sp, x8`. */
size_t cont_entry_offset_in_stubs(Address code, Address end) {
    const A64 moves_to_sp = 0x9100011f;
    for (Address at = code; at + A64_SIZE < end; at += A64_SIZE) {
        A64 instruction = instruction_at(at, 0);
        A64Access access = a64_access(instruction);
        if (access.count == 1 && access.is_load && a64_rn(instruction) == THREAD &&
            instruction_at(at, 1) == moves_to_sp) {
            return (size_t)access.offset;
        }
    }
    return 0;
}

/* A return pops the link, and then sets sp from a register. Finds the caller from the pop onwards. */
static bool leaving_caller(FrameRegs at, Address context, FrameRegs *caller) {
    int pop = 0;
    while (instruction_at(at.pc, pop) != A64_POP_LINK) {
        if (--pop < -LONGEST_EDGE || a64_branch(instruction_at(at.pc, pop)).flow) {
            return false;
        }
    }
    *caller = pop ? caller_above_pushes(at, 0) : caller_past(at, LINK_SIZE);
    unsigned copy = A64_SP, original = A64_SP;
    for (int i = pop ? 0 : 1; i < LONGEST_EDGE && !a64_branch(instruction_at(at.pc, i)).flow; i++) {
        A64 instruction = instruction_at(at.pc, i);
        int64_t change;
        unsigned from;
        if (a64_moves_sp(instruction, &change) && !change) {
            from = a64_rn(instruction) == copy ? original : a64_rn(instruction);
            caller->sp = register_in(context, from) / LINK_SIZE * LINK_SIZE;
            break;
        }
        if (a64_copies_register(instruction, &from)) {
            copy = a64_rd(instruction);
            original = from;
        }
    }
    return true;
}

/* Where a method entry points x29 to its new frame, and where it then stores the caller's sp. */
typedef struct {
    Address linking, storing;
    unsigned sender_register;
} FrameOpening;

static FrameOpening find_opening(const MethodEntry *entry) {
    FrameOpening opening = {0};
    for (Address at = entry->start; at < entry->end; at += A64_SIZE) {
        A64 instruction = instruction_at(at, 0);
        A64Access access = a64_access(instruction);
        int64_t constant;
        if (a64_adds_constant(instruction, &constant) && constant && a64_rd(instruction) == A64_FP) {
            opening.linking = at;
        } else if (opening.linking && access.count == 2 && !access.is_load &&
                   (access.registers[1] == SENDER_SP || access.registers[1] == OLD_SENDER_SP)) {
            return (FrameOpening){opening.linking, at, access.registers[1]};
        }
    }
    return (FrameOpening){0};
}

InterpreterState interpreter_state(FrameRegs at, Address context, const MethodEntry *entry) {
    InterpreterState state = {.phase = INTERPRETER_LEAVING};
    if (leaving_caller(at, context, &state.caller)) {
        return state;
    }
    FrameOpening opening = entry ? find_opening(entry) : (FrameOpening){0};
    if (entry && !opening.storing) { /* an intrinsic that builds no frame */
        return (InterpreterState){.phase = INTERPRETER_ENTERING, .method = register_in(context, METHOD)};
    }
    if (at.pc <= opening.storing) {
        FrameRegs caller =
            at.pc <= opening.linking ? (FrameRegs){.pc = at.lr, .fp = at.fp} : interpreted_caller(at);
        caller.sp = register_in(context, opening.sender_register);
        return (InterpreterState){INTERPRETER_BUILDING_FRAME, register_in(context, METHOD), 0, caller};
    }
    return (InterpreterState){INTERPRETER_RUNNING, interpreted_method(at.fp),
                              register_in(context, BYTECODE_POINTER), interpreted_caller(at)};
}
