#include "attach/target.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/libc.h"
#include "os/file.h"
#include "os/proc.h"

/* The number at `index` in a line of tab-separated numbers, or the last if there are fewer. */
static unsigned long column(const char *line, int index) {
    unsigned long value = 0;
    for (char *end; index-- >= 0 && *line >= '0' && *line <= '9'; line = end + (*end == '\t')) {
        value = strtoul(line, &end, 10);
    }
    return value;
}

static bool read_status(Target *target, Error *error) {
    enum { EFFECTIVE = 1, FEWEST_THREADS = 5 };
    char path[32];
    ProcStatus file;
    snprintf(path, sizeof path, "/proc/%d/status", target->pid);
    proc_read_status(&file, path);
    const char *status = file.text;
    if (!*status || *proc_status_field(status, "State") == 'Z') {
        return fail(error, "there is no process %d", target->pid);
    }
    pid_t leader = (pid_t)column(proc_status_field(status, "Tgid"), 0);
    if (leader != target->pid) {
        return fail(error, "%d is a thread; its process is %d", target->pid, leader);
    }
    target->inner_pid = (pid_t)column(proc_status_field(status, "NStgid"), INT_MAX);
    target->uid = (uid_t)column(proc_status_field(status, "Uid"), EFFECTIVE);
    target->gid = (gid_t)column(proc_status_field(status, "Gid"), EFFECTIVE);
    target->stopped = strncasecmp(proc_status_field(status, "State"), "t", 1) == 0;
    target->catches_quit = strtoull(proc_status_field(status, "SigCgt"), NULL, 16) >> (SIGQUIT - 1) & 1;
    target->hides_signals = !*proc_status_field(status, "SigCgt");
    target->started = column(proc_status_field(status, "Threads"), 0) >= FEWEST_THREADS;
    return true;
}

/* An emulator of another processor catches every signal, and maps the JVM's libraries as data. */
static void note_emulator(Target *target) {
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", target->pid);
    Text name = text_of(readlink(link, program, sizeof program - 1) > 0 ? name_in_path(program) : "");
    target->is_emulated = text_starts_with(name, "qemu-") || text_is(name, "rosetta");
    target->hides_signals |= target->is_emulated;
}

typedef struct {
    bool has_jvm, has_openj9, has_deleted_agent;
} MappedLibraries;

static void note_library(Target *target, char *path, MappedLibraries *found) {
    char *deleted = strstr(path, " (deleted)\n");
    path[deleted ? (size_t)(deleted - path) : strcspn(path, "\n")] = '\0';
    Text name = text_of(name_in_path(path));
    found->has_jvm |= text_is(name, "libjvm.so");
    found->has_openj9 |= text_starts_with(name, "libj9");
    target->uses_musl |= text_starts_with(name, "ld-musl-") || text_is(name, "libc.so"); /* one is a link */
    if (text_starts_with(name, "libjplumb") && !deleted) {
        snprintf(target->agent, sizeof target->agent, "%s", path);
    }
    found->has_deleted_agent |= text_starts_with(name, "libjplumb") && deleted;
}

static bool read_maps(Target *target, Error *error) {
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%d/maps", target->pid);
    FILE *maps = fopen(line, "re");
    if (!maps) {
        return fail(error, "cannot inspect process %d (%m); run as its user, uid %u, or as root", target->pid,
                    target->uid);
    }
    MappedLibraries found = {0};
    bool has_code_cache = false;
    while (fgets(line, sizeof line, maps)) {
        char *path = strchr(line, '/');
        has_code_cache |= strstr(line, " rwxp ") != NULL;
        if (path && (strstr(line, " r-xp ") || (target->is_emulated && strstr(line, " r--p ")))) {
            note_library(target, path, &found);
        } else if (path && strstr(line, " rw-s ") && strstr(path, "/hsperfdata_")) {
            snprintf(target->counters, sizeof target->counters, "%.*s", (int)strcspn(path, "\n"), path);
        }
    }
    fclose(maps);
    /* A deleted library's path may lead to another file by now, but glibc still finds it by its soname. */
    if (found.has_deleted_agent && !target->uses_musl) {
        snprintf(target->agent, sizeof target->agent, "libjplumb.so");
    }
    target->started &= has_code_cache;
    return found.has_openj9
               ? fail(error, "process %d is an OpenJ9 JVM, and only HotSpot can be profiled", target->pid)
               : found.has_jvm || fail(error, "process %d is not a HotSpot JVM", target->pid);
}

/* Where the status file has no NStgid, as before Linux 4.1 and under gVisor. The JVM names its counters' file
 * by it. Without that file, this looks in the target's own /proc for the process that has its identity. */
