/* Converts between Java strings and standard UTF-8. */
#pragma once

#include <jni.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the string, which may be null, and leaves a NUL after it. False if memory ran out. */
bool java_text_read(JNIEnv *env, jstring string, Buffer *out);

/* NULL, with an exception pending, if memory ran out. */
jstring java_text_make(JNIEnv *env, Text text);

/* Replaces any exception that is pending. */
void java_text_throw(JNIEnv *env, const char *class_name, const Error *error);
