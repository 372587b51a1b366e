#include "attach/target_fs.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/libc.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/file.h"

enum { PATIENCE_SECONDS = 60 };

static bool take_identity(Visit *visit, Error *error) {
    const Target *target = visit->target;
    if (geteuid() == target->uid && getegid() == target->gid) {
        return true;
    }
    if (geteuid() != 0) {
        return fail(error, "JVM %d runs as uid %u and gid %u; run as that user, or as root", target->pid,
                    target->uid, target->gid);
    }
    visit->own_group_count = getgroups(COUNT_OF(visit->own_groups), visit->own_groups);
    visit->switched = true;
    return (setgroups(0, NULL) == 0 && setegid(target->gid) == 0 && seteuid(target->uid) == 0) ||
           fail(error, "cannot act as uid %u, the user of JVM %d: %m", target->uid, target->pid);
}

int visit_directory(const Visit *visit, const char *path) {
    int directory = dup(visit->root);
    for (const char *at = path + strspn(path, "/"); *at && directory >= 0; at += strspn(at, "/")) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(at, "/");
        snprintf(name, sizeof name, "%.*s", (int)length, at);
        at += length;
        int inner = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        close(directory);
        directory = inner;
    }
    return directory;
}

bool visit_begin(Visit *visit, const Target *target, Error *error) {
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", target->pid);
    *visit = (Visit){.target = target, .root = open(root, O_PATH | O_CLOEXEC), .tmp = -1};
    if (visit->root < 0) {
        return fail(error, "cannot reach the files of JVM %d (%m); run as its user, uid %u, or as root",
                    target->pid, target->uid);
    }
    return take_identity(visit, error) &&
           ((visit->tmp = visit_directory(visit, "/tmp")) >= 0 ||
            fail(error,
                 "attaching goes through the JVM's /tmp, which is missing or a link; make it a directory"));
}

void visit_end(Visit *visit) {
    for (size_t i = 0; i < visit->litter_count; i++) {
        unlinkat(visit->litter[i].directory, visit->litter[i].name, 0);
        close(visit->litter[i].directory);
    }
    close(visit->tmp);
    close(visit->root);
    if (visit->switched && seteuid(0) == 0 && setegid(getgid()) == 0 && visit->own_group_count > 0) {
        setgroups((size_t)visit->own_group_count, visit->own_groups);
    }
}

static void remove_later(Visit *visit, int directory, const char *name) {
    if (visit->litter_count < MOST_LITTER) {
        visit->litter[visit->litter_count].directory = dup(directory);
        snprintf(visit->litter[visit->litter_count++].name, sizeof visit->litter->name, "%s", name);
    }
}

int visit_create(Visit *visit, int directory, const char *name) {
    int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    if (fd >= 0) {
        remove_later(visit, directory, name);
    }
    return fd;
}

/* Sockets take no directory descriptor, but /proc lends each descriptor a path. */
static struct sockaddr_un address_at(int fd, const char *name) {
    char path[100];
    snprintf(path, sizeof path, "/proc/self/fd/%d%s%s", fd, *name ? "/" : "", name);
    return channel_address(path);
}

int visit_listen(Visit *visit, const char *name) {
    struct sockaddr_un address = address_at(visit->tmp, name);
    int socket = channel_socket(SOCK_SEQPACKET, PATIENCE_SECONDS);
    mode_t mask = umask(077);
    bool bound = bind(socket, (struct sockaddr *)&address, sizeof address) == 0;
    umask(mask);
    if (!bound || listen(socket, 1) != 0) {
        close(socket);
        return -1;
    }
    remove_later(visit, visit->tmp, name);
    return socket;
}

bool visit_is_peer(const Visit *visit, int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == visit->target->pid;
}

int visit_connect(const Visit *visit, const char *name) {
    struct stat status;
    int file = openat(visit->tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct sockaddr_un address = address_at(file, "");
    int socket = channel_socket(SOCK_STREAM, PATIENCE_SECONDS);
    bool connected = file >= 0 && fstat(file, &status) == 0 && S_ISSOCK(status.st_mode) &&
                     connect(socket, (struct sockaddr *)&address, sizeof address) == 0 &&
                     visit_is_peer(visit, socket);
    close(file);
    if (!connected) {
        close(socket);
    }
    return connected ? socket : -1;
}

static bool allows_code(int fd) {
    struct statvfs mount;
    return fstatvfs(fd, &mount) == 0 && !(mount.f_flag & ST_NOEXEC);
}

static bool sees_same_file(const Visit *visit, const struct stat *ours, const char *path) {
    char parent[PATH_MAX];
    struct stat theirs;
    snprintf(parent, sizeof parent, "%.*s", (int)(name_in_path(path) - path), path);
    int directory = visit_directory(visit, parent);
    int file = openat(directory, name_in_path(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool same = file >= 0 && fstat(file, &theirs) == 0 && file_is_same(&theirs, ours) && allows_code(file);
    close(file);
    close(directory);
    return same;
}

bool visit_deliver(Visit *visit, int fd, const char *own_path, char path[PATH_MAX], Error *error) {
    static const char *const places[] = {"/tmp", "/dev/shm", "/var/tmp"};
    struct stat library;
    bool delivered = fstat(fd, &library) == 0 && sees_same_file(visit, &library, own_path);
    snprintf(path, PATH_MAX, "%s", own_path);
    for (size_t i = 0; !delivered && i < COUNT_OF(places); i++) {
        snprintf(path, PATH_MAX, "%s/libjplumb-%" PRIx64 ".so", places[i], clock_now());
        int directory = visit_directory(visit, places[i]);
        int copy = allows_code(directory) ? visit_create(visit, directory, name_in_path(path)) : -1;
        delivered = copy >= 0 && file_copy(fd, 0, (uint64_t)library.st_size, copy);
        close(copy);
        close(directory);
    }
    return delivered ||
           fail(error,
                "cannot get the library into JVM %d: its /tmp, /dev/shm and /var/tmp are noexec, read-only "
                "or full; allow one, or mount %s there under that path",
                visit->target->pid, own_path);
}
