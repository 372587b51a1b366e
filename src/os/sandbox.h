/* Whether a system call is safe under the process's seccomp filters.
 *
 * A filter can answer a call by killing the process, as systemd's do, and a process can't read its own filters.
 * So under a filter, each call that a JVM would not make by itself is tried first in a short-lived child. */
#pragma once

#include <stdbool.h>

typedef enum {
    SANDBOX_PERF,
    SANDBOX_TIMER_CREATE,
    SANDBOX_TIMER_SET,
    SANDBOX_TIMER_DELETE,
    SANDBOX_READ_MEMORY,
    SANDBOX_SCHEDULING,
    SANDBOX_PPOLL,
    SANDBOX_PSELECT,
    SANDBOX_MINCORE,
    SANDBOX_CALL_COUNT
} SandboxCall;

/* Whether the calling thread survives the call. Ask before each call, since filters can be added at any time. A
 * call that is allowed can still fail. If it is not allowed, errno is EPERM. */
bool sandbox_allows(SandboxCall call);

/* Whether the calling thread has no filter. Safe in a signal handler. */
bool sandbox_is_absent(void);
