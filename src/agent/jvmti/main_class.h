/* Finds the application's main class, by which recordings are told apart and its own code is recognised. */
#pragma once

#include <jni.h>
#include <stddef.h>

typedef jclass (*BootClassFinder)(JNIEnv *env, const char *name);

/* For a jar it reads the manifest, where Spring Boot has the true main class too. If that fails, the result is
 * the jar's name. It is empty for a JVM that the `java` command did not start. No argument is ever included. */
void main_class_find(JNIEnv *env, BootClassFinder find, const char *command, const char *class_path, char *name,
                     size_t capacity);
