/* The native half of Guest.java. */
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct sigaction behind;

/* With a frame pointer that makes an unwinder fault. */
__attribute__((noinline)) static void spin(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
        __asm__ volatile("push %%rbp\n"
                         "mov $0x7ff000000000, %%rbp\n"
                         ".cfi_remember_state\n"
                         ".cfi_def_cfa %%rbp, 16\n"
                         "mov $1000000, %%ecx\n"
                         "1: dec %%ecx\n"
                         "jnz 1b\n"
                         "pop %%rbp\n"
                         ".cfi_restore_state" ::
                             : "rcx", "cc");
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

static void pass_on(int number, siginfo_t *info, void *context) {
    behind.sa_sigaction(number, info, context);
}

static void stand_in_front_blocking_all(void) {
    struct sigaction ours = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&ours.sa_mask);
    sigaction(SIGURG, &ours, &behind);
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
    pthread_t thread;
    if (strcmp(what, "exec") == 0) {
        return execlp("echo", "echo", "well", NULL) == 0;
    }
    if (strcmp(what, "altstack") == 0) {
        return !pthread_create(&thread, NULL, spin_with_small_signal_stack, NULL) &&
               !pthread_join(thread, NULL);
    }
    if (strcmp(what, "chained") == 0) {
        stand_in_front_blocking_all();
        spin();
        return true;
    }
    return receive_own_signal();
}
