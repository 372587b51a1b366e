/* /proc/self/mem is preferred, because no seccomp filter forbids a read. In a process that is not dumpable, as
 * after setcap, only root can open it, and process_vm_readv is used instead. */
#include "os/own_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>

#include "os/sandbox.h"
#include "os/thread.h"

static const char path[] = "/proc/self/mem";

/* Global, because any guarded load may come here, from any thread or signal handler. */
static struct {
    atomic_int descriptor;          /* opened when it is first needed, and then kept */
    atomic_bool filter_allows_call; /* process_vm_readv */
} reader = {.descriptor = -1};

void own_memory_prepare(void) {
    reader.filter_allows_call =
        !sandbox_is_absent() && faccessat(AT_FDCWD, path, R_OK, 0) != 0 && sandbox_allows(SANDBOX_READ_MEMORY);
}

static int open_once(void) {
    int known = reader.descriptor;
    int opened =
        known < 0 ? (int)bare_system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0) : -1;
    if (opened >= 0 && !atomic_compare_exchange_strong(&reader.descriptor, &known, opened)) {
        bare_system_call(SYS_close, opened, 0, 0, 0);
    }
    return reader.descriptor;
}

void own_memory_read(void *to, uintptr_t from, size_t size) {
    int fd = open_once(), callers_errno = errno;
    long count = -1;
    if (fd >= 0) {
        count = bare_system_call(SYS_pread64, fd, (long)to, (long)size, (long)from);
    } else if (reader.filter_allows_call || sandbox_is_absent()) {
        count = syscall(SYS_process_vm_readv, thread_id(), &(struct iovec){to, size}, 1L,
                        &(struct iovec){(void *)from, size}, 1L, 0L);
    }
    if (count != (long)size) {
        memset(to, 0, size);
    }
    errno = callers_errno;
}
