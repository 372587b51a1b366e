/* What /proc says about this process. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum { THREAD_NAME_SIZE = 16 };

typedef enum { THREAD_UNKNOWN, THREAD_RUNNING, THREAD_ASLEEP } ThreadActivity;

/* Appends each thread's id, as a pid_t. */
bool proc_list_threads(Buffer *tids);

/* Much cheaper than listing them. */
size_t proc_count_threads(void);

/* The kernel's name for the thread; empty if it has ended. */
void proc_thread_name(pid_t tid, char name[THREAD_NAME_SIZE]);

typedef struct {
    ThreadActivity activity;
    uintptr_t sp, pc; /* of the system call that it sleeps in; 0 if the kernel hides them */
} ThreadRunState;

/* Does not disturb the thread. One that waits for a CPU or a page counts as running. */
ThreadRunState proc_thread_run_state(pid_t tid);

/* The CPU on which the thread runs or waits to run; -1 if it is asleep. */
int proc_thread_runnable_on(pid_t tid);

typedef struct {
    uint64_t size, peak; /* in bytes */
} ResidentMemory;

ResidentMemory proc_resident_memory(void);

/* Whether exactly this range is a mapping of a file. Safe in a signal handler, and it leaves errno alone. */
bool proc_maps_file(uintptr_t start, size_t size);

/* What tells a process from all others in any pid namespace: its name, its start and where its stack is. */
typedef struct {
    char text[96];
} ProcessIdentity;

ProcessIdentity proc_identity(const char *folder);

/* Reads a status file without its long lines. `Groups` alone can be longer than any buffer. */
typedef struct {
    char text[4096];
} ProcStatus;
void proc_read_status(ProcStatus *status, const char *path);

/* In the text of any process's status file, what follows "\nName:\t"; empty if there is no such line. */
const char *proc_status_field(const char *status, const char *name);

/* How many more signals this user may queue. Each timer takes one. */
uint64_t proc_free_signal_slots(void);

/* When a process started, in nanoseconds since 1970; for 0, this one. */
uint64_t proc_start_time(pid_t pid);

/* Clock ticks since boot, summed over all of the machine's CPUs. */
typedef struct {
    uint64_t busy, total;
} MachineTime;

MachineTime proc_machine_time(void);
