/* The native half of Guest.java. */
#include <alloca.h>
#include <jni.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "wild_frame.h"

static struct sigaction behind;

/* With a frame pointer that makes an unwinder fault. */
__attribute__((noinline)) static void spin(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
        spin_with_frame_at((void *)0x7ff000000000);
    }
}

/* Room for one frame of the kernel's and a little more, above a page that can't be touched. */
static void *spin_with_small_signal_stack(void *unused) {
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
    char *pages = mmap(NULL, 4096 + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 4096, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = pages + 4096, .ss_size = size}, NULL);
    spin();
    return unused;
}

/* Leaves room for one frame of the kernel's, and as little more as an empty handler needs. */
static void *spin_on_full_stack(void *unused) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    clock(); /* binding a symbol takes stack too */
    size_t used = (size_t)((char *)&size - (char *)lowest) - (size_t)sysconf(_SC_MINSIGSTKSZ) - 640;
    *(volatile char *)alloca(used) = 0;
    spin();
    return unused;
}

static void *spin_briefly(void *unused) {
    for (volatile int i = 0; i < 1000000; i++) {
    }
    return unused;
}

static bool run_thread(void *(*run)(void *)) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    return !pthread_create(&thread, &small, run, NULL) && !pthread_join(thread, NULL);
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number) {
    (void)number;
    signals_seen++;
}

static void take_ignored_signals(void) {
    signal(SIGURG, count_signal);
    signal(SIGWINCH, count_signal);
    spin();
}

/* Once sampling has moved, no more of its signals may come. */
static bool keep_signals(void) {
    take_ignored_signals();
    spin();
    sig_atomic_t before = signals_seen;
    spin();
    return signals_seen == before;
}

/* For all threads, while they are being sampled. */
static bool forbid_perf(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
}

static void pass_on(int number, siginfo_t *info, void *context) {
    behind.sa_sigaction(number, info, context);
}

static void stand_in_front_blocking_all(void) {
    struct sigaction ours = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&ours.sa_mask);
    sigaction(SIGURG, &ours, &behind);
}

static void (*volatile plain_behind)(int, void *, void *);

/* As readline does. The other two registers can hold anything. */
static void pass_on_number(int number) {
    static char readable[8192];
    void *const leftovers[] = {NULL, (void *)8, (void *)0x7ff000000000, readable, &number};
    size_t count = sizeof leftovers / sizeof *leftovers;
    for (size_t i = 0; plain_behind && i < count * count; i++) {
        plain_behind(number, leftovers[i / count], leftovers[i % count]);
    }
}

/* The handler that `signal` puts back has lost SA_SIGINFO. */
static void borrow_signal(void) {
    sighandler_t earlier = signal(SIGURG, pass_on_number);
    plain_behind = (void *)earlier;
    raise(SIGURG);
    signal(SIGURG, earlier);
    raise(SIGURG);
}

/* Whoever started the JVM has blocked it. */
static bool receive_own_signal(void) {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGIO);
    kill(getpid(), SIGIO);
    usleep(100000);
    return sigtimedwait(&own, NULL, &(struct timespec){0}) == SIGIO;
}

JNIEXPORT jboolean JNICALL Java_Guest_act(JNIEnv *env, jclass class, jstring string) {
    (void)class;
    const char *what = (*env)->GetStringUTFChars(env, string, NULL);
    if (strcmp(what, "exec-after-moving") == 0) {
        take_ignored_signals();
        for (int i = 0; i < 200; i++) {
            run_thread(spin_briefly); /* for the timer on the whole process */
        }
    }
    if (strncmp(what, "exec", strlen("exec")) == 0) {
        return execlp("echo", "echo", "well", NULL) == 0;
    }
    if (strcmp(what, "altstack") == 0) {
        return run_thread(spin_with_small_signal_stack);
    }
    if (strcmp(what, "full-stack") == 0) {
        return run_thread(spin_on_full_stack);
    }
    if (strcmp(what, "late-filter") == 0) {
        return forbid_perf() && run_thread(spin_with_small_signal_stack);
    }
    if (strcmp(what, "keep-signals") == 0) {
        return keep_signals();
    }
    if (strcmp(what, "reset-signals") == 0) {
        signal(SIGURG, SIG_DFL);
        signal(SIGSTKFLT, SIG_DFL);
        spin();
        return true;
    }
    if (strcmp(what, "chained") == 0) {
        stand_in_front_blocking_all();
        spin();
        return true;
    }
    if (strcmp(what, "borrowed") == 0) {
        borrow_signal();
        spin();
        return true;
    }
    return receive_own_signal();
}
