/* A perf event that signals one thread after each period. The period is of the thread's running time, which
 * unlike a timer's can end between scheduler ticks, or of any other counter. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int fd;
    struct perf_event_mmap_page *buffer; /* of kernel stacks; NULL without them */
} PerfClock;

typedef struct {
    uint32_t type;
    uint64_t config; /* for a breakpoint, its address */
} PerfEvent;

#define TASK_CLOCK ((PerfEvent){PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK})

typedef struct {
    pid_t tid;
    int signal;
    uint64_t period;
    bool user_only;
    PerfEvent event;
} PerfRequest;

/* Opens the clock, stopped. On failure errno says why. */
bool perf_open(PerfClock *clock, PerfRequest request);

/* Maps the buffer in which the kernel leaves its own stacks. Locked memory is scarce, so this may fail. */
bool perf_map_buffer(PerfClock *clock);
size_t perf_buffer_size(void);

void perf_enable(const PerfClock *clock);
void perf_disable(const PerfClock *clock);
void perf_close(PerfClock *clock);

/* The rest is for the signal handler of the clock's thread. */

void perf_set_period(const PerfClock *clock, uint64_t period);

/* These two call no function of the C library, since the event may be a breakpoint on it. perf_pause returns
 * the event's count. */
uint64_t perf_pause(const PerfClock *clock);
void perf_resume(const PerfClock *clock);

/* One sample's kernel stack, leaf first; empty if the thread was in user mode. */
typedef struct {
    const PerfClock *clock;
    uint64_t position;
    uint32_t depth;
} KernelStack;

/* Finds the first `most` samples in the buffer and returns their number. `end` is for perf_release. */
size_t perf_peek(const PerfClock *clock, KernelStack *stacks, size_t most, uint64_t *end);
uint64_t perf_frame(const KernelStack *stack, uint32_t index);
void perf_release(const PerfClock *clock, uint64_t end);
