/* Preloaded, it adds to the time of day the nanoseconds in the file "clock-step", a signed word that may change
 * at any time. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

static const volatile int64_t *step;

__attribute__((constructor)) static void map_step(void) {
    int fd = open("clock-step", O_RDONLY);
    step = mmap(NULL, sizeof *step, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && step) {
        int64_t now = time->tv_sec * SECOND + time->tv_nsec + *step;
        *time = (struct timespec){now / SECOND, now % SECOND};
    }
    return result;
}

int gettimeofday(struct timeval *time, void *zone) {
    struct timespec now;
    (void)zone;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}
