/* A visit to the target's file system, with the target's identity.
 *
 * All that is there is under the target's control, so we follow no link, create only new files, and leave
 * nothing behind. Its root is reached through /proc, which also works across mount namespaces. */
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

/* End the visit even if it fails to begin. */
bool target_fs_open(TargetFs *fs, const Target *target, Error *error);
void target_fs_close(TargetFs *fs);

/* Opens an absolute path as a directory of the target's. Returns -1 if there is none, or a link is on the way.
 */
int target_fs_open_directory(const TargetFs *fs, const char *path);

/* Creates a file that is removed when the visit ends. Returns its descriptor, or -1. */
int target_fs_create(TargetFs *fs, int directory, const char *name);

/* A listening socket in the target's /tmp, likewise. */
int target_fs_listen(TargetFs *fs, const char *name);

/* Connects to a socket in the target's /tmp, if the target is what listens there. */
int target_fs_connect(const TargetFs *fs, const char *name);

bool target_fs_is_peer(const TargetFs *fs, int socket);

/* Finds a path by which the target can load the library open as `fd`: its own, or that of a copy. */
bool target_fs_provide_library(TargetFs *fs, int fd, const char *own_path, char path[PATH_MAX], Error *error);
