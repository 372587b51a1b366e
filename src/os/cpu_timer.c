/* These make the system calls directly, because older C libraries keep the wrappers in librt, which the agent
 * must not need. */
#include "os/cpu_timer.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/sandbox.h"

bool cpu_timer_create(CpuTimer *timer, pid_t tid, int signal, uint64_t cookie) {
    /* The kernel's struct sigevent. C libraries disagree about the name of the last field. */
    struct {
        uint64_t value;
        int signal, notify, tid, padding[11];
    } event = {cookie, signal, tid ? SIGEV_THREAD_ID : SIGEV_SIGNAL, tid, {0}};
    return sandbox_allows(SANDBOX_TIMER_CREATE) &&
           syscall(SYS_timer_create, tid ? clock_of_thread(tid) : CLOCK_PROCESS_CPUTIME_ID, &event,
                   &timer->id) == 0;
}

void cpu_timer_set(CpuTimer timer, uint64_t first, uint64_t period) {
    struct itimerspec setting = {.it_value = clock_timespec(first), .it_interval = clock_timespec(period)};
    syscall(SYS_timer_settime, timer.id, 0, &setting, NULL);
}

void cpu_timer_delete(CpuTimer timer) {
    if (sandbox_allows(SANDBOX_TIMER_DELETE)) {
        syscall(SYS_timer_delete, timer.id);
    }
}
