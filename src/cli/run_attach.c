#include "cli/run_attach.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "attach/attach.h"
#include "attach/preflight.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/proc.h"

#define TIME_TO_START (500 * MILLISECOND) /* after its socket appears, for a JVM without hsperfdata */

enum { DEEPEST_FILE = 3, MOST_FILES = 200, MOST_FOLDER_BYTES = 2048, LARGEST_FILE = 512 * 1024 };

typedef struct {
    unsigned files_left;
    const char *found;
    Buffer folders; /* that have been named so far, each ended by a NUL */
} FlagSearch;

static void search_text(FlagSearch *search, const char *text, unsigned depth);

static void add_folder(FlagSearch *search, const char *path) {
    size_t size = strlen(path) + 1;
    Text known = buffer_text(&search->folders);
    if (known.size + size <= MOST_FOLDER_BYTES && !memmem(known.data, known.size, path, size)) {
        buffer_append(&search->folders, path, size);
    }
}

static void blank_comments(char *text) {
    for (size_t length; *(text += strspn(text, " \t\r\n")); text += length) {
        length = strcspn(text, "\n");
        memset(text, ' ', *text == '#' ? length : 0);
    }
}

static void search_file(FlagSearch *search, const char *path, unsigned depth) {
    struct stat status;
    char real[PATH_MAX];
    if (!search->files_left || stat(path, &status) != 0 || !realpath(path, real)) {
        return;
    }
    if (S_ISDIR(status.st_mode)) {
        add_folder(search, real);
    }
    char *text = S_ISREG(status.st_mode) && status.st_size ? memory_allocate(LARGEST_FILE) : NULL;
    if (text && file_read_text(text, LARGEST_FILE, "%s", path)) {
        search->files_left--;
        *name_in_path(real) = '\0';
        add_folder(search, real);
        blank_comments(text);
        search_text(search, text, depth + 1); /* a binary file ends at its first NUL */
    }
    memory_free(text, LARGEST_FILE);
}

/* We can't expand a script's variables, so what follows one is tried in each folder that is known. */
static void search_word(FlagSearch *search, Text word, unsigned depth) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)word.size, word.data);
    search_file(search, path, depth);
    const char *tail = *word.data == '$' || *word.data == '/' ? memchr(word.data, '/', word.size) : NULL;
    for (size_t at = 0; tail && at < search->folders.size;
         at += strlen((char *)search->folders.data + at) + 1) {
        snprintf(path, sizeof path, "%s%.*s", search->folders.data + at, (int)(word.data + word.size - tail),
                 tail);
        search_file(search, path, depth);
    }
}

static void search_text(FlagSearch *search, const char *text, unsigned depth) {
    static const char *const flags[] = {"ArchiveClassesAtExit=",  "+AutoCreateSharedArchive", "-Xshare:dump",
                                        "+RecordDynamicDumpInfo", "AOTCacheOutput=",          "AOTMode=record",
                                        "AOTMode=create"};
    static const char breaks[] = " \t\r\n\"'`=@;&|<>()";
    for (size_t i = 0; i < COUNT_OF(flags) && !search->found; i++) {
        search->found = strstr(text, flags[i]) ? flags[i] : NULL;
    }
    for (size_t length; depth < DEEPEST_FILE && !search->found && *(text += strspn(text, breaks));
         text += length) {
        length = strcspn(text, breaks);
        search_word(search, (Text){text, length}, depth);
    }
}

static void search_program(FlagSearch *search, const char *name) {
    char path[PATH_MAX];
    const char *folders = getenv("PATH");
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folders, name);
        if (access(path, X_OK) == 0) {
            search_file(search, path, 0);
            return;
        }
    }
}

const char *run_find_archive_flag(char *const *words) {
    FlagSearch search = {MOST_FILES, .found = NULL};
    search_program(&search, *words);
    for (; *words; words++) {
        search_file(&search, *words, 0);
        search_text(&search, *words, 0);
    }
    for (char **variable = environ; *variable; variable++) {
        Text name = {*variable, strcspn(*variable, "=")};
        bool may_name_files = text_ends_with(name, "_OPTIONS") || text_ends_with(name, "_OPTS");
        search_text(&search, *variable, may_name_files ? 0 : DEEPEST_FILE);
    }
    buffer_free(&search.folders);
    return search.found;
}

/* The values in Attacher.processes. Any higher value is the time at which the attach socket was first seen. */
enum { PROCESS_NEW, PROCESS_DONE, PROCESS_OURS };

static uint64_t classify(const Attacher *attacher, pid_t pid) {
    char *environment = memory_allocate(LARGEST_FILE);
    size_t size = environment ? file_read_text(environment, LARGEST_FILE, "/proc/%d/environ", pid) : 0;
    bool has_mark = size && memmem(environment, size, attacher->mark, strlen(attacher->mark));
    memory_free(environment, LARGEST_FILE);
    if (has_mark) {
        return PROCESS_OURS;
    }
    /* A process in the middle of an exec has no environment yet. Unlike a kernel thread, it has an
     * executable. */
    char program[32];
    snprintf(program, sizeof program, "/proc/%d/exe", pid);
    return !size && access(program, F_OK) == 0 ? PROCESS_NEW : PROCESS_DONE;
}

static uint64_t try_to_attach(const Attacher *attacher, pid_t pid, uint64_t known) {
    Target target;
    char socket[64];
    Error error;
    if (!target_inspect(&target, pid, &error)) {
        return known;
    }
    snprintf(socket, sizeof socket, "/proc/%d/root/tmp/.java_pid%d", pid, target.inner_pid);
    known = known == PROCESS_OURS && access(socket, F_OK) == 0 ? clock_now() : known;
    if (known == PROCESS_OURS && target.started && preflight_attach_is_disabled(&target)) {
        log_message(
            LOG_WARN,
            "JVM %d is not profiled: it refuses attaching; if it writes no CDS archive, give --attach no", pid);
        return PROCESS_DONE;
    }
    if (known == PROCESS_OURS || !(preflight_jvm_has_started(&target) || clock_now() > known + TIME_TO_START)) {
        return known;
    }
    Buffer reply = {0};
    if (!attach_request(&target, (AttachRequest){attacher->library, &attacher->options, -1}, &reply, &error) &&
        target_is_alive(&target)) {
        log_message(LOG_WARN, "JVM %d is not profiled: %s", pid, error.text);
    }
    buffer_free(&reply);
    return PROCESS_DONE;
}

bool attacher_poll(Attacher *attacher, Buffer *pids) {
    bool has_undecided = false;
    Table present = {0};
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        uint64_t known = pid > 0 ? table_get(&attacher->processes, (uint64_t)pid) : PROCESS_DONE;
        known = known == PROCESS_NEW ? classify(attacher, pid) : known;
        known = known >= PROCESS_OURS && attacher->attaches ? try_to_attach(attacher, pid, known) : known;
        has_undecided |= known == PROCESS_NEW && proc_start_time(pid) + SECOND > proc_start_time(0);
        if (pid > 0 && known != PROCESS_NEW) {
            table_put(&present, (uint64_t)pid, known);
        }
        if (known >= PROCESS_OURS && pids) {
            buffer_append(pids, &pid, sizeof pid);
        }
    }
    if (processes) {
        closedir(processes);
    }
    table_free(&attacher->processes);
    attacher->processes = present;
    return has_undecided;
}
