/* The Java classes that rewritten methods call, and their native methods. */
#pragma once

#include <jni.h>
#include <stdint.h>

#include "base/error.h"

/* A class that the agent defines in the boot loader. */
typedef struct {
    const jbyte *bytes, *end;
    jclass defined; /* NULL until then */
} ProbeClass;

/* Declares a ProbeClass for the compiled form of a Java file in java/probe/ or in a source's folder. */
#define EMBED_PROBE_CLASS(variable, class_name)                                                                \
    __asm__(".pushsection .rodata\n" #variable "_bytes: .incbin \"" PROBE_FOLDER "/" class_name                \
            ".class\"\n" #variable "_end:\n.popsection");                                                      \
    extern const jbyte variable##_bytes[] __attribute__((visibility("hidden")));                               \
    extern const jbyte variable##_end[] __attribute__((visibility("hidden")));                                 \
    static ProbeClass variable = {variable##_bytes, variable##_end, NULL}

/* Defines it, if that was not done yet. If the result is NULL, an exception is pending. */
jclass probe_class_define(JNIEnv *env, ProbeClass *class);

/* These take one caller at a time, and can be repeated. The first defines PROBE_CLASS. */
bool probe_define(JNIEnv *env, Error *error);

/* Calls probe_define, and binds native methods of `class`, defining that if need be. NULL means PROBE_CLASS. */
bool probe_bind(JNIEnv *env, ProbeClass *class, const JNINativeMethod *natives, size_t count, Error *error);

/* Calls the function from a method of a boot loader class. If the JDK's native methods are bound from anywhere
 * else, the JVM prints a warning. */
void probe_as_boot_loader(JNIEnv *env, void (*function)(JNIEnv *env, void *argument), void *argument);

/* What a native method is bound to until its first call. */
void *probe_unbound_function(void);

/* Each probe passes the serial number of the run that inserted it. A class that is being loaded during a stop
 * can keep its probes, which must then do nothing. */
uint16_t probe_serial(void);
void probe_next_serial(void);

static inline bool probe_is_current(jint serial) {
    return (uint16_t)serial == probe_serial();
}

/* A sandbox's loader can refuse PROBE_CLASS, and then a probe would throw. This calls the loader. */
bool probe_is_visible(JNIEnv *env, jobject loader);
