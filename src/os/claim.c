#include "os/claim.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

/* Linux has had these since 3.15, but the headers of glibc 2.17 are older. */
#ifndef F_OFD_SETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

static struct flock lock_for(FileClaim claim, short type) {
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = claim, .l_len = 1};
}

void claim_take(int fd, FileClaim claim) {
    struct flock lock = lock_for(claim, F_RDLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
}

void claim_release(int fd, FileClaim claim) {
    struct flock lock = lock_for(claim, F_UNLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
}

bool claim_is_held(int fd, FileClaim claim) {
    struct flock lock = lock_for(claim, F_WRLCK);
    struct stat status;
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type != F_UNLCK
                                              : fstat(fd, &status) != 0 || status.st_mtime + 60 > time(NULL);
}

bool claim_is_locked(int fd, FileClaim claim) {
    struct flock lock = lock_for(claim, F_WRLCK);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
