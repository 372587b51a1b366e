#include "os/wake_event.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"

void bell_ring(Bell *bell) {
    if (!atomic_exchange(&bell->rung, 1)) {
        syscall(SYS_futex, &bell->rung, FUTEX_WAKE_PRIVATE, 1);
    }
}

bool bell_wait(Bell *bell, uint64_t deadline) {
    struct timespec limit = clock_timespec(deadline);
    while (!atomic_exchange(&bell->rung, 0)) {
        if (clock_now() >= deadline) {
            return false;
        }
        syscall(SYS_futex, &bell->rung, FUTEX_WAIT_BITSET_PRIVATE, 0, &limit, NULL, FUTEX_BITSET_MATCH_ANY);
    }
    return true;
}
