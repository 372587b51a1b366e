#include "agent/jvmti/main_class.h"

#include <limits.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/libc.h"

/* Calls a method that returns an object. NULL if the receiver is, or after any exception. */
static jobject call(JNIEnv *env, jobject receiver, const char *name, const char *descriptor, jobject argument) {
    if (!receiver || (*env)->ExceptionCheck(env)) {
        return NULL;
    }
    jmethodID method = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, receiver), name, descriptor);
    jobject result = method ? (*env)->CallObjectMethod(env, receiver, method, argument) : NULL;
    return (*env)->ExceptionCheck(env) ? NULL : result;
}

static jstring attribute_of(JNIEnv *env, jobject attributes, const char *key) {
    jstring text = attributes && !(*env)->ExceptionCheck(env) ? (*env)->NewStringUTF(env, key) : NULL;
    return call(env, attributes, "getValue", "(Ljava/lang/String;)Ljava/lang/String;", text);
}

static void read_manifest(JNIEnv *env, jclass jar_class, const char *path, char *name, size_t capacity) {
    jmethodID open = (*env)->GetMethodID(env, jar_class, "<init>", "(Ljava/lang/String;Z)V");
    jmethodID close = open ? (*env)->GetMethodID(env, jar_class, "close", "()V") : NULL;
    jstring text = close ? (*env)->NewStringUTF(env, path) : NULL;
    jobject jar = text ? (*env)->NewObject(env, jar_class, open, text, JNI_FALSE) : NULL;
    jobject manifest = call(env, jar, "getManifest", "()Ljava/util/jar/Manifest;", NULL);
    jobject attributes = call(env, manifest, "getMainAttributes", "()Ljava/util/jar/Attributes;", NULL);
    jstring found = attribute_of(env, attributes, "Start-Class");
    found = found ? found : attribute_of(env, attributes, "Main-Class");
    const char *characters = found ? (*env)->GetStringUTFChars(env, found, NULL) : NULL;
    if (characters) {
        snprintf(name, capacity, "%.*s", (int)strcspn(characters, " "), characters);
        (*env)->ReleaseStringUTFChars(env, found, characters);
    }
    (*env)->ExceptionClear(env);
    if (jar) {
        (*env)->CallVoidMethod(env, jar, close);
    }
}

/* With -jar, the class path is the jar, and the command begins with it. A module's class follows a slash. */
void main_class_find(JNIEnv *env, BootClassFinder find, const char *command, const char *class_path, char *name,
                     size_t capacity) {
    size_t length = strlen(class_path);
    bool is_jar =
        length && strncmp(command, class_path, length) == 0 && (!command[length] || command[length] == ' ');
    char word[PATH_MAX];
    snprintf(word, sizeof word, "%.*s", (int)(is_jar ? length : strcspn(command, " ")), command);
    snprintf(name, capacity, "%s", name_in_path(word));
    if (!is_jar && text_starts_with(text_of(name), "org.springframework.boot.loader.")) {
        snprintf(word, sizeof word, "%.*s", (int)strcspn(class_path, ":"), class_path);
        is_jar = true;
    }
    if (is_jar && (*env)->PushLocalFrame(env, 32) == JNI_OK) {
        jclass jar_class = find(env, "java/util/jar/JarFile");
        if (jar_class) {
            read_manifest(env, jar_class, word, name, capacity);
        }
        (*env)->PopLocalFrame(env, NULL);
    }
    (*env)->ExceptionClear(env);
}
