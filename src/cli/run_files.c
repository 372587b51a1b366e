#include "cli/run_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/libc.h"
#include "base/log.h"
#include "base/min_max.h"
#include "base/pattern.h"
#include "base/unicode.h"
#include "cli/closing.h"
#include "cli/command.h"
#include "cli/output.h"
#include "jfr/provenance.h"
#include "os/file.h"
#include "os/file_lock.h"

enum { MOST_CLOSINGS = 8 };

typedef struct {
    char path[PATH_MAX];
    pid_t pid;
    bool is_live;
    char jvm[256]; /* as in "com.example.Main, JVM 123" */
} RunFile;

bool run_check_output(const RunContext *run, Error *error) {
    ReplacePolicy policy = output_policy(run->options, run->format);
    return file_rule_check(run->options->file, &policy, error);
}

static void name_jvm(RunFile *file, Provenance provenance) {
    Buffer name = {0};
    unicode_append_printable(&name, text_of(provenance.main_class));
    file->pid = provenance.jvm.pid;
    snprintf(file->jvm, sizeof file->jvm, "%.*s%sJVM %d", (int)MIN(name.size, 200), buffer_text(&name).data,
             name.size ? ", " : "", file->pid);
    buffer_free(&name);
}

/* Appends a RunFile for each listed file that still exists, without duplicates. */
static void read_list(const RunContext *run, Buffer *files) {
    struct stat status;
    Buffer list = {0};
    Interner seen = {0};
    bool is_read = fstat(run->list, &status) == 0 && buffer_extend(&list, (size_t)status.st_size + 1) &&
                   file_read_at(run->list, list.data, (size_t)status.st_size, 0);
    for (char *path = (char *)list.data; is_read && path < (char *)list.data + list.size;
         path += strlen(path) + 1) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        bool is_new = fd >= 0 && interner_add_text(&seen, text_of(path)) > BUFFER_COUNT(files, RunFile);
        RunFile *file = is_new ? buffer_extend(files, sizeof *file) : NULL;
        if (file) {
            snprintf(file->path, sizeof file->path, "%s", path);
            name_jvm(file, provenance_of(fd));
            file->is_live = file_lock_is_surely_held(fd, FILE_LOCK_WRITING);
        }
        close(fd);
    }
    interner_free(&seen);
    buffer_free(&list);
}

bool run_has_file_of(const RunContext *run, pid_t jvm) {
    Buffer files = {0};
    bool has_one = false;
    read_list(run, &files);
    for (size_t i = 0; i < BUFFER_COUNT(&files, RunFile); i++) {
        has_one |= BUFFER_ITEMS(&files, RunFile)[i].pid == jvm;
    }
    buffer_free(&files);
    return has_one;
}

static void set_quiet(const RunContext *run, bool is_quiet) {
    log_configure("", is_quiet ? LOG_ERROR : run->options->quiet ? LOG_WARN : LOG_INFO, &(Error){""});
}

typedef struct {
    __uint128_t rank; /* orders files by their CPU samples, then by all their samples, and then by duration */
    bool is_empty;    /* it could be read, and has no samples */
} FileActivity;

static FileActivity activity_of(RunFile *file) {
    Options options;
    Profile profile;
    uint64_t samples = 0;
    options_init(&options);
    options.raw = true;
    bool is_read = inputs_load(&(Inputs){(char *[]){file->path}, 1, 0}, &options, (Detail){.all_kinds = true},
                               &profile, &(Error){""});
    FOR_EACH_SERIES(series, &profile) {
        samples += series->sum.count;
    }
    __uint128_t rank = (__uint128_t)profile_series(&profile, series_key_of("jdk.ExecutionSample"))->sum.count
                           << 88 |
                       (__uint128_t)samples << 48 | profile_duration(&profile) / MICROSECOND;
    profile_free(&profile);
    return (FileActivity){rank, is_read && !samples};
}

/* The first JVM took the name that the user gave, but that is often a script's `java -version`. Renaming is
 * safe while an agent still writes, because the agent finds its file's new name. */
static void give_name_to_busiest(const RunContext *run, RunFile *files, size_t count) {
    char named[PATH_MAX + sizeof RUN_TEMPORARY_SUFFIX], plain[PATH_MAX];
    Error error;
    NameShape shape;
    pattern_shape(run->options->file, &shape);
    if (count < 2 || shape.has_fields || !pattern_expand(run->options->file, 0, 0, plain, &error)) {
        return;
    }
    snprintf(named, sizeof named, "%s%s", plain, run->converts ? RUN_TEMPORARY_SUFFIX : "");
    RunFile *holder = NULL, *busiest = files;
    __uint128_t most = 0;
    follow_trusted_links(named, plain, &error);
    set_quiet(run, true);
    for (RunFile *file = files; file < files + count; file++) {
        __uint128_t activity = activity_of(file).rank;
        holder = strcmp(file->path, plain) == 0 ? file : holder;
        busiest = activity > most ? file : busiest;
        most = activity > most ? activity : most;
    }
    set_quiet(run, false);
    if (holder && holder != busiest && pattern_insert_number(named, "-", (uint64_t)holder->pid, &error) &&
        file_rule_rename(plain, named)) {
        snprintf(holder->path, PATH_MAX, "%.*s", PATH_MAX - 1, named);
        if (file_rule_rename(busiest->path, plain)) {
            memcpy(busiest->path, plain, PATH_MAX);
        }
    }
}

