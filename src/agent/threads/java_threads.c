#include "agent/threads/java_threads.h"

#include "agent/jvmti/jvm.h"
#include "agent/threads/thread_filter.h"
#include "agent/threads/thread_slots.h"
#include "os/gate.h"
#include "os/thread.h"

enum { MOST_SKIPPED_REVIEWS = 9 };

/* Global, because JVMTI's callbacks take no argument. No thread is inside the gate during a JNI call, which can
 * wait for a safepoint, or for ever once the JVM is exiting. */
static struct {
    Gate gate;                      /* lends the ThreadTracker */
    _Atomic uint64_t threads_added; /* at the last review */
    unsigned skipped_reviews;       /* the service thread's */
} process;

void java_threads_connect(ThreadTracker *tracker) {
    process.threads_added = 0;
    gate_open(&process.gate, tracker);
}

bool java_threads_disconnect(void) {
    return gate_shut(&process.gate);
}

/* NULL between recordings. */
static ThreadTable *lock_table(void) {
    const ThreadTracker *tracker = gate_enter(&process.gate);
    if (tracker) {
        pthread_mutex_lock(&tracker->table->lock);
    }
    return tracker ? tracker->table : NULL;
}

static void unlock_table(ThreadTable *table) {
    pthread_mutex_unlock(&table->lock);
    gate_leave(&process.gate);
}

static bool needs_name(pid_t tid) {
    ThreadTable *table = lock_table();
    if (!table) {
        return false;
    }
    uint32_t number = thread_table_find(table, tid);
    ThreadSlot *slot = &table->slots[number];
    const OverflowThread *unslotted = overflow_find(&table->overflow, tid);
    bool needs = number != OTHER_THREADS ? !slot->java_id || atomic_exchange(&slot->sampled, false)
                                         : unslotted && !unslotted->java_thread;
    unlock_table(table);
    return needs;
}

static void set_name(const JavaThread *thread) {
    ThreadTable *table = lock_table();
    if (table) {
        uint32_t number = thread_table_find(table, thread->tid);
        if (number != OTHER_THREADS || overflow_find(&table->overflow, thread->tid)) {
            thread_table_name(table, number, thread);
        }
        unlock_table(table);
    }
}

void java_threads_update_names(JNIEnv *env) {
    jvm_describe_threads(env, needs_name, set_name);
}

static bool has_news(void) {
    ThreadTable *table = lock_table();
    if (!table) {
        return false;
    }
    bool found = atomic_exchange(&process.threads_added, table->added) != table->added || table->overflow.count;
    pthread_mutex_unlock(&table->lock);
    for (uint32_t number = OTHER_THREADS + 1; !found && number < table->used; number++) {
        const ThreadSlot *slot = &table->slots[number];
        found = slot->sampled && slot->java_id && slot->tid;
    }
    gate_leave(&process.gate);
    return found;
}

void java_threads_review_names(JNIEnv *env) {
    if (has_news() || process.skipped_reviews++ == MOST_SKIPPED_REVIEWS) {
        process.skipped_reviews = 0;
        java_threads_update_names(env);
    }
}

static void enter_java(const JavaThread *thread) {
    ThreadTracker *tracker = gate_enter(&process.gate);
    if (tracker) {
        thread_slots_enter_java(tracker, thread);
        gate_leave(&process.gate);
    }
}

void java_threads_on_start(JNIEnv *env, jthread thread) {
    if (process.gate.open_for) {
        jvm_describe_thread(env, thread, enter_java);
    }
}

void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    thread_filter_remove(thread_id());
    ThreadTracker *tracker = gate_enter(&process.gate);
    if (tracker) {
        thread_slots_leave_java(tracker);
        gate_leave(&process.gate);
    }
}
