/* The native half of Neighbours.Reporter: a crash reporter that ends the process at any fault of jplumb's. */
#include <dlfcn.h>
#include <jni.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "../wild_frame.h"

enum { REPORTED_A_CRASH = 99, PAGE = 4096 };

static struct sigaction previous[NSIG];
static volatile char *own_page;
static sigjmp_buf after_own_fault;

static void on_fault(int number, siginfo_t *info, void *context) {
    Dl_info library;
#ifdef __aarch64__
    void *pc = (void *)((ucontext_t *)context)->uc_mcontext.pc;
#else
    void *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#endif
    if (info->si_addr == own_page) {
        siglongjmp(after_own_fault, 1);
    }
    /* Under libjsig the JVM has had its turn, and nobody is behind us. */
    if (!(previous[number].sa_flags & SA_SIGINFO) ||
        (dladdr(pc, &library) && strstr(library.dli_fname, "libjplumb"))) {
        _exit(REPORTED_A_CRASH);
    }
    previous[number].sa_sigaction(number, info, context);
}

JNIEXPORT void JNICALL Java_Neighbours_installReporter(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    own_page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, NULL, &previous[SIGSEGV]);
    sigaction(SIGBUS, NULL, &previous[SIGBUS]);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

JNIEXPORT jboolean JNICALL Java_Neighbours_reporterSeesOwnFault(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    if (sigsetjmp(after_own_fault, 1)) {
        return JNI_TRUE;
    }
    return (jboolean)(*own_page & 0);
}

__attribute__((noinline)) static void spin(const void *frame) {
    spin_with_frame_at(frame);
}

/* Leads the walker to a page that can be read, and then can't, and to one that never could. */
JNIEXPORT void JNICALL Java_Neighbours_misleadWalker(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    spin(page);
    mprotect(page, PAGE, PROT_NONE);
    spin(page);
    munmap(page, PAGE);
    spin((void *)0x7ff000000000);
}
