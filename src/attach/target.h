/* Another process, as /proc shows it: whether it is a JVM, who owns it, and what it runs. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    pid_t pid;
    pid_t inner_pid; /* in its own namespace */
    uid_t uid;
    gid_t gid;
    bool started;       /* far enough to have generated code and threads of its own */
    bool catches_quit;  /* if not, the SIGQUIT that starts an attach would kill it */
    bool hides_signals; /* /proc can't tell that, as under gVisor or an emulator */
    bool stopped;
    bool is_emulated, uses_musl;
    char main[256];          /* class, module or jar */
    char agent[PATH_MAX];    /* if our library is loaded already, a name by which dlopen finds it */
    char counters[PATH_MAX]; /* its hsperfdata file, if it has one */
} Target;

/* Fails if the process is not a HotSpot JVM that we may look at. */
bool target_inspect(Target *target, pid_t pid, Error *error);

/* Appends a Target for each JVM that we can see. */
void target_list(Buffer *targets);

/* By pid, main class (with or without its package) or jar. */
bool target_find(Target *target, const char *name, Error *error);

/* Whether one of its threads has this name, as the kernel cuts it. */
bool target_has_thread(const Target *target, const char *name);

bool target_is_alive(const Target *target);
