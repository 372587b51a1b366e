/* Preloaded, it makes blocking calls as glibc does from 2.41: all through one stub, with the number on the
 * stack. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>

#define APART __attribute__((noinline, visibility("hidden")))

APART long stub(long number, long first, long second, long third, long fourth, long fifth, long sixth);
__asm__(".text\n.globl stub\n.hidden stub\nstub: mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi\n"
        "mov %rcx, %rdx; mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9; syscall; ret");

APART int make_call(long first, long second, long third, long fourth, long fifth, long sixth, long number) {
    long result = stub(number, first, second, third, fourth, fifth, sixth);
    errno = result < 0 ? (int)-result : errno;
    return result < 0 ? -1 : (int)result;
}

int poll(struct pollfd *descriptors, nfds_t count, int milliseconds) {
    return make_call((long)descriptors, (long)count, milliseconds, 0, 0, 0, SYS_poll);
}

int ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    return make_call((long)descriptors, (long)count, timeout ? (long)&left : 0, (long)mask, 8, 0, SYS_ppoll);
}

int pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *timeout,
            const sigset_t *mask) {
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    const long mask_and_size[] = {(long)mask, 8};
    return make_call(count, (long)reads, (long)writes, (long)errors, timeout ? (long)&left : 0,
                     (long)mask_and_size, SYS_pselect6);
}

int nanosleep(const struct timespec *time, struct timespec *left) {
    return make_call((long)time, (long)left, 0, 0, 0, 0, SYS_nanosleep);
}
