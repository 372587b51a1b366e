#include "arch/detours.h"

DetourCallback detour_callback;

/* Each entry is a landing pad for an indirect call, which makes its number the third argument. The third push
 * aligns the stack. */
_Static_assert(DETOUR_COUNT == 32 && DETOUR_SIZE == 16, "the assembly has these numbers");
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl jplumb_detours\n"
        ".hidden jplumb_detours\n"
        ".type jplumb_detours, @function\n"
        "jplumb_detours:\n"
        ".cfi_startproc\n"
        ".set .Lnumber, 0\n"
        ".rept 32\n"
        "endbr64\n"
        "movl $.Lnumber, %edx\n"
        "jmp 1f\n"
        ".balign 16\n"
        ".set .Lnumber, .Lnumber + 1\n"
        ".endr\n"
        "1:\n"
        ".irp register, rdi, rsi, rdx\n"
        "pushq %\\register\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "call *detour_callback(%rip)\n"
        ".irp register, rdx, rsi, rdi\n"
        "popq %\\register\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "jmp *%rax\n"
        ".cfi_endproc\n"
        ".size jplumb_detours, . - jplumb_detours\n"
        ".popsection");
