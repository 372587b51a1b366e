#include "agent/threads/java_threads.h"

#include "agent/jvmti/jvm.h"
#include "agent/threads/thread_filter.h"
#include "agent/threads/thread_slots.h"
#include "os/thread.h"

/* Global, because JVMTI's callbacks take no argument. The lock is never held over a JNI call, which can wait
 * for a safepoint, or for ever once the JVM is exiting. */
static struct {
    pthread_mutex_t lock;
    ThreadTracker *_Atomic tracker;
} process = {PTHREAD_MUTEX_INITIALIZER, NULL};

void java_threads_connect(ThreadTracker *tracker) {
    pthread_mutex_lock(&process.lock);
    process.tracker = tracker;
    pthread_mutex_unlock(&process.lock);
}

static bool needs_name(pid_t tid) {
    bool needs = false;
    pthread_mutex_lock(&process.lock);
    if (process.tracker) {
        ThreadTable *table = process.tracker->table;
        pthread_mutex_lock(&table->lock);
        uint32_t number = thread_table_find(table, tid);
        ThreadSlot *slot = &table->slots[number];
        const OverflowThread *unslotted = overflow_find(&table->overflow, tid);
        needs = number != OTHER_THREADS ? !slot->java_id || atomic_exchange(&slot->sampled, false)
                                        : unslotted && !unslotted->java_thread;
        pthread_mutex_unlock(&table->lock);
    }
    pthread_mutex_unlock(&process.lock);
    return needs;
}

static void set_name(const JavaThread *thread) {
    pthread_mutex_lock(&process.lock);
    if (process.tracker) {
        ThreadTable *table = process.tracker->table;
        pthread_mutex_lock(&table->lock);
        uint32_t number = thread_table_find(table, thread->tid);
        if (number != OTHER_THREADS || overflow_find(&table->overflow, thread->tid)) {
            thread_table_name(table, number, thread);
        }
        pthread_mutex_unlock(&table->lock);
    }
    pthread_mutex_unlock(&process.lock);
}

void java_threads_update_names(JNIEnv *env) {
    jvm_describe_threads(env, needs_name, set_name);
}

static void enter_java(const JavaThread *thread) {
    pthread_mutex_lock(&process.lock);
    if (process.tracker) {
        thread_slots_enter_java(process.tracker, thread);
    }
    pthread_mutex_unlock(&process.lock);
}

void java_threads_on_start(JNIEnv *env, jthread thread) {
    if (process.tracker) {
        jvm_describe_thread(env, thread, enter_java);
    }
}

void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    thread_filter_remove(thread_id());
    pthread_mutex_lock(&process.lock);
    if (process.tracker) {
        thread_slots_leave_java(process.tracker);
    }
    pthread_mutex_unlock(&process.lock);
}
