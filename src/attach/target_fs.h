/* Access to the target's file system, with the target's uid and gid from target_fs_open to target_fs_close.
 *
 * The target controls all that is there, so we follow no link, create only new files, and remove them at the
 * end. Its root is reached through /proc, which also works across mount namespaces. */
#pragma once

#include "attach/target.h"

enum { MOST_TEMPORARIES = 6 };

typedef struct {
    const Target *target;
    int root, tmp;
    bool switched;
    gid_t own_groups[256];
    int own_group_count;
    struct {
        int directory;
        char name[64];
    } temporaries[MOST_TEMPORARIES];
    size_t temporary_count;
} TargetFs;

/* Close it even if opening fails. */
bool target_fs_open(TargetFs *fs, const Target *target, Error *error);
void target_fs_close(TargetFs *fs);

/* Opens an absolute path as a directory of the target's. Returns -1 if there is none, or a link is on the way.
 */
int target_fs_open_directory(const TargetFs *fs, const char *path);

/* Creates a file that target_fs_close removes. Returns its descriptor, or -1. */
int target_fs_create(TargetFs *fs, int directory, const char *name);

/* Makes a listening socket in the target's /tmp, which target_fs_close removes. */
int target_fs_listen(TargetFs *fs, const char *name);

/* Connects to a socket in the target's /tmp. Returns -1 unless the target is the process that listens there. */
int target_fs_connect(const TargetFs *fs, const char *name);

bool target_fs_is_peer(const TargetFs *fs, int socket);

/* Spares a file that target_fs_close would remove. */
void target_fs_keep(TargetFs *fs, const char *path);

/* Finds a path by which the target can load the library that is open as `fd`: `own_path` if the target sees the
 * same file there, or else that of a temporary copy. */
bool target_fs_provide_library(TargetFs *fs, int fd, const char *own_path, char path[PATH_MAX], Error *error);
