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

enum { TIMEOUT_SECONDS = 60 };

static bool switch_user(TargetFs *fs, Error *error) {
    const Target *target = fs->target;
    if (geteuid() == target->uid && getegid() == target->gid) {
        return true;
    }
    if (geteuid() != 0) {
        return fail(error, "JVM %d runs as uid %u and gid %u; run as that user, or as root", target->pid,
                    target->uid, target->gid);
    }
    fs->own_group_count = getgroups(COUNT_OF(fs->own_groups), fs->own_groups);
    fs->switched = true;
    return (setgroups(0, NULL) == 0 && setegid(target->gid) == 0 && seteuid(target->uid) == 0) ||
           fail(error, "cannot act as uid %u, the user of JVM %d: %m", target->uid, target->pid);
}

int target_fs_open_directory(const TargetFs *fs, const char *path) {
    int directory = dup(fs->root);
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

bool target_fs_open(TargetFs *fs, const Target *target, Error *error) {
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", target->pid);
    *fs = (TargetFs){.target = target, .root = open(root, O_PATH | O_CLOEXEC), .tmp = -1};
    if (fs->root < 0) {
        return fail(error, "cannot reach the files of JVM %d (%m); run as its user, uid %u, or as root",
                    target->pid, target->uid);
    }
    return switch_user(fs, error) &&
           ((fs->tmp = target_fs_open_directory(fs, "/tmp")) >= 0 ||
            fail(error,
                 "attaching goes through the JVM's /tmp, which is missing or a link; make it a directory"));
}

void target_fs_close(TargetFs *fs) {
    for (size_t i = 0; i < fs->temporary_count; i++) {
        unlinkat(fs->temporaries[i].directory, fs->temporaries[i].name, 0);
        close(fs->temporaries[i].directory);
    }
    close(fs->tmp);
    close(fs->root);
    if (fs->switched && seteuid(0) == 0 && setegid(getgid()) == 0 && fs->own_group_count > 0) {
        setgroups((size_t)fs->own_group_count, fs->own_groups);
    }
}

static void remove_later(TargetFs *fs, int directory, const char *name) {
    if (fs->temporary_count < MOST_TEMPORARIES) {
        fs->temporaries[fs->temporary_count].directory = dup(directory);
        snprintf(fs->temporaries[fs->temporary_count++].name, sizeof fs->temporaries->name, "%s", name);
    }
}

int target_fs_create(TargetFs *fs, int directory, const char *name) {
    int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    if (fd >= 0) {
        remove_later(fs, directory, name);
    }
    return fd;
}

/* bind and connect have no *at variants, so reach the descriptor through /proc/self/fd. */
static struct sockaddr_un address_at(int fd, const char *name) {
    char path[100];
    snprintf(path, sizeof path, "/proc/self/fd/%d%s%s", fd, *name ? "/" : "", name);
    return channel_address(path);
}

int target_fs_listen(TargetFs *fs, const char *name) {
    struct sockaddr_un address = address_at(fs->tmp, name);
    int socket = channel_socket(SOCK_SEQPACKET, TIMEOUT_SECONDS);
    mode_t mask = umask(077);
    bool bound = bind(socket, (struct sockaddr *)&address, sizeof address) == 0;
    umask(mask);
    if (!bound || listen(socket, 1) != 0) {
        close(socket);
        return -1;
    }
    remove_later(fs, fs->tmp, name);
    return socket;
}

/* gVisor gives the caller's own credentials. There it must do that only the target's user owns or can use both
 * sockets. */
bool target_fs_is_peer(const TargetFs *fs, int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.pid == fs->target->pid || peer.pid == getpid());
}

int target_fs_connect(const TargetFs *fs, const char *name) {
    struct stat status;
    int file = openat(fs->tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct sockaddr_un address = address_at(file, "");
    int socket = channel_socket(SOCK_STREAM, TIMEOUT_SECONDS);
    bool connected = file >= 0 && fstat(file, &status) == 0 && S_ISSOCK(status.st_mode) &&
                     status.st_uid == fs->target->uid &&
                     connect(socket, (struct sockaddr *)&address, sizeof address) == 0 &&
                     target_fs_is_peer(fs, socket);
    close(file);
    if (!connected) {
        close(socket);
    }
    return connected ? socket : -1;
}

static bool allows_exec(int fd) {
    struct statvfs mount;
    return fstatvfs(fd, &mount) == 0 && !(mount.f_flag & ST_NOEXEC);
}

static bool sees_same_file(const TargetFs *fs, const struct stat *ours, const char *path) {
    char parent[PATH_MAX];
    struct stat theirs;
    snprintf(parent, sizeof parent, "%.*s", (int)(name_in_path(path) - path), path);
    int directory = target_fs_open_directory(fs, parent);
    int file = openat(directory, name_in_path(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool same = file >= 0 && fstat(file, &theirs) == 0 && file_is_same(&theirs, ours) && allows_exec(file);
    close(file);
    close(directory);
    return same;
}

void target_fs_keep(TargetFs *fs, const char *path) {
    for (size_t i = 0; i < fs->temporary_count; i++) {
        if (strcmp(fs->temporaries[i].name, name_in_path(path)) == 0) {
            close(fs->temporaries[i].directory);
            fs->temporaries[i] = fs->temporaries[--fs->temporary_count];
        }
    }
}

bool target_fs_provide_library(TargetFs *fs, int fd, const char *own_path, char path[PATH_MAX], Error *error) {
    static const char *const directories[] = {"/tmp", "/dev/shm", "/var/tmp"};
    struct stat library;
    bool provided = fstat(fd, &library) == 0 && sees_same_file(fs, &library, own_path);
    snprintf(path, PATH_MAX, "%s", own_path);
    for (size_t i = 0; !provided && i < COUNT_OF(directories); i++) {
        snprintf(path, PATH_MAX, "%s/libjplumb-%" PRIx64 ".so", directories[i], clock_now());
        int directory = target_fs_open_directory(fs, directories[i]);
        int copy = allows_exec(directory) ? target_fs_create(fs, directory, name_in_path(path)) : -1;
        provided = copy >= 0 && file_copy(fd, 0, (uint64_t)library.st_size, copy);
        close(copy);
        close(directory);
    }
    return provided || fail(error,
                            "cannot copy the library to where JVM %d can load it: its /tmp, /dev/shm and "
                            "/var/tmp are noexec, read-only "
                            "or full; allow one, or mount %s there under that path",
                            fs->target->pid, own_path);
}
