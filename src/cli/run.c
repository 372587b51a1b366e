/* Launches a program with the agent in JAVA_TOOL_OPTIONS, which every JVM that it starts obeys.
 *
 * The agents always write JFR, and note their files in a list. Any other output is made from those files here,
 * so that it costs the JVM nothing and survives its crash. Standard output belongs to the program, so we print
 * only to standard error. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/target.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/pattern.h"
#include "cli/command.h"
#include "cli/run_attach.h"
#include "cli/run_files.h"
#include "os/clock.h"
#include "os/file_lock.h"
#include "report/format.h"

#define ATTACH_PERIOD (20 * MILLISECOND)
#define TIME_TO_BECOME_A_JVM (500 * MILLISECOND)
#define TIME_TO_RECORD (5 * SECOND)

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static bool prepare(RunContext *run, Error *error) {
    Options *options = run->options;
    if (!pattern_make_absolute(options->file, error) ||
        (*options->log && !pattern_make_absolute(options->log, error)) || !run_check_output(run, error)) {
        return false;
    }
    snprintf(run->list_path, sizeof run->list_path, "/tmp/.jplumb-XXXXXX");
    if ((run->list = mkostemp(run->list_path, O_CLOEXEC)) < 0) {
        return fail(error, "cannot make a file in /tmp: %m");
    }
    file_lock_take(run->list, FILE_LOCK_IN_USE); /* tells the agents that we are still running */
    return true;
}

static bool set_agent_options(const RunContext *run, Options *agent, Error *error) {
    char file[PATH_MAX + sizeof RUN_TEMPORARY_SUFFIX];
    snprintf(file, sizeof file, "%s%s", run->options->file, run->converts ? RUN_TEMPORARY_SUFFIX : "");
    *agent = *run->options;
    options_forget(agent, FOR_VIEW);
    return options_assign(agent, "file", file, error) && options_assign(agent, "output", "jfr", error) &&
           options_assign(agent, "runlist", run->list_path, error);
}

/* The JVM splits the variable at blanks outside quotes, and has no escapes. So each special character is quoted
 * on its own, with the other kind of quote. */
static bool add_tool_option(Text option, Error *error) {
    Buffer value = {0};
    const char *earlier = getenv("JAVA_TOOL_OPTIONS");
    buffer_printf(&value, "%s%s", earlier ? earlier : "", earlier ? " " : "");
    for (size_t i = 0; i < option.size; i++) {
        char character = option.data[i];
        buffer_printf(&value,
                      character == '"'                    ? "'%c'"
                      : strchr(" \t\n\r\v\f'", character) ? "\"%c\""
                                                          : "%c",
                      character);
    }
    bool is_set = !value.failed && setenv("JAVA_TOOL_OPTIONS", buffer_text(&value).data, 1) == 0;
    buffer_free(&value);
    return is_set || fail(error, "out of memory");
}

static bool load_at_start(const char *library, const Options *agent, Error *error) {
    Buffer option = {0};
    buffer_printf(&option, "-agentpath:%s=", library);
    options_format(agent, &option);
    bool is_set =
        (!strchr(library, '=') || fail(error, "the JVM can't load %s: its path holds '='", library)) &&
        (!option.failed || fail(error, "out of memory")) && add_tool_option(buffer_text(&option), error);
    buffer_free(&option);
    return is_set;
}

static bool set_environment(const RunContext *run, char *const *words, Attacher *attacher, Error *error) {
    Options *agent = &attacher->options;
    attacher->mark = run->list_path;
    if (!find_installed("lib/libjplumb.so", attacher->library, error) ||
        !set_agent_options(run, agent, error)) {
        return false;
    }
    const char *flag = run->options->attach == ATTACH_IF_NEEDED ? run_find_archive_flag(words) : NULL;
    if (!flag && run->options->attach != ATTACH_ALWAYS) {
        return load_at_start(attacher->library, agent, error);
    }
    if (flag) {
        log_message(LOG_INFO,
                    "a JVM that writes a CDS archive (%s) cannot load an agent at startup, so jplumb attaches "
                    "to each JVM after it has started",
                    flag);
    }
    attacher->attaches = true;
    return (setenv("JPLUMB_RUN", run->list_path, 1) == 0 || fail(error, "out of memory")) &&
           add_tool_option(text_of("-XX:+StartAttachListener"), error);
}

/* Signals from the terminal reach the child by themselves. Those that were sent to us alone are passed on. */
static bool launch_and_wait(char **words, Attacher *attacher, int *status) {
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
        struct timespec period = clock_timespec(ATTACH_PERIOD);
        if (attacher->attaches) {
            attacher_poll(attacher, NULL);
        }
        if (sigtimedwait(&awaited, &info, attacher->attaches ? &period : NULL) > 0 &&
            info.si_signo != SIGCHLD && info.si_code != SI_KERNEL) {
            kill(child, info.si_signo);
        }
    }
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0) {
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    errno = failure_number;
    return !failure_number;
}

/* A script that starts a daemon can exit before the daemon's JVM has started or made its file, so wait a
 * little. */
static bool finish(const RunContext *run, Attacher *attacher) {
    Target target;
    pid_t starting = 0;
    for (uint64_t began = clock_now();; nanosleep(&(struct timespec){.tv_nsec = ATTACH_PERIOD}, NULL)) {
        Buffer pids = {0};
        bool has_others = attacher_poll(attacher, &pids);
        starting = 0;
        for (const pid_t *pid = BUFFER_ITEMS(&pids, pid_t), *end = pid + BUFFER_COUNT(&pids, pid_t); pid < end;
             pid++) {
            bool is_jvm = target_inspect(&target, *pid, &(Error){""});
            has_others |= !is_jvm;
            starting = is_jvm && !run_has_file_of(run, target.inner_pid) ? *pid : starting;
        }
        buffer_free(&pids);
        if (clock_now() - began >= (starting ? TIME_TO_RECORD : has_others ? TIME_TO_BECOME_A_JVM : 0)) {
            break;
        }
    }
    if (starting) {
        log_message(LOG_WARN, "JVM %d still runs, and has no recording yet", starting);
    }
    return run_finish_files(run);
}

static int exit_like_child(int status) {
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* our core dump would replace the child's */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
        return 128 + WTERMSIG(status);
    }
    return WEXITSTATUS(status);
}

int run_command(Arguments *arguments) {
    Options *options = &arguments->options;
    RunContext run = {.options = options, .list = -1};
    Error error;
    if (!format_of_recording(options, &run.format, &error)) {
        return usage_error(&error);
    }
    if (!*options->file) {
        snprintf(options->file, sizeof options->file, "jplumb-%%p%s", format_suffix(run.format));
    }
    run.converts = run.format != FORMAT_JFR || format_is_packed(options->file);
    log_configure("", options->quiet ? LOG_WARN : LOG_INFO, &error);
    int status = 0;
    Attacher attacher = {0};
    if (!prepare(&run, &error) || !set_environment(&run, arguments->words, &attacher, &error)) {
        status = W_EXITCODE(failure(&error), 0);
    } else if (!launch_and_wait(arguments->words, &attacher, &status)) {
        status = W_EXITCODE(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, 0);
        log_message(LOG_ERROR, "cannot run %s: %m", arguments->words[0]);
    } else if (!finish(&run, &attacher) && status == 0) {
        status = W_EXITCODE(EXIT_FAILURE, 0);
    }
    if (run.list >= 0) {
        unlink(run.list_path);
    }
    table_free(&attacher.processes);
    return exit_like_child(status);
}
