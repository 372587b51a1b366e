#pragma once

/* Spins for a moment, during which an unwinder that believes the function's table reads from `frame`. */
__attribute__((always_inline)) static inline void spin_with_frame_at(const void *frame) {
#ifdef __aarch64__
    __asm__ volatile("mov x10, x29\n"
                     "mov x29, %0\n"
                     ".cfi_remember_state\n"
                     ".cfi_def_cfa x29, 16\n"
                     ".cfi_offset x30, -8\n"
                     "mov x9, 0x40000\n"
                     "1: subs x9, x9, 1\n"
                     "b.ne 1b\n"
                     "mov x29, x10\n"
                     ".cfi_restore_state" ::"r"(frame)
                     : "x9", "x10", "cc");
#else
    __asm__ volatile("push %%rbp\n"
                     "mov %0, %%rbp\n"
                     ".cfi_remember_state\n"
                     ".cfi_def_cfa %%rbp, 16\n"
                     "mov $1000000, %%ecx\n"
                     "1: dec %%ecx\n"
                     "jnz 1b\n"
                     "pop %%rbp\n"
                     ".cfi_restore_state" ::"r"(frame)
                     : "rcx", "cc");
#endif
}