static pid_t find_inner_pid(const Target *target) {
    pid_t pid = target->pid, named = (pid_t)column(name_in_path(target->counters), 0);
    if (named) {
        return named;
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%d", pid);
    ProcessIdentity wanted = proc_identity(path);
    snprintf(path, sizeof path, "/proc/%d/root/proc", pid);
    DIR *processes = opendir(path);
    pid_t found = 0;
    for (const struct dirent *entry; processes && found != pid && (entry = readdir(processes));) {
        pid_t each = (pid_t)strtol(entry->d_name, NULL, 10);
        snprintf(path, sizeof path, "/proc/%d/root/proc/%d", pid, each);
        found = each > 0 && strcmp(proc_identity(path).text, wanted.text) == 0 ? each : found;
    }
    if (processes) {
        closedir(processes);
    }
    return found ? found : pid;
}

static bool takes_value(const char *option) {
    static const char *const options[] = {
        "-cp",           "-classpath",  "--class-path",   "-p",
        "--module-path", "--add-opens", "--add-exports",  "--add-modules",
        "--add-reads",   "--source",    "--patch-module", "--enable-native-access"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (strcmp(option, options[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void read_command_line(Target *target) {
    char text[256 * 1024];
    size_t size = file_read_text(text, sizeof text, "/proc/%d/cmdline", target->pid);
    const char *main = name_in_path(text); /* launchers such as javac are known by their own name */
    bool is_java = strcmp(main, "java") == 0, found = false;
    for (const char *previous = text, *word = text + strlen(text) + 1; word < text + size && !found;
         previous = word, word += strlen(word) + 1) {
        found = is_java && *word != '-' && *word != '@' && !takes_value(previous);
        main = found ? word : main;
    }
    snprintf(target->main, sizeof target->main, "%.255s", main);
}

bool target_inspect(Target *target, pid_t pid, Error *error) {
    *target = (Target){.pid = pid};
    if (!read_status(target, error)) {
        return false;
    }
    note_emulator(target);
    if (!read_maps(target, error)) {
        return false;
    }
    target->inner_pid = target->inner_pid ? target->inner_pid : find_inner_pid(target);
    read_command_line(target);
    return true;
}

void target_list(Buffer *targets) {
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        Target target;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && target_inspect(&target, pid, &(Error){""})) {
            buffer_append(targets, &target, sizeof target);
        }
    }
    if (processes) {
        closedir(processes);
    }
}

static bool is_named(const Target *target, const char *name) {
    const char *file = name_in_path(target->main); /* also the class of module/class */
    const char *last_dot = strrchr(file, '.');
    bool is_file = last_dot && (strcmp(last_dot, ".jar") == 0 || strcmp(last_dot, ".java") == 0);
    bool short_name =
        is_file ? strlen(name) == (size_t)(last_dot - file) && strncasecmp(file, name, strlen(name)) == 0
                : last_dot && strcasecmp(last_dot + 1, name) == 0;
    return short_name || strcasecmp(file, name) == 0 || strcmp(target->main, name) == 0;
}

bool target_find(Target *target, const char *name, Error *error) {
    if (*name && name[strspn(name, "0123456789")] == '\0') {
        unsigned long pid = strtoul(name, NULL, 10);
        return pid <= INT_MAX ? target_inspect(target, (pid_t)pid, error)
                              : fail(error, "there is no process %s", name);
    }
    Buffer all = {0}, pids = {0};
    size_t matches = 0;
    target_list(&all);
    for (size_t i = 0; i < BUFFER_COUNT(&all, Target); i++) {
        if (is_named(BUFFER_ITEMS(&all, Target) + i, name)) {
            *target = BUFFER_ITEMS(&all, Target)[i];
            buffer_printf(&pids, "%s%d", matches++ ? ", " : "", target->pid);
        }
    }
    if (matches > 1) {
        error_set(error, "several JVMs run %s; choose one by its pid: %s", name, buffer_text(&pids).data);
    } else if (matches == 0) {
        error_set(error, "no JVM runs %s; `jplumb list` shows those that you can reach", name);
    }
    buffer_free(&all);
    buffer_free(&pids);
    return matches == 1;
}

bool target_has_thread(const Target *target, const char *name) {
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/task", target->pid);
    DIR *threads = opendir(text);
    bool found = false;
    for (const struct dirent *entry; threads && !found && (entry = readdir(threads));) {
        file_read_text(text, sizeof text, "/proc/%d/task/%s/comm", target->pid, entry->d_name);
        found = text_starts_with(text_of(text), name);
    }
    if (threads) {
        closedir(threads);
    }
    return found;
}

bool target_is_alive(const Target *target) {
    Target now = {.pid = target->pid};
    return read_status(&now, &(Error){""});
}
