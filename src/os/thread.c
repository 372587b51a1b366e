#include "os/thread.h"

#include <errno.h>
#include <signal.h>

#include "os/clock.h"

/* The demangler takes stack in proportion to a name's length. Pages that are never touched cost nothing. */
enum { STACK_SIZE = 1024 * 1024 };

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument, Error *error) {
    static const int application_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                              SIGALRM, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigset_t mask, callers_mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(application_signals); i++) {
        sigaddset(&mask, application_signals[i]);
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_BLOCK, &mask, &callers_mask);
    int result = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
    pthread_attr_destroy(&attributes);
    if (result != 0) {
        errno = result;
        return fail(error, "cannot start the thread '%s': %m", name);
    }
    pthread_setname_np(*thread, name);
    return true;
}

static struct timespec real_time_of(uint64_t deadline) {
    uint64_t now = clock_now();
    return clock_timespec(clock_read(CLOCK_REALTIME) + (deadline > now ? deadline - now : 0));
}

/* The older C libraries wait only by the time of day, and a step of that ends the wait early. Under a library
 * that fakes the time, every wait may, hence the sleep. */
static bool ended_early(int result, uint64_t deadline) {
    bool is_early = result == ETIMEDOUT && clock_now() < deadline;
    if (is_early) {
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    return is_early;
}

bool thread_join_by(pthread_t thread, uint64_t deadline) {
    int result;
    do {
        struct timespec limit = real_time_of(deadline);
        result = pthread_timedjoin_np(thread, NULL, &limit);
    } while (ended_early(result, deadline));
    return result == 0;
}

bool mutex_lock_by(pthread_mutex_t *mutex, uint64_t deadline) {
    int result;
    do {
        struct timespec limit = real_time_of(deadline);
        result = pthread_mutex_timedlock(mutex, &limit);
    } while (ended_early(result, deadline));
    return result == 0;
}
