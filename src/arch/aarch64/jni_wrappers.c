/* A result is in x0 or in d0, and no C type is returned in both. So the wrappers are in assembly. */
#include "arch/jni_wrappers.h"

#include <stdatomic.h>

enum { ENTRY_SIZE = 12 };

/* Global, because a wrapper gets only the native method's arguments. */
static const JniHooks *hooks_of[JNI_WRAPPER_COUNT];

typedef struct {
    void *function;
    uint64_t from_before;
} CallPlan; /* returned in x0 and x1 */

__attribute__((used)) static CallPlan before_call(size_t number) {
    atomic_thread_fence(memory_order_acquire); /* the jump here does not order loads */
    const JniHooks *hooks = hooks_of[number];
    return (CallPlan){hooks->function, hooks->before(hooks)};
}

__attribute__((used)) static void after_call(size_t number, uint64_t from_before) {
    if (from_before) {
        hooks_of[number]->after(hooks_of[number], from_before);
    }
}

/* Each entry is a landing pad for an indirect call, which puts its number into x9. From sp upwards, the frame
 * has a copy of the arguments on the stack, the argument registers at 96, the number and `from_before` at 224,
 * and the link at 240. */
_Static_assert(JNI_WRAPPER_COUNT == 256 && JNI_STACK_ARGUMENTS * sizeof(long) == 96,
               "the assembly has these numbers");
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".type jplumb_trace, %function\n"
        "jplumb_trace:\n"
        ".cfi_startproc\n"
        ".set .Lnumber, 0\n"
        ".rept 256\n"
        "hint #34\n"
        "mov x9, #.Lnumber\n"
        "b 1f\n"
        ".set .Lnumber, .Lnumber + 1\n"
        ".endr\n"
        "1: sub sp, sp, #256\n"
        ".cfi_def_cfa_offset 256\n"
        "stp x29, x30, [sp, #240]\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "add x29, sp, #240\n"
        ".irp offset, 0, 16, 32, 48, 64, 80\n"
        "ldp x10, x11, [sp, #256 + \\offset]\n"
        "stp x10, x11, [sp, #\\offset]\n"
        ".endr\n"
        ".macro each_argument operation\n"
        "\\operation x0, x1, [sp, #96]\n"
        "\\operation x2, x3, [sp, #112]\n"
        "\\operation x4, x5, [sp, #128]\n"
        "\\operation x6, x7, [sp, #144]\n"
        "\\operation d0, d1, [sp, #160]\n"
        "\\operation d2, d3, [sp, #176]\n"
        "\\operation d4, d5, [sp, #192]\n"
        "\\operation d6, d7, [sp, #208]\n"
        ".endm\n"
        "each_argument stp\n"
        "str x9, [sp, #224]\n"
        "mov x0, x9\n"
        "bl before_call\n"
        "mov x9, x0\n"
        "str x1, [sp, #232]\n"
        "each_argument ldp\n"
        "blr x9\n"
        "str x0, [sp, #96]\n"
        "str d0, [sp, #160]\n"
        "ldp x0, x1, [sp, #224]\n"
        "bl after_call\n"
        "ldr x0, [sp, #96]\n"
        "ldr d0, [sp, #160]\n"
        "ldp x29, x30, [sp, #240]\n"
        "add sp, sp, #256\n"
        ".cfi_def_cfa_offset 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size jplumb_trace, . - jplumb_trace\n"
        ".popsection");

extern char jplumb_trace[] __attribute__((visibility("hidden")));

void jni_wrapper_set_hooks(size_t number, const JniHooks *hooks) {
    hooks_of[number] = hooks;
}

void *jni_wrapper_address(size_t number) {
    return jplumb_trace + number * ENTRY_SIZE;
}
