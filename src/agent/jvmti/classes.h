/* The classes that are loaded, and their methods. */
#pragma once

#include <jvmti.h>

#include "agent/classfile/classfile.h"

typedef struct {
    const char *class_name, *name, *descriptor;
} MethodQuery;

/* `method` is a java.lang.reflect.Executable, and `index` is that of the query that it matches. */
typedef void (*MethodVisitor)(JNIEnv *env, jobject method, size_t index, void *state);

/* Visits the methods that match a query, in every initialised class that has the query's class name. */
void classes_find_methods(JNIEnv *env, const MethodQuery *queries, size_t count, MethodVisitor visit,
                          void *state);

/* The name is as in java/lang/String. Arrays are left out. */
typedef void (*ClassVisitor)(JNIEnv *env, jclass class, Text name, void *state);
void classes_visit(JNIEnv *env, ClassVisitor visit, void *state);

/* Visits a class's methods, or none if it is not linked yet. */
typedef void (*MethodInfoVisitor)(jmethodID method, const MethodInfo *info, void *state);
void class_visit_methods(jclass class, Text class_name, MethodInfoVisitor visit, void *state);
void method_visit(jmethodID method, Text class_name, MethodInfoVisitor visit, void *state);

/* The name in a class's signature. */
Text class_name_in(const char *signature);

/* HotSpot's Method; 0 if it is not found. */
uintptr_t method_address(JNIEnv *env, jmethodID id);

/* The function that a native method is bound to; NULL if that is not found. */
void *method_native_function(JNIEnv *env, jmethodID id);

bool class_is_initialised(jclass class);

/* Links a class, or waits for the thread that is doing so. False if it can't be linked. */
bool class_link(JNIEnv *env, jclass class);

/* A class's name as recordings have it, such as java/lang/String or [I. Free it with class_name_free. */
typedef struct {
    Text text;
    char *signature;
} ClassName;

ClassName class_name_get(jclass class);
ClassName class_name_of_object(JNIEnv *env, jobject object);
void class_name_free(ClassName name);
