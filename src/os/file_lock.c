#include "os/file_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

/* Linux has had these since 3.15, but the headers of glibc 2.17 are older. */
#ifndef F_OFD_SETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

/* Each FileLock is a lock on the byte at that offset. */
static struct flock lock_for(FileLock which, short type) {
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = which, .l_len = 1};
}

void file_lock_take(int fd, FileLock which) {
    struct flock lock = lock_for(which, F_RDLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
}

void file_lock_release(int fd, FileLock which) {
    struct flock lock = lock_for(which, F_UNLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
}

bool file_lock_is_held(int fd, FileLock which) {
    struct flock lock = lock_for(which, F_WRLCK);
    struct stat status;
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type != F_UNLCK
                                              : fstat(fd, &status) != 0 || status.st_mtime + 60 > time(NULL);
}

bool file_lock_is_surely_held(int fd, FileLock which) {
    struct flock lock = lock_for(which, F_WRLCK);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
