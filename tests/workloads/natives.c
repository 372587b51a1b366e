/* The native half of Natives.java, built without frame pointers. As an agent, it sets the scene for ours. */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile uint64_t sink;
static atomic_int signals_seen;

static jlong thread_cpu(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (jlong)time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noinline)) static void call_back(JNIEnv *env, jclass class) {
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "inner", "()V"));
    sink = (*env)->ExceptionCheck(env);
}

JNIEXPORT void JNICALL Java_Natives_down(JNIEnv *env, jclass class) {
    for (jlong end = thread_cpu() + 700000000; thread_cpu() < end;) {
        call_back(env, class);
    }
}

static void *foreign_work(void *argument) {
    jlong *nanos = argument;
    pthread_setname_np(pthread_self(), "foreign-0");
    jlong start = thread_cpu();
    while (thread_cpu() - start < *nanos) {
        for (int i = 0; i < 100000; i++) {
            sink = sink * 3 + 1;
        }
    }
    *nanos = thread_cpu() - start;
    return NULL;
}

JNIEXPORT jlong JNICALL Java_Natives_runForeignThreads(JNIEnv *env, jclass class, jint count,
                                                       jlong nanos_each) {
    (void)env, (void)class;
    jlong total = 0;
    for (jint i = 0; i < count; i++) {
        pthread_t thread;
        jlong nanos = nanos_each;
        pthread_create(&thread, NULL, foreign_work, &nanos);
        pthread_join(thread, NULL);
        total += nanos;
    }
    return total;
}

__attribute__((noinline)) static void *churn_memory(void *unused) {
    for (size_t i = 0; i < 20000; i++) {
        void *volatile block = malloc(1 + i * 7919 % 70000);
        free(block);
    }
    return unused;
}

JNIEXPORT void JNICALL Java_Natives_runAllocators(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++) {
        pthread_create(&threads[i], NULL, churn_memory, NULL);
    }
    churn_memory(NULL); /* those threads are too brief for wall-clock samples */
    for (size_t i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
    }
}

JNIEXPORT jint JNICALL Java_Natives_signalsSeen(JNIEnv *env, jclass class) {
    (void)env, (void)class;
    return signals_seen;
}

static void count_signal(int number) {
    (void)number;
    signals_seen++;
}

static void hide_field(JavaVM *vm, const char *name) {
    Dl_info library;
    dladdr((void *)(*vm)->GetEnv, &library);
    void *jvm = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    size_t stride = *(size_t *)dlsym(jvm, "gHotSpotVMStructEntryArrayStride");
    char *at = *(char **)dlsym(jvm, "gHotSpotVMStructs") +
               *(size_t *)dlsym(jvm, "gHotSpotVMStructEntryFieldNameOffset");
    for (const char **field; *(field = (const char **)(void *)at); at += stride) {
        *field = strcmp(*field, name) == 0 ? "_renamed" : *field;
    }
}

/* The option is a signal to own, or a field to take out of the JVM's structure tables. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *option, void *reserved) {
    (void)reserved;
    if (*option == '_') {
        hide_field(vm, option);
    } else {
        sigaction((int)strtol(option, NULL, 10),
                  &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART}, NULL);
    }
    return JNI_OK;
}
