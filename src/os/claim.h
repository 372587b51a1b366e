/* How the agent tells other processes that a file is still its own. The kernel ends a claim when the file is
 * closed, also by kill -9, and shows it across containers. Nobody ever waits for one. */
#pragma once

#include <stdbool.h>

typedef enum {
    CLAIM_WRITING, /* the last chunk is still growing */
    CLAIM_KEEPING, /* chunks may yet be added, by a resume */
} FileClaim;

/* On a file system without locks, a file counts as claimed for a minute after each change. */
void claim_take(int fd, FileClaim claim);
void claim_release(int fd, FileClaim claim);
bool claim_is_held(int fd, FileClaim claim);

/* Only if a lock shows it. */
bool claim_is_locked(int fd, FileClaim claim);
