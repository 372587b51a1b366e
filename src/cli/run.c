/* Launches a program with the agent in JAVA_TOOL_OPTIONS, which every JVM below it obeys.
 *
 * The agents always write JFR, and note their files in a list. Any other output is made from those files here,
 * so that it costs the JVM nothing and survives its crash. Standard output is the program's, so we keep off it.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/log.h"
#include "base/pattern.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/format.h"

enum { TOP_ROWS = 10, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* A recording that is to be converted has this before its final name. */
static const char interim_prefix[] = ".jplumb-run-";

typedef struct {
    Options *options;
    Format format;
    bool converts;
    int list;
    char list_path[PATH_MAX];
} Run;

/* The agent can't pack, so the interim name goes without this. */
static const char *packing_suffix(const Run *run) {
    const char *file = run->options->file;
    return file + strlen(file) - (format_is_packed(file) ? strlen(".gz") : 0);
}

static bool check_writable(const Options *options, Error *error) {
    char path[PATH_MAX];
    Draft draft;
    if (!pattern_expand(options->file, getpid(), 0, path, error) || !draft_open(&draft, path, error)) {
        return false;
    }
    draft_discard(&draft);
    return true;
}

static bool prepare(Run *run, Error *error) {
    Options *options = run->options;
    if (!pattern_make_absolute(options->file, error) ||
        (*options->log && !pattern_make_absolute(options->log, error)) || !check_writable(options, error)) {
        return false;
    }
    snprintf(run->list_path, sizeof run->list_path, "/tmp/.jplumb-XXXXXX");
    return (run->list = mkostemp(run->list_path, O_CLOEXEC)) >= 0 ||
           fail(error, "cannot make a file in /tmp: %m");
}

static bool agent_string(const Run *run, Buffer *out, Error *error) {
    static Options agent;
    const char *file = run->options->file;
    Buffer name = {0};
    buffer_printf(&name, "%.*s%s%s", (int)(name_in_path(file) - file), file,
                  run->converts ? interim_prefix : "", name_in_path(file));
    if (name.failed) {
        return fail(error, "out of memory");
    }
    name.data[name.size - strlen(packing_suffix(run))] = '\0';
    agent = *run->options;
    options_forget(&agent, FOR_VIEW);
    bool set = options_assign(&agent, "file", buffer_text(&name).data, error) &&
               options_assign(&agent, "output", "jfr", error) &&
               options_assign(&agent, "runlist", run->list_path, error);
    options_format(&agent, out);
    buffer_free(&name);
    return set;
}

/* The JVM splits the variable at blanks outside quotes, and a quoted run can't hold its own kind of quote. */
static bool set_environment(const Run *run, Error *error) {
    char library[PATH_MAX];
    Buffer argument = {0}, value = {0};
    if (!find_installed("lib/libjplumb.so", library, error) ||
        (strchr(library, '=') && !fail(error, "the JVM can't load %s: its path holds '='", library))) {
        return false;
    }
    buffer_printf(&argument, "-agentpath:%s=", library);
    bool made = agent_string(run, &argument, error);
    const char *earlier = getenv("JAVA_TOOL_OPTIONS");
    buffer_printf(&value, "%s%s", earlier ? earlier : "", earlier ? " " : "");
    for (size_t i = 0; i < argument.size; i++) {
        char character = (char)argument.data[i];
        buffer_printf(&value,
                      character == '"'                    ? "'%c'"
                      : strchr(" \t\n\r\v\f'", character) ? "\"%c\""
                                                          : "%c",
                      character);
    }
    made = made && ((!value.failed && setenv("JAVA_TOOL_OPTIONS", buffer_text(&value).data, 1) == 0) ||
                    fail(error, "out of memory"));
    buffer_free(&argument);
    buffer_free(&value);
    return made;
}

