/* HotSpot starts its attach listener, a socket in /tmp, when it gets SIGQUIT and finds a trigger file. We send
 * it the `load` command for our library, which connects to a socket of our own for the real request. */
#include "attach/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/preflight.h"
#include "attach/target_fs.h"
#include "base/libc.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/file.h"

#define START_TIMEOUT (3 * SECOND)
#define LISTENER_TIMEOUT (8 * SECOND)
#define SECOND_SIGNAL_AFTER SECOND

enum { LOAD_TIMEOUT_MILLISECONDS = 60000, REPLY_TIMEOUT_SECONDS = 120 };

static bool wait_until_started(Target *target, Error *error) {
    for (uint64_t deadline = clock_now() + START_TIMEOUT; !target->started || !preflight_catches_quit(target);
         usleep(10000)) {
        if (clock_now() > deadline) {
            return fail(error,
                        target->started ? "JVM %d does not handle SIGQUIT (-Xrs?) and has no attach socket"
                                        : "process %d has loaded libjvm.so, but runs no JVM yet",
                        target->pid);
        }
        if (!target_inspect(target, target->pid, error)) {
            return false;
        }
    }
    return true;
}

static int start_listener(TargetFs *fs, Target *target, const char *socket_name, Error *error) {
    char trigger[32];
    snprintf(trigger, sizeof trigger, ".attach_pid%d", target->inner_pid);
    if (!wait_until_started(target, error)) {
        return -1;
    }
    unlinkat(fs->tmp, trigger, 0);
    int file = target_fs_create(fs, fs->tmp, trigger);
    if (file < 0) {
        error_set(error, "cannot create /tmp/%s for JVM %d: %m", trigger, target->pid);
        return -1;
    }
    close(file);
    /* A JVM that is still starting ignores the signal, so send a second. Send no more, because a JVM that
     * refuses attaching prints a thread dump for each. */
    uint64_t start = clock_now();
    int socket = -1;
    for (uint64_t signals = 0;
         socket < 0 && clock_now() - start < LISTENER_TIMEOUT && target_is_alive(target);) {
        if (signals < 2 && clock_now() - start >= signals * SECOND_SIGNAL_AFTER) {
            signals++;
            kill(target->pid, SIGQUIT);
        }
        usleep(2000);
        socket = target_fs_connect(fs, socket_name);
    }
    if (socket < 0) {
        error_set(
            error,
            target_is_alive(target)
                ? "JVM %d does not answer: it may be paused, have a full heap or have attaching disabled, or a "
                  "cleaner has removed its socket from /tmp, which only a restart of the JVM fixes"
                : "JVM %d has exited",
            target->pid);
    }
    return socket;
}

static int connect_to_jvm(TargetFs *fs, Target *target, Error *error) {
    char name[32];
    snprintf(name, sizeof name, ".java_pid%d", target->inner_pid);
    int socket = target_fs_connect(fs, name);
    if (socket < 0 && preflight_attach_is_disabled(target)) {
        error_set(error, "JVM %d runs with -XX:+DisableAttachMechanism; drop that, or start it with -agentpath",
                  target->pid);
        return -1;
    }
    return socket >= 0 ? socket : start_listener(fs, target, name, error);
}

static bool send_load(int jvm, const char *library, const char *channel, Error *error) {
    enum { LONGEST_ARGUMENT = 1024 };
    Buffer command = {0};
    buffer_printf(&command, "1%cload%c%s%ctrue%cchannel=/tmp/%s%c", 0, 0, library, 0, 0, channel, 0);
    bool sent = strlen(library) < LONGEST_ARGUMENT && channel_send(jvm, buffer_text(&command), -1);
    buffer_free(&command);
    return sent || fail(error, "cannot ask the JVM to load %s", library);
}

/* The JVM's answer comes once our library has returned, or has failed to load. */
static void read_answer(int jvm, char *text, size_t capacity) {
    size_t size = 0;
    for (ssize_t count; size + 1 < capacity && (count = read(jvm, text + size, capacity - 1 - size)) > 0;) {
        size += (size_t)count;
    }
    text[size] = '\0';
    for (char *line_end; (line_end = strchr(text, '\n'));) {
        *line_end = ' ';
    }
}

