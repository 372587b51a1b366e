#include "os/cgroup.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/min_max.h"
#include "base/quantity.h"
#include "os/file.h"

static void consider_quota(const char *root, const char *group, void *state) {
    CpuQuota *tightest = state;
    char text[64];
    char *rest;
    long long quota, period;
    bool is_unified = file_read_text(text, sizeof text, "%s%s/cpu.max", root, group);
    if (is_unified) {
        quota = strtoll(text, &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else {
        file_read_text(text, sizeof text, "%s/cpu%s/cpu.cfs_quota_us", root, group);
        quota = strtoll(text, NULL, 10);
        file_read_text(text, sizeof text, "%s/cpu%s/cpu.cfs_period_us", root, group);
        period = strtoll(text, NULL, 10);
    }
    uint64_t millicpus = quota > 0 && period > 0 ? (uint64_t)MAX(1000 * quota / period, 1) : UINT64_MAX;
    if (millicpus < tightest->millicpus) {
        tightest->millicpus = millicpus;
        snprintf(tightest->folder, sizeof tightest->folder, "%.99s%s%.3900s", root, is_unified ? "" : "/cpu",
                 group);
    }
}

/* Visits the process's group and those around it. `controller` is between commas. */
static void visit_groups(const char *root, const char *membership, const char *controller,
                         void (*visit)(const char *root, const char *group, void *state), void *state) {
    for (const char *line = membership; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        char controllers[128] = ",";
        char group[PATH_MAX];
        bool unified = sscanf(line, "0::%4095[^\n]", group) == 1;
        if (!unified && sscanf(line, "%*[0-9]:%120[^:]:%4095[^\n]", controllers + 1, group) != 2) {
            continue;
        }
        controllers[strlen(controllers)] = ',';
        /* A container sees its own group at the root, which is the last one tried. */
        for (char *end = group + strlen(group); end && (unified || strstr(controllers, controller));
             end = strrchr(group, '/')) {
            *end = '\0';
            visit(root, group, state);
        }
    }
}

void cgroup_find_quota(const char *root, const char *membership, CpuQuota *quota) {
    quota->millicpus = UINT64_MAX;
    visit_groups(root, membership, ",cpu,", consider_quota, quota);
}

static void consider_memory(const char *root, const char *group, void *state) {
    uint64_t *tightest = state;
    char text[64];
    if (!file_read_text(text, sizeof text, "%s%s/memory.max", root, group)) {
        file_read_text(text, sizeof text, "%s/memory%s/memory.limit_in_bytes", root, group);
    }
    uint64_t limit = strtoull(text, NULL, 10);
    *tightest = limit ? MIN(*tightest, limit) : *tightest;
}

uint64_t cgroup_memory_limit(void) {
    char membership[8192];
    uint64_t limit = UINT64_MAX;
    file_read_text(membership, sizeof membership, "/proc/self/cgroup");
    visit_groups("/sys/fs/cgroup", membership, ",memory,", consider_memory, &limit);
    return limit;
}

void cgroup_find_own_quota(CpuQuota *quota) {
    char membership[8192];
    file_read_text(membership, sizeof membership, "/proc/self/cgroup");
    cgroup_find_quota("/sys/fs/cgroup", membership, quota);
}

uint64_t cgroup_available_millicpus(void) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0;
    uint64_t cpus = (uint64_t)(known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
    CpuQuota quota;
    cgroup_find_own_quota(&quota);
    return MIN(1000 * cpus, quota.millicpus);
}

static uint64_t number_after(const char *text, const char *key) {
    const char *line = strstr(text, key);
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

bool cgroup_read_throttling(const CpuQuota *quota, Throttling *throttling) {
    char text[1024];
    if (quota->millicpus == UINT64_MAX || !file_read_text(text, sizeof text, "%s/cpu.stat", quota->folder)) {
        return false;
    }
    *throttling = (Throttling){number_after(text, "nr_periods "), number_after(text, "nr_throttled "),
                               number_after(text, "throttled_time ") +
                                   number_after(text, "throttled_usec ") * MICROSECOND};
    return true;
}