static void show_closing(const RunContext *run, RunFile *files, size_t count, const RunFile *jvm) {
    Buffer text = {0}, paths = {0};
    Error error;
    for (size_t i = 0; i < count; i++) {
        buffer_append(&paths, &(char *){files[i].path}, files[i].pid == jvm->pid ? sizeof(char *) : 0);
    }
    Inputs inputs = {BUFFER_ITEMS(&paths, char *), BUFFER_COUNT(&paths, char *), 0};
    if (closing_write(&inputs, run->options,
                      (ClosingStyle){TABLE_IF_ASKED, .colour = wants_colour(STDERR_FILENO)}, &text, &error)) {
        fprintf(stderr, "\n%s\n%s\n", jvm->jvm, buffer_text(&text).data);
    } else {
        log_message(LOG_INFO, "%s: %s", jvm->jvm, error.text);
    }
    buffer_free(&text);
    buffer_free(&paths);
}

/* One for each JVM. A build can start hundreds, and then the rest are only listed with their files. */
static void show_closings(const RunContext *run, RunFile *files, size_t count) {
    for (size_t i = 0, shown = 0; i < count && shown < MOST_CLOSINGS; i++) {
        size_t first = 0;
        while (files[first].pid != files[i].pid) {
            first++;
        }
        set_quiet(run, true);
        bool is_shown =
            first == i && (files[count - 1].pid == files[0].pid || !activity_of(&files[i]).is_empty);
        set_quiet(run, false);
        if (is_shown) {
            show_closing(run, files, count, &files[i]);
            shown++;
        }
    }
}

/* Turns a.html.jplumb-run-12.jfr into a-12.html. */
static bool name_output(const char *temporary, char output[PATH_MAX], Error *error) {
    char *mark = NULL;
    for (char *at = memcpy(output, temporary, PATH_MAX); (at = strstr(at, RUN_TEMPORARY_MARK)); at++) {
        mark = at;
    }
    if (!mark) {
        return fail(error, "its name has changed");
    }
    const char *numbers = temporary + (mark - output) + strlen(RUN_TEMPORARY_MARK);
    *mark = '\0';
    bool is_named = true;
    for (char *end; is_named && *numbers == '-'; numbers = end) {
        is_named = pattern_insert_number(output, "-", strtoull(numbers + 1, &end, 10), error);
    }
    return is_named;
}

/* With one JVM, its table has named it. */
static void mention_file(const char *path, const RunFile *file, bool has_others) {
    log_message(LOG_INFO, "wrote %s%s%s", path, has_others ? ", of " : "", has_others ? file->jvm : "");
}

/* Among several JVMs, one with no samples is no failure: a script's `java -version` seldom gets any. */
static bool convert(const RunContext *run, RunFile *file, bool has_others) {
    char output[PATH_MAX];
    struct stat status;
    Error error;
    ReplacePolicy policy = output_policy(run->options, run->format);
    set_quiet(run, true); /* the table has shown the warnings */
    bool is_converted = stat(file->path, &status) == 0 || fail(&error, "cannot read %s: %m", file->path);
    is_converted = is_converted && name_output(file->path, output, &error) &&
                   output_convert(&(Inputs){(char *[]){file->path}, 1, 0}, run->options, run->format, output,
                                  &policy, &error);
    bool is_needless = !is_converted && has_others && !file->is_live && activity_of(file).is_empty;
    set_quiet(run, false);
    if (is_needless) {
        file_rule_delete(file->path, &status);
        log_message(LOG_INFO, "%s ended before its first sample, and gets no file", file->jvm);
        return true;
    }
    if (!is_converted) {
        log_message(file->is_live ? LOG_WARN : LOG_ERROR, "%s; the recording is in %s", error.text, file->path);
        return file->is_live; /* a daemon that has only just begun has no samples */
    }
    file_rule_delete(file->path, &status);
    mention_file(output, file, has_others);
    return true;
}

static void mention_live_file(const RunContext *run, const RunFile *file) {
    bool has_limit = run->options->max_size || run->options->max_age;
    log_message(LOG_WARN, "JVM %d still runs, and keeps recording to %s%s; `jplumb stop %d` ends that",
                file->pid, file->path, has_limit ? "" : ", where it keeps at most the last 320 MB", file->pid);
}

bool run_finish_files(const RunContext *run) {
    Buffer list = {0};
    read_list(run, &list);
    RunFile *files = BUFFER_ITEMS(&list, RunFile);
    size_t count = BUFFER_COUNT(&list, RunFile);
    bool finished = true;
    give_name_to_busiest(run, files, count);
    if (!count) {
        log_message(LOG_WARN, "nothing was recorded: no JVM started, or the agent has said why above; if a JVM "
                              "printed an error about CDS, give --attach yes");
    } else if (!run->options->quiet) {
        show_closings(run, files, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (run->converts) {
            finished = convert(run, &files[i], count > 1) && finished;
        } else if (!files[i].is_live) {
            mention_file(files[i].path, &files[i], count > 1);
        }
        if (files[i].is_live) {
            mention_live_file(run, &files[i]);
        }
    }
    buffer_free(&list);
    return finished;
}
