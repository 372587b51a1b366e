/* Advisory locks by which the agent tells other processes that it still uses a file. They are open file
 * description locks, so the kernel releases them when the file is closed, even by kill -9, and they show across
 * containers. Nobody ever waits for one. */
#pragma once

#include <stdbool.h>

typedef enum {
    FILE_LOCK_WRITING, /* the last chunk is still growing */
    FILE_LOCK_IN_USE,  /* the owner may still add to it, as on a resume */
} FileLock;

/* On a file system without locks, a lock counts as held for a minute after each change to the file. */
void file_lock_take(int fd, FileLock which);
void file_lock_release(int fd, FileLock which);
bool file_lock_is_held(int fd, FileLock which);

/* Like file_lock_is_held, but false on a file system without locks. */
bool file_lock_is_surely_held(int fd, FileLock which);
