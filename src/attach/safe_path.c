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
    bool in_other_root;  /* where even root's links are the target's */
    bool target_is_root; /* in a container, so that it could have made a last link in a shared folder */
} Way;

static bool follow(Way *way, const char *path);

static bool move_to(Way *way, int next) {
    int cause = errno;
    close(way->directory);
    way->directory = next;
    errno = cause;
    return next >= 0;
}

static bool step(Way *way, const char *name) {
    struct stat status;
    struct statfs system;
    int next = openat(way->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0 || fstat(next, &status) != 0 || !S_ISLNK(status.st_mode)) {
        return move_to(way, next);
    }
    char destination[PATH_MAX] = "";
    bool is_kernels = fstatfs(next, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    bool is_readable = readlinkat(next, "", destination, sizeof destination - 1) > 0;
    close(next);
    errno = ELOOP;
    if (way->in_other_root || ++way->links > MOST_LINKS) {
        return false;
    }
    if (is_kernels) { /* such as /proc/PID/root */
        way->in_other_root = strcmp(name, "self") != 0;
        return move_to(way, openat(way->directory, name, O_PATH | O_CLOEXEC));
    }
    return status.st_uid == 0 && is_readable && follow(way, destination);
}

static bool follow(Way *way, const char *path) {
    char names[PATH_MAX], *rest = names;
    snprintf(names, sizeof names, "%s", path);
    bool going = *path != '/' || move_to(way, open("/", O_PATH | O_CLOEXEC));
    for (const char *name; going && (name = strsep(&rest, "/"));) {
        going = !*name || step(way, name);
    }
    return going;
}

/* Goes to the folder of `path`, and leaves the name in it there. A last link that is root's is followed too. */
static bool go_to_folder(Way *way, char path[PATH_MAX]) {
    for (;;) {
        char name[PATH_MAX];
        struct stat status;
        snprintf(name, sizeof name, "%s", name_in_path(path));
        *name_in_path(path) = '\0';
        if (!follow(way, path)) {
            return false;
        }
        int link = openat(way->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        bool is_roots = fstat(link, &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid == 0;
        ssize_t length = is_roots && !way->in_other_root && !way->target_is_root && ++way->links <= MOST_LINKS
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

bool pin_path(const Target *target, const char *path, char pinned[PATH_MAX], Error *error) {
    char name[PATH_MAX];
    snprintf(pinned, PATH_MAX, "%s", path);
    if (geteuid() != 0 ||
        (target->uid == 0 && shares_our_mounts(target) && !text_starts_with(text_of(path), "/proc/"))) {
        return true;
    }
    Way way = {.directory = -1, .target_is_root = target->uid == 0};
    memcpy(name, pinned, sizeof name);
    if (!go_to_folder(&way, name)) {
        move_to(&way, -1);
        return errno == ELOOP
                   ? fail(error,
                          "cannot write %s: a link on the way may be the JVM's, and root follows none such",
                          path)
                   : fail(error, "cannot write %s: %m", path);
    }
    snprintf(pinned, PATH_MAX, "/proc/self/fd/%d/%.*s", way.directory, NAME_MAX + 1, name);
    return true;
}
