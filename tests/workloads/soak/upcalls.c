/* The native half of Upcalls.java, built without frame pointers. Copies of it are the libraries that it loads.
 */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <stdint.h>

JNIEXPORT jlong JNICALL Java_Upcalls_down(JNIEnv *env, jclass class, jint depth) {
    jlong result =
        (*env)->CallStaticLongMethod(env, class, (*env)->GetStaticMethodID(env, class, "up", "(I)J"), depth);
    return (*env)->ExceptionCheck(env) ? 0 : result;
}

typedef struct {
    JavaVM *vm;
    jclass class;
    jint depth;
    jlong result;
} Visit;

static void *visit_jvm(void *argument) {
    Visit *visit = argument;
    JNIEnv *env;
    if ((*visit->vm)->AttachCurrentThread(visit->vm, (void **)&env, NULL) == JNI_OK) {
        visit->result = Java_Upcalls_down(env, visit->class, visit->depth);
        (*visit->vm)->DetachCurrentThread(visit->vm);
    }
    return NULL;
}

JNIEXPORT jlong JNICALL Java_Upcalls_downOnForeignThread(JNIEnv *env, jclass class, jint depth) {
    Visit visit = {.class = (*env)->NewGlobalRef(env, class), .depth = depth};
    pthread_t thread;
    (*env)->GetJavaVM(env, &visit.vm);
    if (pthread_create(&thread, NULL, visit_jvm, &visit) == 0) {
        pthread_join(thread, NULL);
    }
    (*env)->DeleteGlobalRef(env, visit.class);
    return visit.result;
}

JNIEXPORT jlong work(void) {
    volatile uint64_t sum = 0;
    for (uint64_t i = 0; i < 100000; i++) {
        sum = sum * 3 + i;
    }
    return (jlong)sum;
}

JNIEXPORT jlong JNICALL Java_Upcalls_useLibrary(JNIEnv *env, jclass class, jstring path, jboolean keep) {
    (void)class;
    const char *text = (*env)->GetStringUTFChars(env, path, NULL);
    void *library = dlopen(text, RTLD_NOW);
    (*env)->ReleaseStringUTFChars(env, path, text);
    jlong (*its_work)(void);
    *(void **)&its_work = dlsym(library, "work");
    jlong result = its_work();
    if (!keep) {
        dlclose(library);
    }
    return result;
}