/* Signals from the terminal reach the child by themselves. Those that were sent to us alone are passed on. */
static bool launch_and_wait(char **words, int *status) {
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t awaited, original;
    posix_spawnattr_t attributes;
    pid_t child;
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        sigaddset(&awaited, passed_on[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &original);
    int failure_number = posix_spawnp(&child, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    for (siginfo_t info; !failure_number && waitpid(child, status, WNOHANG) == 0;) {
        if (sigwaitinfo(&awaited, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL) {
            kill(child, info.si_signo);
        }
    }
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0) {
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    errno = failure_number;
    return !failure_number;
}

/* Sets `paths` to the files in the list that still exist, as pointers into `list`. */
static void read_list(const Run *run, Buffer *list, Buffer *paths) {
    struct stat status;
    Interner seen = {0};
    if (fstat(run->list, &status) != 0 || !buffer_extend(list, (size_t)status.st_size + 1) ||
        !file_read_at(run->list, list->data, (size_t)status.st_size, 0)) {
        return;
    }
    for (char *path = (char *)list->data; path < (char *)list->data + list->size; path += strlen(path) + 1) {
        if (*path && access(path, F_OK) == 0 &&
            interner_add_text(&seen, text_of(path)) > BUFFER_COUNT(paths, char *)) {
            buffer_append(paths, &path, sizeof path);
        }
    }
    interner_free(&seen);
}

static void show_top(const Run *run, char **paths, size_t count) {
    static Options options;
    Inputs inputs = {paths, count, 0};
    Buffer text = {0};
    Error error;
    options = *run->options;
    options.rows = OPTION_GIVEN(&options, rows) ? options.rows : TOP_ROWS;
    if (output_top(&inputs, &options, wants_colour(STDERR_FILENO), &text, &error)) {
        fprintf(stderr, "\n%s\n", buffer_text(&text).data);
    } else {
        log_message(LOG_INFO, "%s", error.text);
    }
    buffer_free(&text);
}

static bool deliver(const Run *run, char *path) {
    char final[PATH_MAX];
    const char *name = name_in_path(path);
    Error error;
    if (!run->converts || !text_starts_with(text_of(name), interim_prefix)) {
        log_message(LOG_INFO, "wrote %s", path);
        return true;
    }
    snprintf(final, sizeof final, "%.*s%s%s", (int)(name - path), path, name + strlen(interim_prefix),
             packing_suffix(run));
    log_configure("", LOG_ERROR, &error); /* the table has shown the warnings */
    bool converted = output_convert(&(Inputs){&path, 1, 0}, run->options, run->format, final, &error);
    log_configure("", run->options->quiet ? LOG_WARN : LOG_INFO, &(Error){""});
    if (converted) {
        unlink(path);
        log_message(LOG_INFO, "wrote %s", final);
        return true;
    }
    strncat(final, ".jfr", sizeof final - strlen(final) - 1);
    log_message(LOG_ERROR, "%s; the recording is in %s", error.text, rename(path, final) == 0 ? final : path);
    return false;
}

static bool finish(const Run *run) {
    Buffer list = {0}, paths = {0};
    read_list(run, &list, &paths);
    size_t count = BUFFER_COUNT(&paths, char *);
    bool delivered = true;
    if (!count) {
        log_message(LOG_WARN, "nothing was recorded: no JVM started, or the agent has said why above");
    } else if (!run->options->quiet) {
        show_top(run, BUFFER_ITEMS(&paths, char *), count);
    }
    for (size_t i = 0; i < count; i++) {
        delivered = deliver(run, BUFFER_ITEMS(&paths, char *)[i]) && delivered;
    }
    buffer_free(&list);
    buffer_free(&paths);
    return delivered;
}

static int pass_on(int status) {
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* ours would replace the child's */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
        return 128 + WTERMSIG(status);
    }
    return WEXITSTATUS(status);
}

int run_command(Arguments *arguments) {
    Options *options = &arguments->options;
    Run run = {.options = options, .list = -1};
    Error error;
    if (!format_of_recording(options, &run.format, &error)) {
        return misuse(&error);
    }
    if (!*options->file) {
        snprintf(options->file, sizeof options->file, "jplumb-%%p%s", format_suffix(run.format));
    }
    run.converts = run.format != FORMAT_JFR || format_is_packed(options->file);
    log_configure("", options->quiet ? LOG_WARN : LOG_INFO, &error);
    int status = 0;
    if (!prepare(&run, &error) || !set_environment(&run, &error)) {
        status = W_EXITCODE(failure(&error), 0);
    } else if (!launch_and_wait(arguments->words, &status)) {
        status = W_EXITCODE(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, 0);
        log_message(LOG_ERROR, "cannot run %s: %m", arguments->words[0]);
    } else if (!finish(&run) && status == 0) {
        status = W_EXITCODE(EXIT_FAILURE, 0);
    }
    if (run.list >= 0) {
        unlink(run.list_path);
    }
    return pass_on(status);
}
