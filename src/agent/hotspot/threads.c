#include "agent/hotspot/threads.h"

#include <pthread.h>
#include <unistd.h>

#include "arch/frames.h"

/* Global, like `vm`, and never changed after threads_init. */
static struct {
    pthread_key_t key;     /* under which HotSpot keeps each thread's own Thread */
    size_t env_offset;     /* of the JNIEnv in a JavaThread */
    Address jni_functions; /* the table that every JNIEnv points to, by which a JavaThread is recognised */
} java_threads;

bool threads_init(Address java_thread, Address jni_env, Error *error) {
    long keys = sysconf(_SC_THREAD_KEYS_MAX); /* musl has fewer than glibc's headers say */
    java_threads.env_offset = jni_env - java_thread;
    java_threads.jni_functions = load_word(jni_env);
    for (java_threads.key = 0; java_thread && java_threads.key < keys; java_threads.key++) {
        if ((Address)pthread_getspecific(java_threads.key) == java_thread) {
            return true;
        }
    }
    return fail(error, "this JVM's layout is unknown: no thread key holds Thread.eetop");
}

bool thread_is_java(Address thread) {
    return could_be_pointer(thread) &&
           load_word(thread + java_threads.env_offset) == java_threads.jni_functions;
}

Address thread_current(void) {
    /* Unlike a __thread variable, a key is read with no lock and no allocation. */
    Address thread = (Address)pthread_getspecific(java_threads.key);
    return thread_is_java(thread) ? thread : 0;
}

pid_t thread_tid(Address java_thread) {
    Address os_thread = load_pointer(java_thread, vm.thread.os_thread);
    return os_thread ? load_i32(os_thread + vm.thread.os_thread_id) : 0;
}

uint64_t thread_allocated_bytes(void) {
    Address thread = thread_current(), buffer = thread + vm.allocated.tlab;
    return thread ? load_word(thread + vm.allocated.bytes) + load_word(buffer + vm.allocated.tlab_top) -
                        load_word(buffer + vm.allocated.tlab_start)
                  : 0;
}

FrameRegs anchor_position(Address anchor) {
    FrameRegs at = {.pc = strip_return_address(load_word(anchor + vm.anchor.pc)),
                    .sp = load_word(anchor + vm.anchor.sp),
                    .fp = load_word(anchor + vm.anchor.fp)};
    if (at.sp && !at.pc) {
        at.pc = return_address_below(at.sp); /* HotSpot often sets only sp, and lets the call save the pc */
    }
    return at;
}
