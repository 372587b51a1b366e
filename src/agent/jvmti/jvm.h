/* The agent's few dealings with the JVM through JNI and JVMTI. */
#pragma once

#include <jvmti.h>

#include "agent/buffer/thread_table.h"
#include "agent/writer/process_events.h"
#include "base/error.h"
#include "jfr/provenance.h"

/* Learns the JVM's layout and turns on precise debug records. Works before the VM has initialised.
 * `running` says that the JVM has been running without us. */
bool jvm_open(JavaVM *java_vm, bool running, const jvmtiEventCallbacks *callbacks, Error *error);

/* Readies the walker, and asks for thread events. Call on a Java thread once the VM has initialised. */
bool jvm_prepare(JNIEnv *env, Error *error);

const JvmFacts *jvm_facts(void);
JvmIdentity jvm_identity(void);

/* Makes room for a reference to each of the classes or threads. */
bool jvm_push_large_frame(JNIEnv *env);

/* Where a local reference's object is just now. */
static inline uintptr_t address_of_object(jobject object) {
    return *(volatile uintptr_t *)(void *)object;
}

/* Whether the JVM was running before we came. */
bool jvm_was_running(void);

/* NULL on a thread that is not the JVM's. */
JNIEnv *jvm_current_env(void);

/* Bytes of the Java heap that are in use, garbage too; 0 if unknown. For a thread of the JVM. */
uint64_t jvm_heap_used(void);

jvmtiEnv *jvm_tool(void);
void jvm_set_event(jvmtiEvent event, bool enabled);

/* A class of the boot loader, as a local reference. NULL if it has none, and then an exception may be pending.
 */
jclass jvm_boot_class(JNIEnv *env, const char *name);

/* The same, but it fills `kept` with a global reference, unless it has one. NULL if the JVM gives none now. */
jclass jvm_find_class(JNIEnv *env, jclass *kept, const char *name);

jthread jvm_current_thread(void);
uint64_t jvm_thread_id(JNIEnv *env, jthread thread);
bool jvm_thread_is_virtual(JNIEnv *env, jthread thread);

/* The JavaThread of a platform thread that is running; else 0. */
uintptr_t jvm_java_thread(JNIEnv *env, jthread thread);

/* The thread itself, unless it is a virtual one. NULL while that is unmounted. */
jthread jvm_carrier_of(JNIEnv *env, jthread thread);

/* The system's id of a platform thread that is running; else 0. */
pid_t jvm_thread_tid(JNIEnv *env, jthread thread);

typedef void (*JavaThreadVisitor)(const JavaThread *thread);

void jvm_describe_thread(JNIEnv *env, jthread thread, JavaThreadVisitor visit);

/* Describes each platform thread that `wanted` asks for. */
void jvm_describe_threads(JNIEnv *env, bool (*wanted)(pid_t tid), JavaThreadVisitor visit);

/* For a thread of our own. Attaching returns NULL if the JVM refuses. */
JNIEnv *jvm_attach_daemon(const char *name);
void jvm_detach(void);
