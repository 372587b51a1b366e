/* The part of a perf clock that runs in the signal handler. */
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "os/perf.h"

void perf_set_period(const PerfClock *clock, uint64_t period) {
    ioctl(clock->fd, PERF_EVENT_IOC_PERIOD, &period);
}

static uint64_t word_at(const PerfClock *clock, uint64_t position) {
    const struct perf_event_mmap_page *buffer = clock->buffer;
    const uint64_t *words = (const uint64_t *)buffer + buffer->data_offset / sizeof *words;
    return words[(position & (buffer->data_size - 1)) / sizeof *words];
}

size_t perf_peek(const PerfClock *clock, KernelStack *stacks, size_t most, uint64_t *end) {
    if (!clock->buffer) {
        return 0;
    }
    size_t count = 0;
    *end = __atomic_load_n(&clock->buffer->data_head,
                           __ATOMIC_ACQUIRE); /* pairs with the kernel's store of data_head */
    for (uint64_t at = clock->buffer->data_tail; at < *end && count < most;) {
        union {
            uint64_t word;
            struct perf_event_header header;
        } record = {word_at(clock, at)};
        if (record.header.size == 0) {
            break;
        }
        if (record.header.type == PERF_RECORD_SAMPLE) {
            /* A count, then the marker PERF_CONTEXT_KERNEL if any frames follow. */
            uint64_t entries = word_at(clock, at + 8);
            stacks[count++] = (KernelStack){clock, at + 24, entries ? (uint32_t)entries - 1 : 0};
        }
        at += record.header.size;
    }
    return count;
}

uint64_t perf_frame(const KernelStack *stack, uint32_t index) {
    return word_at(stack->clock, stack->position + 8 * (uint64_t)index);
}

void perf_release(const PerfClock *clock, uint64_t end) {
    if (clock->buffer) {
        __atomic_store_n(&clock->buffer->data_tail, end,
                         __ATOMIC_RELEASE); /* pairs with the kernel's load of data_tail */
    }
}

uint64_t perf_pause(const PerfClock *clock) {
    uint64_t count = 0;
    bare_system_call(SYS_ioctl, clock->fd, PERF_EVENT_IOC_DISABLE, 0, 0);
    bare_system_call(SYS_read, clock->fd, (long)&count, sizeof count, 0);
    return count;
}

void perf_resume(const PerfClock *clock) {
    bare_system_call(SYS_ioctl, clock->fd, PERF_EVENT_IOC_ENABLE, 0, 0);
}
