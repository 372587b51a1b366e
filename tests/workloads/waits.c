/* The native half of Waits.java. None of these calls is restarted by SA_RESTART. */
#include <errno.h>
#include <jni.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static void ignore(int number) {
    (void)number;
}

/* Returns whether the signal that came while it slept has ended the wait. */
static bool wait_for_alarm(void) {
    static timer_t timer;
    static bool has_timer;
    if (!has_timer) {
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
        event.sigev_notify_thread_id = gettid();
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
        has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    }
    sigset_t alarm, open;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, &open);
    sigdelset(&open, SIGALRM);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL);
    return ppoll(NULL, 0, &(struct timespec){.tv_sec = 5}, &open) < 0;
}

static long wait_briefly(const char *call) {
    static int epoll, pair[2];
    if (!epoll) {
        epoll = epoll_create1(0);
        socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
        setsockopt(*pair, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 1}, sizeof(struct timeval));
    }
    return strcmp(call, "poll") == 0     ? poll(NULL, 0, 1)
           : strcmp(call, "epoll") == 0  ? epoll_wait(epoll, &(struct epoll_event){0}, 1, 1)
           : strcmp(call, "select") == 0 ? select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100})
           : strcmp(call, "sleep") == 0  ? nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL)
                                         : recv(*pair, &(char){0}, 1, 0);
}

JNIEXPORT jboolean JNICALL Java_Waits_isCutShort(JNIEnv *env, jclass class, jstring name) {
    (void)class;
    char call[16] = "";
    (*env)->GetStringUTFRegion(env, name, 0, (*env)->GetStringLength(env, name), call);
    return strcmp(call, "alarm") == 0 ? wait_for_alarm() : wait_briefly(call) < 0 && errno == EINTR;
}
