/* The limits of a control group, of version 1 or 2, and the throttling that its CPU quota causes. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t millicpus;    /* UINT64_MAX for none */
    char folder[PATH_MAX]; /* of the group that has it */
} CpuQuota;

/* The tightest quota on the way up from a group. `membership` is the text of /proc/PID/cgroup, and `root` is
 * where the groups are mounted. */
void cgroup_find_quota(const char *root, const char *membership, CpuQuota *quota);
void cgroup_find_own_quota(CpuQuota *quota);

/* In bytes; UINT64_MAX if there is none. */
uint64_t cgroup_memory_limit(void);

/* How many CPUs the process can keep busy, in thousandths: its affinity, or its quota. */
uint64_t cgroup_available_millicpus(void);

/* Sums since the group was made. The time is added up over its CPUs. */
typedef struct {
    uint64_t periods, throttled_periods, time;
} Throttling;

/* False if there is no quota. */
bool cgroup_read_throttling(const CpuQuota *quota, Throttling *throttling);
