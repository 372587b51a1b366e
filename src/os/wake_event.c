#include "os/wake_event.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"

void wake_event_signal(WakeEvent *wake) {
    if (!atomic_exchange(&wake->is_signalled, 1)) {
        syscall(SYS_futex, &wake->is_signalled, FUTEX_WAKE_PRIVATE, 1);
    }
}

bool wake_event_wait(WakeEvent *wake, uint64_t deadline) {
    struct timespec limit = clock_timespec(deadline);
    while (!atomic_exchange(&wake->is_signalled, 0)) {
        if (clock_now() >= deadline) {
            return false;
        }
        syscall(SYS_futex, &wake->is_signalled, FUTEX_WAIT_BITSET_PRIVATE, 0, &limit, NULL,
                FUTEX_BITSET_MATCH_ANY);
    }
    return true;
}
