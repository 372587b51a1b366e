/* Our handler for SIGSEGV and SIGBUS. Each guarded load is one instruction, listed in a section of the library.
 * The handler resumes after a listed instruction, and passes on every other fault untouched.
 *
 * It is installed by system call, and so stays in front of the JVM's under libjsig, where other libraries'
 * handlers go behind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Installs it, but only if the present handlers of both signals are in the library that holds the address
 * `host`. `on_recovery` runs in the handler after each load that faulted. */
bool fault_handler_install(uintptr_t host, void (*on_recovery)(void));

/* Whether it is still the first handler of both signals, with the same flags. Safe in a signal handler. */
bool fault_handler_is_in_front(void);
