/* Finds the caller of code that has no unwind table, such as a stub, a PLT entry or the vDSO. The frame pointer
 * won't do: a leaf function has none, and a C function's does not say where its frame ends. So this follows one
 * path from the pc to a return, and tracks what happens to sp, x29 and x30 on the way. */
#include "arch/frames.h"

enum { LONGEST_PATH = 1024 };

typedef struct {
    FrameRegs at;     /* sp, fp and lr are 0 while they are unknown */
    Address loop_end; /* the last jump backwards; a branch to beyond it leaves that loop */
    struct {
        Address place, value;
    } stored[2]; /* x29 and x30, if the path itself has stored them */
} ReturnPath;

static Address *tracked(ReturnPath *path, unsigned number) {
    return number == A64_FP ? &path->at.fp : number == A64_LR ? &path->at.lr : NULL;
}

static void follow_stack_access(ReturnPath *path, A64Access access) {
    for (unsigned i = 0; i < access.count; i++) {
        Address *value = tracked(path, access.registers[i]);
        Address place = path->at.sp + (Address)access.offset + i * WORD;
        size_t which = access.registers[i] == A64_LR;
        if (value && access.is_load) {
            *value = path->stored[which].place == place ? path->stored[which].value : load_word(place);
        } else if (value) {
            path->stored[which].place = place;
            path->stored[which].value = *value;
        }
    }
}

/* For an instruction that is no branch. A stub that saves all registers moves sp by amounts that we can't
 * follow, and gets it back from fp, which it restores unchanged meanwhile. */
static void follow_data(ReturnPath *path, A64 instruction) {
    A64Access access = a64_access(instruction);
    Address sp = path->at.sp, fp = path->at.fp;
    int64_t constant, change;
    bool adds = a64_adds_constant(instruction, &constant);
    bool is_on_stack =
        access.count && access.is_general && access.size == WORD && a64_rn(instruction) == A64_SP;
    if (is_on_stack && sp) {
        follow_stack_access(path, access);
    } else if (a64_writes(instruction, A64_LR)) {
        path->at.lr = 0;
    } else if (a64_writes(instruction, A64_FP) && !is_on_stack) {
        path->at.fp = adds && sp && a64_rn(instruction) == A64_SP ? sp + (Address)constant : 0;
    }
    if (a64_moves_sp(instruction, &change)) {
        bool is_from_fp = adds && a64_rn(instruction) == A64_FP && fp;
        path->at.sp = is_from_fp ? fp + (Address)constant : change && sp ? sp + (Address)change : 0;
    }
}

/* A jump to an address that `adr` has just made leads to one of the cases that follow it. Any other indirect
 * jump is a tail call. */
static bool jumps_into_table(Address pc) {
    bool found = false;
    for (Address at = pc - 4 * A64_SIZE; at < pc; at += A64_SIZE) {
        found |= (load_u32(at) & 0x9f000000) == 0x10000000 && a64_rd(load_u32(at)) != A64_LR;
    }
    return found;
}

bool caller_by_return_path(FrameRegs at, FrameRegs *caller) {
    ReturnPath path = {.at = at};
    for (size_t steps = 0; steps < LONGEST_PATH && at.pc % A64_SIZE == 0; steps++) {
        A64 instruction = load_u32(path.at.pc);
        A64Branch branch = a64_branch(instruction);
        Address next = path.at.pc + A64_SIZE, target = path.at.pc + (Address)branch.distance;
        bool is_switch = branch.flow == A64_INDIRECT_JUMP && jumps_into_table(path.at.pc);
        if ((branch.flow == A64_INDIRECT_JUMP && !is_switch) ||
            (branch.flow == A64_RETURN && a64_rn(instruction) >= A64_LR)) {
            *caller = (FrameRegs){.pc = strip_return_address(path.at.lr), .sp = path.at.sp, .fp = path.at.fp};
            return caller->pc && caller->sp >= at.sp;
        }
        if (a64_is_call(instruction)) {
            path.at.lr = 0;
        } else if (branch.flow == A64_JUMP) {
            path.loop_end = branch.distance < 0 ? path.at.pc : path.loop_end;
            next = target;
        } else if (branch.flow == A64_CONDITIONAL) {
            bool leaves_loop = path.at.pc < path.loop_end && target > path.loop_end;
            /* Up to JDK 11, sp is set from fp for the rare caller that has used a method handle. */
            bool skips_rare_case = target == next + A64_SIZE && a64_moves_sp(load_u32(next), &(int64_t){0});
            next = leaves_loop || skips_rare_case ? target : next;
        } else if (branch.flow == A64_NO_BRANCH) {
            follow_data(&path, instruction);
        } else if (!is_switch) {
            return false;
        }
        path.at.pc = next;
    }
    return false;
}
