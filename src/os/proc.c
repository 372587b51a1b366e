#include "os/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/min_max.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/thread.h"

bool proc_list_threads(Buffer *tids) {
    DIR *directory = opendir("/proc/self/task");
    if (!directory) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0) {
            buffer_append(tids, &tid, sizeof tid);
        }
    }
    closedir(directory);
    return !tids->failed;
}

size_t proc_count_threads(void) {
    struct stat directory;
    return stat("/proc/self/task", &directory) == 0 ? directory.st_nlink - 2 : 0;
}

void proc_thread_name(pid_t tid, char name[THREAD_NAME_SIZE]) {
    char line[THREAD_NAME_SIZE + 1];
    size_t length = file_read_text(line, sizeof line, "/proc/self/task/%d/comm", tid);
    snprintf(name, THREAD_NAME_SIZE, "%.*s", length ? (int)length - 1 : 0, line);
}

/* In the text of a stat file, the field with this number in proc(5); empty if there is none. */
static const char *stat_field(const char *stat, int number) {
    const char *at = strrchr(stat, ')');
    for (int field = 2; at && field < number; field++) {
        at = strchr(at + 1, ' ');
    }
    return at ? at + 1 : "";
}

enum { STAT_STATE = 3, STAT_START_TIME = 22, STAT_STACK = 28, STAT_PROCESSOR = 39 };

int proc_thread_runnable_on(pid_t tid) {
    char text[1024];
    file_read_text(text, sizeof text, "/proc/self/task/%d/stat", tid);
    return *stat_field(text, STAT_STATE) == 'R' ? (int)strtol(stat_field(text, STAT_PROCESSOR), NULL, 10) : -1;
}

ThreadRunState proc_thread_run_state(pid_t tid) {
    char text[256];
    if (!file_read_text(text, sizeof text, "/proc/self/task/%d/syscall", tid)) {
        /* Only root can read that file in a process that is not dumpable, as after setcap. */
        file_read_text(text, sizeof text, "/proc/self/task/%d/stat", tid);
        char state = *stat_field(text, STAT_STATE);
        return (ThreadRunState){.activity = !state         ? THREAD_UNKNOWN
                                            : state == 'R' ? THREAD_RUNNING
                                                           : THREAD_ASLEEP};
    }
    char *pc = strrchr(text, ' '), *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;
    return sp && *text != '-' ? (ThreadRunState){THREAD_ASLEEP, strtoul(sp, NULL, 16), strtoul(pc, NULL, 16)}
                              : (ThreadRunState){.activity = THREAD_RUNNING};
}

/* The kernel updates its peak lazily, so that can lag behind the size. */
ResidentMemory proc_resident_memory(void) {
    char text[128], *rest;
    struct rusage usage = {0};
    file_read_text(text, sizeof text, "/proc/self/statm");
    strtoull(text, &rest, 10);
    uint64_t size = strtoull(rest, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    getrusage(RUSAGE_THREAD, &usage);
    return (ResidentMemory){size, MAX(size, (uint64_t)usage.ru_maxrss * KILOBYTE)};
}

static char *append_hex(char *at, uintptr_t number, char after) {
    for (int shift = (63 - __builtin_clzl(number | 1)) / 4 * 4; shift >= 0; shift -= 4) {
        *at++ = "0123456789abcdef"[number >> shift & 15];
    }
    *at = after;
    return at + 1;
}

bool proc_maps_file(uintptr_t start, size_t size) {
    static const char folder[] = "/proc/self/map_files/";
    char path[sizeof folder + 2 * sizeof "0123456789abcdef"], first;
    memcpy(path, folder, sizeof folder);
    append_hex(append_hex(path + sizeof folder - 1, start, '-'), start + round_up(size, getauxval(AT_PAGESZ)),
               '\0');
    return bare_system_call(SYS_readlinkat, AT_FDCWD, (long)path, (long)&first, 1) > 0;
}

void proc_read_status(ProcStatus *status, const char *path) {
    FILE *file = fopen(path, "re");
    char part[128];
    size_t size = 0;
    *status->text = '\0';
    for (bool begins_line = true;
         file && size + sizeof part < sizeof status->text && fgets(part, sizeof part, file);) {
        bool ends_line = strchr(part, '\n');
        size += begins_line && ends_line ? (size_t)snprintf(status->text + size, sizeof part, "%s", part) : 0;
        begins_line = ends_line;
    }
    if (file) {
        fclose(file);
    }
}

const char *proc_status_field(const char *status, const char *name) {
    char key[32];
    snprintf(key, sizeof key, "\n%s:\t", name);
    const char *line = strstr(status, key);
    return line ? line + strlen(key) : "";
}

uint64_t proc_free_signal_slots(void) {
    ProcStatus status;
    char *rest;
    proc_read_status(&status, "/proc/self/status");
    uint64_t used = strtoull(proc_status_field(status.text, "SigQ"), &rest, 10);
    uint64_t limit = *rest == '/' ? strtoull(rest + 1, NULL, 10) : UINT64_MAX;
    return limit - MIN(used, limit);
}

uint64_t proc_start_time(pid_t pid) {
    char text[1024];
    file_read_text(text, sizeof text, pid ? "/proc/%d/stat" : "/proc/self/stat", pid);
    uint64_t since_boot =
        strtoull(stat_field(text, STAT_START_TIME), NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + since_boot;
}

ProcessIdentity proc_identity(const char *folder) {
    char text[1024];
    ProcessIdentity identity;
    file_read_text(text, sizeof text, "%s/stat", folder);
    const char *name = text + strcspn(text, "(");
    snprintf(identity.text, sizeof identity.text, "%.*s %llu %llu",
             (int)MIN(strcspn(name, ")"), THREAD_NAME_SIZE), name,
             strtoull(stat_field(text, STAT_START_TIME), NULL, 10),
             strtoull(stat_field(text, STAT_STACK), NULL, 10));
    return identity;
}

MachineTime proc_machine_time(void) {
    enum { IDLE = 3, WAITING = 4, COLUMNS = 8 };
    char text[256];
    MachineTime time = {0};
    char *at = text + (file_read_text(text, sizeof text, "/proc/stat") > 3 ? strlen("cpu") : 0);
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t ticks = strtoull(at, &at, 10);
        time.total += ticks;
        time.busy += column == IDLE || column == WAITING ? 0 : ticks;
    }
    return time;
}
