/* The class of java/probe, which rewritten methods call, and what it records. */
#pragma once

#include <jni.h>
#include <stdint.h>

#include "base/error.h"

/* Later calls do nothing. */
bool probe_define(JNIEnv *env, Error *error);

/* Calls the function where it can bind the JDK's native methods. Elsewhere the JVM would print a warning. */
void probe_as_boot_loader(JNIEnv *env, void (*binder)(JNIEnv *env));

/* What a native method is bound to until its first call. */
void *probe_unbound_function(void);

/* One counted call in `every` is recorded, and no call that began before `since`. */
void probe_start(uint64_t since, uint64_t every);

/* Probes with an earlier serial number do nothing from now on. A class that is being loaded can keep some. */
void probe_stop(void);
uint16_t probe_serial(void);

/* A sandbox's loader can refuse the class, and then a probe would throw. This calls the loader. */
bool probe_is_visible(JNIEnv *env, jobject loader);

/* For the calling thread, whose innermost frames are so many probes and then the method. */
void probe_count(uint32_t probes);
void probe_trace(uint64_t start, uint64_t length, uint32_t probes);
