/* A visit to the target's file system, with the target's identity.
 *
 * All that is there is under the target's control, so we follow no link, create only new files, and leave
 * nothing behind. Its root is reached through /proc, which also works across mount namespaces. */
#pragma once

#include "attach/target.h"

enum { MOST_LITTER = 6 };

typedef struct {
    const Target *target;
    int root, tmp;
    bool switched;
    gid_t own_groups[256];
    int own_group_count;
    struct {
        int directory;
        char name[64];
    } litter[MOST_LITTER];
    size_t litter_count;
} Visit;

/* End the visit even if it fails to begin. */
bool visit_begin(Visit *visit, const Target *target, Error *error);
void visit_end(Visit *visit);

/* Opens an absolute path as a directory of the target's. Returns -1 if there is none, or a link is on the way.
 */
int visit_directory(const Visit *visit, const char *path);

/* Creates a file that is removed when the visit ends. Returns its descriptor, or -1. */
int visit_create(Visit *visit, int directory, const char *name);

/* A listening socket in the target's /tmp, likewise. */
int visit_listen(Visit *visit, const char *name);

/* Connects to a socket in the target's /tmp, if the target is what listens there. */
int visit_connect(const Visit *visit, const char *name);

bool visit_is_peer(const Visit *visit, int socket);

/* Finds a path by which the target can load the library open as `fd`: its own, or that of a copy. */
bool visit_deliver(Visit *visit, int fd, const char *own_path, char path[PATH_MAX], Error *error);
