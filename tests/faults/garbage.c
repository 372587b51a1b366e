/* Hands the walker garbage registers and stacks, and lets the writer name what comes of them.
 * Pure noise would fail the first check, so most words are real ones that are out of place. */
#include "agent/walk/walk.h"
#include "faults.h"
#include "os/guard.h"

enum { STACK_WORDS = 512, WALKS_FOR_EACH_SAMPLE = 20 };

void real_walk(const ucontext_t *context, bool with_native_frames, Stack *stack) __asm__("__real_walk_stack");
void faulty_walk(const ucontext_t *context, bool with_native_frames, Stack *stack) __asm__("__wrap_walk_stack");

static Address spoiled(Address word, const ucontext_t *real, const Address *stack) {
    uint64_t dice = fault_random(), more = dice >> 8;
    Address from_stack = stack[more % STACK_WORDS], nudge = (more >> 16) % 512 - 256;
    switch (dice % 8) {
    case 0: return fault_random() >> more % 64;
    case 1: return word + nudge;
    case 2: return word + nudge * WORD;
    case 3: return (Address)CONTEXT_PC(real) + (more % 0x100000 - 0x80000);
    case 4: return (Address)&stack[more % STACK_WORDS];
    case 5: return (Address)CONTEXT_REGISTERS(real)[more % CONTEXT_REGISTER_COUNT];
    case 6: return from_stack + nudge;
    default: return from_stack;
    }
}

/* A word that points into the real stack is moved to the copy, so that chains of frames stay whole. */
static Address moved(Address word, Address from, const Address *to) {
    return word - from < STACK_WORDS * WORD ? word - from + (Address)to : word;
}

static void walk_garbage(const ucontext_t *real, bool with_native_frames, Stack *stack) {
    Address copy[STACK_WORDS], sp = (Address)CONTEXT_SP(real);
    ucontext_t context = {.uc_mcontext = real->uc_mcontext};
    Register *registers = CONTEXT_REGISTERS(&context);
    guard_copy(copy, sp, sizeof copy);
    for (size_t i = 0; i < STACK_WORDS; i++) {
        copy[i] = moved(copy[i], sp, copy);
    }
    for (size_t left = (size_t)1 << fault_random() % 9; left > 0; left--) {
        Address *word = &copy[fault_random() % (fault_random() % STACK_WORDS + 1)];
        *word = spoiled(*word, real, copy);
    }
    for (size_t i = 0; i < CONTEXT_REGISTER_COUNT; i++) {
        Address word = moved((Address)registers[i], sp, copy);
        registers[i] = (Register)(fault_random() % 3 ? word : spoiled(word, real, copy));
    }
    real_walk(&context, with_native_frames, stack);
}

void faulty_walk(const ucontext_t *context, bool with_native_frames, Stack *stack) {
    Stack empty = *stack;
    bool walked = false;
    guard_refresh();
    for (size_t i = 0; i < WALKS_FOR_EACH_SAMPLE && fault_strikes(FAULT_GARBAGE); i++) {
        *stack = empty;
        walk_garbage(context, with_native_frames, stack);
        walked = true;
    }
    if (!walked) {
        real_walk(context, with_native_frames, stack);
    }
}
