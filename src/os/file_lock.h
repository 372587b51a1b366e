/* How the agent tells other processes that a file is still its own. The kernel ends a claim when the file is
 * closed, also by kill -9, and shows it across containers. Nobody ever waits for one. */
#pragma once

#include <stdbool.h>

typedef enum {
    FILE_LOCK_WRITING, /* the last chunk is still growing */
    FILE_LOCK_IN_USE,  /* chunks may yet be added, by a resume */
} FileLock;

/* On a file system without locks, a file counts as claimed for a minute after each change. */
void file_lock_take(int fd, FileLock which);
void file_lock_release(int fd, FileLock which);
bool file_lock_is_held(int fd, FileLock which);

/* Only if a lock shows it. */
bool file_lock_is_surely_held(int fd, FileLock which);
