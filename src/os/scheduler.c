#include "os/scheduler.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/quantity.h"
#include "os/file.h"
#include "os/proc.h"
#include "os/sandbox.h"
#include "os/thread.h"

#define SHORTEST_SLICE (100 * MICROSECOND)
#define SWITCH_TIME (50 * MICROSECOND)

void scheduler_wake_promptly(void) {
    prctl(PR_SET_TIMERSLACK, 1); /* or it would wake together with the application's timers */
    /* The kernel's struct sched_attr. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
                    .slice = SHORTEST_SLICE};
    if (sched_getscheduler(0) == SCHED_OTHER && sandbox_allows(SANDBOX_SCHEDULING)) {
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

uint64_t scheduler_count_preemptions(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_nivcsw;
}

/* The file has milliseconds with six decimals. */
static int64_t nanoseconds_in(const char *text, const char *name) {
    const char *line = strstr(text, name), *colon = line ? strchr(line, ':') : NULL;
    char *point = NULL;
    int64_t whole = colon ? strtoll(colon + 1, &point, 10) : 0;
    return point && *point == '.' ? whole * (int64_t)MILLISECOND + strtoll(point + 1, NULL, 10) : 0;
}

/* `exec_start` is the time on its CPU's clock at which a thread last ran. */
bool scheduler_has_displaced(pid_t tid, uint64_t woke_at) {
    if (proc_thread_runnable_on(tid) != sched_getcpu()) {
        return false;
    }
    char text[512];
    file_read_text(text, sizeof text, "/proc/self/task/%d/sched", tid);
    int64_t stopped = nanoseconds_in(text, "\nse.exec_start");
    file_read_text(text, sizeof text, "/proc/self/task/%d/sched", thread_id());
    int64_t awake_for = nanoseconds_in(text, "\nse.sum_exec_runtime") - (int64_t)woke_at;
    return stopped &&
           llabs(nanoseconds_in(text, "\nse.exec_start") - awake_for - stopped) < (int64_t)SWITCH_TIME;
}
