#pragma once

/* Spins for a moment, during which an unwinder that believes the function's table reads from `frame`. */
__attribute__((always_inline)) static inline void spin_with_frame_at(const void *frame) {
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
}
