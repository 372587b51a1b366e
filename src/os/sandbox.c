#include "os/sandbox.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/libc.h"
#include "base/min_max.h"
#include "os/proc.h"
#include "os/thread.h"

/* `is_allowed_untried` is the answer when no child can be made. It is true for calls that filters rarely kill
 * on. */
static const struct {
    long number;
    bool is_allowed_untried;
} calls[SANDBOX_CALL_COUNT] = {
    [SANDBOX_PERF] = {SYS_perf_event_open, false},
    [SANDBOX_TIMER_CREATE] = {SYS_timer_create, true},
    [SANDBOX_TIMER_SET] = {SYS_timer_settime, true},
    [SANDBOX_TIMER_DELETE] = {SYS_timer_delete, true},
    [SANDBOX_READ_MEMORY] = {SYS_process_vm_readv, false},
    [SANDBOX_SCHEDULING] = {SYS_sched_setattr, false},
    [SANDBOX_PPOLL] = {SYS_ppoll, true},
    [SANDBOX_PSELECT] = {SYS_pselect6, true},
    [SANDBOX_MINCORE] = {SYS_mincore, false},
};

/* Global, because a trial takes a child process, and its result outlives any recording. */
static struct {
    pthread_mutex_t lock;
    struct {
        unsigned long filters; /* how many there were when the call was tried; 0 if it never was */
        bool is_allowed;
    } results[SANDBOX_CALL_COUNT];
} trials = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool sandbox_is_absent(void) {
    long mode = bare_system_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0);
    return mode == 0 || mode == -EINVAL;
}

/* 0 before Linux 5.9, which does not tell. */
static unsigned long count_filters(void) {
    ProcStatus status;
    proc_read_status(&status, "/proc/thread-self/status");
    return strtoul(proc_status_field(status.text, "Seccomp_filters"), NULL, 10);
}

/* As with vfork, the child borrows our memory and stack, so nothing is copied however large the JVM is. It
 * sends no SIGCHLD, and the application's wait() does not see it. The call gets invalid arguments, so it has no
 * effect. */
__attribute__((noinline)) static long call_in_child(long number) {
    long child = bare_system_call(SYS_clone, CLONE_VM | CLONE_VFORK | CLONE_FILES, 0, 0, 0);
    if (child == 0) {
        bare_system_call(number, number == SYS_pselect6 ? -1 : 0, -1, 0, 0);
        bare_system_call(SYS_exit, 0, 0, 0, 0);
    }
    return child;
}

/* A child that the filter kills would dump the JVM's memory as its core, and before Linux 5.16 that also kills
 * every process that shares the memory. So the process is made undumpable for the trial. */
static bool try_call(SandboxCall call) {
    enum { DUMPABLE_BY_USER = 1 };
    sigset_t all, callers_mask;
    int status = 0, dumpable = prctl(PR_GET_DUMPABLE);
    if (dumpable != 0 && (dumpable != DUMPABLE_BY_USER || prctl(PR_SET_DUMPABLE, 0) != 0)) {
        return calls[call].is_allowed_untried;
    }
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers_mask);
    pid_t child = (pid_t)call_in_child(calls[call].number);
    bool ended = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, (int)__WALL)) == child;
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
    prctl(PR_SET_DUMPABLE, dumpable);
    return ended ? WIFEXITED(status) : calls[call].is_allowed_untried;
}

bool sandbox_allows(SandboxCall call) {
    if (sandbox_is_absent()) {
        return true;
    }
    unsigned long filters = count_filters();
    pthread_mutex_lock(&trials.lock);
    filters = filters ? filters : MAX(trials.results[call].filters, 1);
    if (filters != trials.results[call].filters) {
        trials.results[call].filters = filters;
        trials.results[call].is_allowed = try_call(call);
    }
    bool is_allowed = trials.results[call].is_allowed;
    pthread_mutex_unlock(&trials.lock);
    errno = is_allowed ? errno : EPERM;
    return is_allowed;
}
