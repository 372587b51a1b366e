/* The service thread: our one thread that is attached to the JVM, which can therefore block it. It does the
 * recording's periodic work that needs JNI. It lives while a recording runs, and nobody joins it. */
#pragma once

#include <jni.h>
#include <stdint.h>

#include "base/error.h"

/* Times are clock_now's. */
typedef struct {
    /* Returns when to be called again, or 0 to let the thread end. `is_attached` is false until the thread has
     * attached, which it tries once that time has come. */
    uint64_t (*poll)(bool is_attached);

    /* Work for which it attaches at once. The second returns when to be called again. */
    bool (*needs_maintenance)(void);
    uint64_t (*maintain)(JNIEnv *env);

    /* About once a second, or less often if it is slow. */
    void (*update_names)(JNIEnv *env);
} ServiceTasks;

/* Starts the thread, unless it is still there. The tasks must last for ever. */
bool service_thread_start(const ServiceTasks *tasks, Error *error);

/* Makes the thread go through its tasks now. Any thread may call, at any time. */
void service_thread_wake(void);
