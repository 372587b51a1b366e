#include "attach/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/libc.h"

enum { MOST_LINKS = 16 };

typedef struct {
    int directory;
    unsigned links;
    bool in_other_root; /* where even root's links are the target's */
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

bool pin_path(const Target *target, const char *path, char pinned[PATH_MAX], Error *error) {
    if (geteuid() != 0 || (target->uid == 0 && !text_starts_with(text_of(path), "/proc/"))) {
        snprintf(pinned, PATH_MAX, "%s", path);
        return true;
    }
    Way way = {.directory = -1};
    snprintf(pinned, PATH_MAX, "%.*s", (int)(name_in_path(path) - path), path);
    if (!follow(&way, pinned)) {
        move_to(&way, -1);
        return errno == ELOOP
                   ? fail(error,
                          "cannot write %s: a link on the way may be the JVM's, and root follows none such",
                          path)
                   : fail(error, "cannot write %s: %m", path);
    }
    snprintf(pinned, PATH_MAX, "/proc/self/fd/%d/%s", way.directory, name_in_path(path));
    return true;
}
