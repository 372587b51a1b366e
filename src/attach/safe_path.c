#include "attach/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/libc.h"
#include "os/file.h"

enum { MOST_LINKS = 16 };

typedef struct {
    int directory;
    unsigned links;
    bool in_other_root;  /* past /proc/PID/root, the target controls even root's links */
    bool target_is_root; /* as in a container; a root-owned last link may then be the target's */
} PathWalk;

static bool follow(PathWalk *walk, const char *path);

static bool move_to(PathWalk *walk, int next) {
    int cause = errno;
    close(walk->directory);
    walk->directory = next;
    errno = cause;
    return next >= 0;
}

static bool step(PathWalk *walk, const char *name) {
    struct stat status;
    struct statfs system;
    int next = openat(walk->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0 || fstat(next, &status) != 0 || !S_ISLNK(status.st_mode)) {
        return move_to(walk, next);
    }
    char destination[PATH_MAX] = "";
    bool is_magic_link = fstatfs(next, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    bool is_readable = readlinkat(next, "", destination, sizeof destination - 1) > 0;
    close(next);
    errno = ELOOP;
    if (walk->in_other_root || ++walk->links > MOST_LINKS) {
        return false;
    }
    if (is_magic_link) { /* such as /proc/PID/root */
        walk->in_other_root = strcmp(name, "self") != 0;
        return move_to(walk, openat(walk->directory, name, O_PATH | O_CLOEXEC));
    }
    return status.st_uid == 0 && is_readable && follow(walk, destination);
}

static bool follow(PathWalk *walk, const char *path) {
    char names[PATH_MAX], *rest = names;
    snprintf(names, sizeof names, "%s", path);
    bool going = *path != '/' || move_to(walk, open("/", O_PATH | O_CLOEXEC));
    for (const char *name; going && (name = strsep(&rest, "/"));) {
        going = !*name || step(walk, name);
    }
    return going;
}

/* Walks to the folder of `path`, and replaces `path` by the file's name in it. If the file is a link that root
 * owns, follows that too. */
static bool go_to_folder(PathWalk *walk, char path[PATH_MAX]) {
    for (;;) {
        char name[PATH_MAX];
        struct stat status;
        snprintf(name, sizeof name, "%s", name_in_path(path));
        *name_in_path(path) = '\0';
        if (!follow(walk, path)) {
            return false;
        }
        int link = openat(walk->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        bool is_root_owned = fstat(link, &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid == 0;
        ssize_t length =
            is_root_owned && !walk->in_other_root && !walk->target_is_root && ++walk->links <= MOST_LINKS
                ? readlinkat(link, "", path, PATH_MAX - 1)
                : -1;
        close(link);
        if (length <= 0) {
            memcpy(path, name, PATH_MAX);
            return true;
        }
        path[length] = '\0';
    }
}

static bool shares_our_mounts(const Target *target) {
    char path[48];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/ns/mnt", target->pid);
    return stat("/proc/self/ns/mnt", &ours) == 0 && stat(path, &theirs) == 0 && file_is_same(&ours, &theirs);
}

bool safe_path_resolve(const Target *target, const char *path, char safe_path[PATH_MAX], Error *error) {
    char name[PATH_MAX];
    snprintf(safe_path, PATH_MAX, "%s", path);
    if (geteuid() != 0 ||
        (target->uid == 0 && shares_our_mounts(target) && !text_starts_with(text_of(path), "/proc/"))) {
        return true;
    }
    PathWalk walk = {.directory = -1, .target_is_root = target->uid == 0};
    memcpy(name, safe_path, sizeof name);
    if (!go_to_folder(&walk, name)) {
        move_to(&walk, -1);
        return errno == ELOOP ? fail(error,
                                     "cannot write %s: the JVM may have made a symbolic link in that path, and "
                                     "root follows none of those",
                                     path)
                              : fail(error, "cannot write %s: %m", path);
    }
    snprintf(safe_path, PATH_MAX, "/proc/self/fd/%d/%.*s", walk.directory, NAME_MAX + 1, name);
    return true;
}
