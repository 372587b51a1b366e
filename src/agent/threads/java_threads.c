#include "agent/threads/java_threads.h"

#include "agent/jvmti/jvm.h"
#include "agent/threads/thread_filter.h"
#include "os/thread.h"

/* Never held over a JNI call, which can wait for a safepoint, or for ever once the JVM is exiting. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CpuSampler *_Atomic sampler;
static ThreadTable *threads;

void java_threads_connect(CpuSampler *new_sampler, ThreadTable *new_roster) {
    pthread_mutex_lock(&lock);
    sampler = new_sampler;
    threads = new_roster;
    pthread_mutex_unlock(&lock);
}

static bool needs_name(pid_t tid) {
    bool needs = false;
    pthread_mutex_lock(&lock);
    if (threads) {
        pthread_mutex_lock(&threads->lock);
        uint32_t number = thread_table_find(threads, tid);
        ThreadSlot *slot = &threads->slots[number];
        const OverflowThread *unslotted = overflow_find(&threads->overflow, tid);
        needs = number != OTHER_THREADS ? !slot->java_id || atomic_exchange(&slot->sampled, false)
                                        : unslotted && !unslotted->java_thread;
        pthread_mutex_unlock(&threads->lock);
    }
    pthread_mutex_unlock(&lock);
    return needs;
}

static void set_name(const JavaThread *thread) {
    pthread_mutex_lock(&lock);
    if (threads) {
        pthread_mutex_lock(&threads->lock);
        uint32_t number = thread_table_find(threads, thread->tid);
        if (number != OTHER_THREADS || overflow_find(&threads->overflow, thread->tid)) {
            thread_table_name(threads, number, thread);
        }
        pthread_mutex_unlock(&threads->lock);
    }
    pthread_mutex_unlock(&lock);
}

void java_threads_update_names(JNIEnv *env) {
    jvm_describe_threads(env, needs_name, set_name);
}

static void announce(const JavaThread *thread) {
    pthread_mutex_lock(&lock);
    if (sampler) {
        cpu_sampler_thread_starts(sampler, thread);
    }
    pthread_mutex_unlock(&lock);
}

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti;
    if (sampler) {
        jvm_describe_thread(env, thread, announce);
    }
}

void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    thread_filter_remove(thread_id());
    pthread_mutex_lock(&lock);
    if (sampler) {
        cpu_sampler_thread_ends(sampler);
    }
    pthread_mutex_unlock(&lock);
}
