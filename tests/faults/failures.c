/* Makes the agent's own calls fail by chance. The linker sends them here, in libjplumb-faulty.so alone. */
#include <errno.h>
#include <sys/mman.h>

#include "faults.h"
#include "os/cpu_timer.h"
#include "os/perf.h"

#define FAIL_BY_CHANCE(fault, error, failure, Result, name, parameters, arguments)                             \
    Result real_##name parameters __asm__("__real_" #name);                                                    \
    Result faulty_##name parameters __asm__("__wrap_" #name);                                                  \
    Result faulty_##name parameters {                                                                          \
        if (fault_strikes(fault)) {                                                                            \
            errno = error;                                                                                     \
            return failure;                                                                                    \
        }                                                                                                      \
        return real_##name arguments;                                                                          \
    }

FAIL_BY_CHANCE(FAULT_ALLOCATION, ENOMEM, NULL, void *, calloc, (size_t count, size_t size), (count, size))
FAIL_BY_CHANCE(FAULT_ALLOCATION, ENOMEM, MAP_FAILED, void *, mmap,
               (void *at, size_t size, int access, int flags, int fd, off_t offset),
               (at, size, access, flags, fd, offset))
FAIL_BY_CHANCE(FAULT_ALLOCATION, ENOMEM, MAP_FAILED, void *, mremap,
               (void *block, size_t size, size_t new_size, int flags), (block, size, new_size, flags))
FAIL_BY_CHANCE(FAULT_TIMER, EAGAIN, false, bool, cpu_timer_create,
               (CpuTimer * timer, pid_t tid, int signal, uint64_t cookie), (timer, tid, signal, cookie))
FAIL_BY_CHANCE(FAULT_TIMER, EMFILE, false, bool, perf_open, (PerfClock * clock, PerfRequest request),
               (clock, request))

ssize_t real_pwrite(int fd, const void *bytes, size_t size, off_t offset) __asm__("__real_pwrite");
ssize_t faulty_pwrite(int fd, const void *bytes, size_t size, off_t offset) __asm__("__wrap_pwrite");

/* A disk can also take a part before it fails. */
ssize_t faulty_pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    if (!fault_strikes(FAULT_WRITE)) {
        return real_pwrite(fd, bytes, size, offset);
    }
    if (size > 4096) {
        real_pwrite(fd, bytes, fault_random() % size, offset);
    }
    errno = fault_random() % 2 ? ENOSPC : EIO;
    return -1;
}