static bool explain_load_failure(const Target *target, int jvm, Error *error) {
    char answer[600];
    read_answer(jvm, answer, sizeof answer);
    if (!*answer) {
        return fail(error, "JVM %d has exited, or closed the connection", target->pid);
    }
    if (strstr(answer, "EnableDynamicAgentLoading")) {
        return fail(error,
                    "JVM %d refuses agents; start it with -XX:+EnableDynamicAgentLoading, or with -agentpath",
                    target->pid);
    }
    return fail(
        error,
        "JVM %d could not load the library; was it built for that processor and C library? The JVM says: %s",
        target->pid, answer);
}

static bool exchange(const TargetFs *fs, int jvm, int listener, AttachRequest request, Buffer *reply,
                     Error *error) {
    const Target *target = fs->target;
    struct pollfd sockets[] = {{.fd = listener, .events = POLLIN}, {.fd = jvm, .events = POLLIN}};
    if (TEMP_FAILURE_RETRY(poll(sockets, 2, LOAD_TIMEOUT_MILLISECONDS)) <= 0) {
        return fail(error, "JVM %d does not answer; it may be paused, or busy with another tool", target->pid);
    }
    if (!sockets[0].revents) {
        return explain_load_failure(target, jvm, error);
    }
    Buffer text = {0};
    options_format(request.options, &text);
    int agent = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    channel_set_timeout(agent, REPLY_TIMEOUT_SECONDS);
    errno = 0;
    bool answered = target_fs_is_peer(fs, agent) && channel_send(agent, buffer_text(&text), request.file) &&
                    channel_receive(agent, &text, NULL);
    bool timed_out = !answered && errno == EAGAIN;
    bool done = answered && text.data[0] == CHANNEL_SUCCESS;
    close(agent);
    if (done) {
        buffer_append(reply, text.data + 1, text.size); /* with the NUL that follows it */
    } else if (answered) {
        error_set(error, "%s", text.data + 1);
        buffer_printf(reply, "%s", error->text);
    } else if (timed_out) {
        error_set(error, "JVM %d does not answer; it may be paused, or its disk stalled", target->pid);
    } else {
        error_set(error, "JVM %d has exited, or closed the connection", target->pid);
    }
    char answer[64];
    if (!timed_out) {
        read_answer(jvm, answer, sizeof answer);
    }
    buffer_free(&text);
    return done;
}

static bool load_and_request(TargetFs *fs, Target *target, int library, AttachRequest request, Buffer *reply,
                             Error *error) {
    char channel[48], path[PATH_MAX];
    snprintf(channel, sizeof channel, ".jplumb-%" PRIx64, clock_now());
    memcpy(path, target->agent, sizeof path);
    int listener = target_fs_listen(fs, channel);
    int jvm = -1;
    bool done =
        (listener >= 0 || fail(error,
                               "attaching goes through the /tmp of JVM %d, which can't be written (%m); "
                               "mount a writable one, or start the JVM with -agentpath",
                               target->pid)) &&
        (*path || target_fs_provide_library(fs, library, request.library, path, error)) &&
        (jvm = connect_to_jvm(fs, target, error)) >= 0 && send_load(jvm, path, channel, error) &&
        exchange(fs, jvm, listener, request, reply, error);
    /* musl knows a loaded library only by its file, so without that each attach would load another copy. */
    Target now;
    if (target->uses_musl && target_inspect(&now, target->pid, &(Error){""})) {
        target_fs_keep(fs, now.agent);
    }
    close(jvm);
    close(listener);
    return done;
}

bool attach_request(Target *target, AttachRequest request, Buffer *reply, Error *error) {
    if (!target_inspect(target, target->pid, error)) {
        return false;
    }
    if (target->stopped) {
        return fail(error, "JVM %d is stopped; continue it with `kill -CONT %d`", target->pid, target->pid);
    }
    int library = open(request.library, O_RDONLY | O_CLOEXEC);
    if (library < 0) {
        return fail(error, "cannot read %s: %m", request.library);
    }
    TargetFs fs;
    bool done =
        target_fs_open(&fs, target, error) && load_and_request(&fs, target, library, request, reply, error);
    target_fs_close(&fs);
    close(library);
    return done;
}

bool attach_shares_directory(const Target *target, const char *path) {
    char theirs[PATH_MAX + 32];
    struct stat here, there;
    int prefix = snprintf(theirs, sizeof theirs, "/proc/%d/root", target->pid);
    snprintf(theirs + prefix, PATH_MAX, "%.*s", (int)(name_in_path(path) - path), path);
    return stat(theirs + prefix, &here) == 0 && stat(theirs, &there) == 0 && file_is_same(&here, &there);
}
