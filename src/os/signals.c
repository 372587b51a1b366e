#include "os/signals.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/gate.h"

static _Atomic SignalHandler handler;
static Gate gate;
static struct sigaction previous[NSIG];
static bool taken[NSIG];

static void pass_on(int number, siginfo_t *info, void *context) {
    const struct sigaction *action = &previous[number];
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        return;
    }
    if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, info, context);
    } else {
        action->sa_handler(number);
    }
}

static void on_signal(int number, siginfo_t *info, void *context) {
    int interrupted_errno = errno;
    void *sampler = gate_enter(&gate);
    bool claimed = atomic_load(&handler)(sampler, info, context);
    if (sampler) {
        gate_leave(&gate);
    }
    errno = interrupted_errno;
    if (!claimed) {
        pass_on(number, info, context);
    }
}

bool signals_still_ours(int number) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_sigaction == on_signal;
}

/* A signal from perf can outlive an exec, and our handler can't. The first is ignored by default. */
static int choose_signal(int except) {
    static const int candidates[] = {SIGURG, SIGSTKFLT, SIGPWR, SIGVTALRM};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct sigaction current;
        sigaction(candidates[i], NULL, &current);
        if (candidates[i] != except && (current.sa_sigaction == on_signal || current.sa_handler == SIG_DFL)) {
            return candidates[i];
        }
    }
    return candidates[0];
}

static bool can_sample_with(int number) {
    return number == SIGSTKFLT || number == SIGPWR || number == SIGVTALRM || number == SIGPROF ||
           number == SIGUSR1 || number == SIGURG || (number >= SIGRTMIN && number < SIGRTMAX - 2);
}

int signals_take(int wanted, int except, SignalHandler new_handler, Error *error) {
    int number = wanted ? wanted : choose_signal(except);
    if (!can_sample_with(number)) {
        error_set(error, "signal %d belongs to the JVM or the system; try %d, %d or %d", number, SIGURG,
                  SIGSTKFLT, SIGPWR);
        return 0;
    }
    handler = new_handler;
    if (taken[number]) {
        return number; /* whoever has since stood in front passes signals on to us, and a second turn would loop
                        */
    }
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigaction(number, NULL, &previous[number]);
    ours.sa_mask = previous[number].sa_mask;
    sigdelset(&ours.sa_mask, SIGSEGV);
    sigdelset(&ours.sa_mask, SIGBUS);
    if (sigaction(number, &ours, NULL) != 0) {
        error_set(error, "cannot handle signal %d: %m", number);
        return 0;
    }
    taken[number] = true;
    return number;
}

void signals_open_gate(void *sampler) {
    gate_open(&gate, sampler);
}

bool signals_shut_gate(void) {
    return gate_shut(&gate);
}

void signals_send(int number, pid_t tid, uint64_t value) {
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = (void *)value;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, number, &info);
}
