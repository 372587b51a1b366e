#include "os/guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

/* Each field is the distance from itself to an instruction. */
typedef struct {
    int32_t load;
    int32_t resume;
} Guard;

extern const Guard guards_begin[] __asm__("__start_jplumb_guards") __attribute__((visibility("hidden")));
extern const Guard guards_end[] __asm__("__stop_jplumb_guards") __attribute__((visibility("hidden")));

static struct sigaction previous_segv, previous_bus;
static Address lowest_load = UINTPTR_MAX, highest_load;

static Address target_of(const int32_t *field) {
    return (Address)field + (Address)(intptr_t)*field;
}

static bool resume_after_load(ucontext_t *context) {
    Address pc = (Address)CONTEXT_PC(context);
    if (pc < lowest_load || pc > highest_load) {
        return false; /* the JVM faults on purpose all the time, so this is the fast path */
    }
    for (const Guard *guard = guards_begin; guard < guards_end; guard++) {
        if (target_of(&guard->load) == pc) {
            CONTEXT_PC(context) = (greg_t)target_of(&guard->resume);
            return true;
        }
    }
    return false;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    bool from_kernel = info->si_code > 0;
    if (from_kernel && resume_after_load(context)) {
        return;
    }
    const struct sigaction *previous = number == SIGSEGV ? &previous_segv : &previous_bus;
    if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
        sigaction(number, previous, NULL); /* a fault that nobody handles takes its usual course */
        raise(number);
    } else if (previous->sa_flags & SA_SIGINFO) {
        previous->sa_sigaction(number, info, context);
    } else {
        previous->sa_handler(number);
    }
}

static void stand_in_front(int number, struct sigaction *previous) {
    sigaction(number, NULL, previous);
    struct sigaction ours = *previous; /* the JVM's handler relies on its own mask and flags */
    ours.sa_sigaction = on_fault;
    ours.sa_flags |= SA_SIGINFO;
    sigaction(number, &ours, NULL);
}

static void install(void) {
    for (const Guard *guard = guards_begin; guard < guards_end; guard++) {
        lowest_load = MIN(lowest_load, target_of(&guard->load));
        highest_load = MAX(highest_load, target_of(&guard->load));
    }
    stand_in_front(SIGSEGV, &previous_segv);
    stand_in_front(SIGBUS, &previous_bus);
}

void guard_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

void guard_unblock(void) {
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL); /* returning from the handler restores the mask */
}

void guard_copy(void *to, Address from, size_t size) {
    uint8_t *bytes = to;
    size_t done = 0;
    for (; done < size && (from + done) % WORD != 0; done++) {
        bytes[done] = load_u8(from + done);
    }
    for (; done + WORD <= size; done += WORD) { /* aligned, so never half readable */
        Address word = load_word(from + done);
        memcpy(bytes + done, &word, WORD);
    }
    for (; done < size; done++) {
        bytes[done] = load_u8(from + done);
    }
}

void guard_copy_string(char *to, Address from, size_t capacity) {
    size_t length = 0;
    while (from && length + 1 < capacity && (to[length] = (char)load_u8(from + length))) {
        length++;
    }
    to[length] = '\0';
}
