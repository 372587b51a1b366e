/* For LD_PRELOAD. A thread that makes a perf event or a CPU timer for itself waits a while for another to do
 * the same, and says so if one does. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6, MOST_MILLISECONDS = 300 };

static atomic_int inside, have_met;

static void wait_for_another(void) {
    if (inside++ > 0 && !have_met++) {
        fputs("two threads make their clocks at once\n", stderr);
    }
    for (int left = MOST_MILLISECONDS; left > 0 && !have_met; left--) {
        usleep(1000);
    }
    inside--;
}

long syscall(long number, ...) {
    static long (*_Atomic real)(long, ...);
    long a[ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++) {
        a[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    if (!real) {
        real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    }
    int tid = number == SYS_perf_event_open ? (int)a[1] : number == SYS_timer_create ? ~((int)a[0] >> 3) : 0;
    if (tid && tid == real(SYS_gettid)) {
        wait_for_another();
    }
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
