/* What a thread calls as it begins and ends a wait. This keeps wait_table.h up to date, and records the
 * wait. */
#pragma once

#include <jvmti.h>

#include "agent/sources/waits/wait_table.h"
#include "base/error.h"

bool open_waits_prepare(JNIEnv *env, Error *error);

/* An interval of 0 leaves that kind as it is. */
void open_waits_start(uint64_t wall_interval, uint64_t lock_interval);

/* `env` may be NULL. */
void open_waits_stop(JNIEnv *env);

/* `lock` is what the thread parks on, or NULL. */
void open_waits_begin(JNIEnv *env, jthread thread, jobject lock, const OpenWait *wait);

/* What the calling thread knows of the wait that it has just ended. */
typedef struct {
    OpenWait wait; /* with a start of 0 if the beginning was not seen */
    jobject lock;  /* NULL if it was for none */
    uint64_t timeout;
    bool is_absolute;
    uint32_t probes; /* how many of the innermost frames are the probe's, and left out */
} EndedWait;

/* Records the part that the writer has not recorded: as a wait for a lock, and if the thread was unmounted, as
 * wall-clock samples. */
void open_waits_end(JNIEnv *env, const EndedWait *ended);
