#include "os/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/arch.h"
#include "os/sandbox.h"

bool perf_open(PerfClock *clock, PerfRequest request) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = request.event.type,
        .config = request.event.config,
        .sample_period = request.period,
        .sample_type = PERF_SAMPLE_CALLCHAIN,
        .disabled = 1,
        .exclude_kernel = request.user_only,
        .exclude_callchain_user = 1,
    };
    if (attributes.type == PERF_TYPE_BREAKPOINT) {
        attributes.config = 0;
        attributes.bp_addr = request.event.config;
        attributes.bp_type = HW_BREAKPOINT_X;
        attributes.bp_len = BREAKPOINT_LENGTH;
    }
    int fd = sandbox_allows(SANDBOX_PERF)
                 ? (int)syscall(SYS_perf_event_open, &attributes, request.tid, -1, -1, PERF_FLAG_FD_CLOEXEC)
                 : -1;
    if (fd < 0) {
        return false;
    }
    struct f_owner_ex owner = {F_OWNER_TID, request.tid};
    if (fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, request.signal) != 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return false;
    }
    *clock = (PerfClock){.fd = fd};
    return true;
}

size_t perf_buffer_size(void) {
    return 2 * (size_t)sysconf(_SC_PAGESIZE); /* a header and one page of samples */
}

bool perf_map_buffer(PerfClock *clock) {
    void *buffer = mmap(NULL, perf_buffer_size(), PROT_READ | PROT_WRITE, MAP_SHARED, clock->fd, 0);
    clock->buffer = buffer == MAP_FAILED ? NULL : buffer;
    if (clock->buffer && !clock->buffer->data_size) { /* before Linux 4.1, the header does not say */
        munmap(buffer, perf_buffer_size());
        clock->buffer = NULL;
    }
    return clock->buffer != NULL;
}

void perf_enable(const PerfClock *clock) {
    ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void perf_disable(const PerfClock *clock) {
    ioctl(clock->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_close(PerfClock *clock) {
    perf_disable(clock); /* a forked child may hold the descriptor too */
    if (clock->buffer) {
        munmap(clock->buffer, perf_buffer_size());
    }
    close(clock->fd);
}
