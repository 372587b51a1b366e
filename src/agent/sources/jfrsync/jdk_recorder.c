#include "agent/sources/jfrsync/jdk_recorder.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/jvmti/java_text.h"
#include "agent/jvmti/jvm.h"
#include "agent/sources/jfrsync/jdk_import.h"
#include "os/clock.h"

#define STRING "Ljava/lang/String;"
#define OBJECT "Ljava/lang/Object;"
#define PATH "Ljava/nio/file/Path;"
#define CONFIGURATION "Ljdk/jfr/Configuration;"

enum { LOCAL_REFERENCES = 128 };

/* These three do nothing while an exception is pending, so that a series of calls needs only one check. */

static jstring string_of(JNIEnv *env, Text text) {
    return (*env)->ExceptionCheck(env) ? NULL : java_text_make(env, text);
}

/* Calls a constructor or a static method. */
static jobject call_static(JNIEnv *env, const char *class_name, const char *name, const char *signature, ...) {
    jclass class = (*env)->ExceptionCheck(env) ? NULL : jvm_boot_class(env, class_name);
    if (!class && !(*env)->ExceptionCheck(env)) {
        (*env)->ThrowNew(env, jvm_boot_class(env, "java/lang/NoClassDefFoundError"), class_name);
    }
    jmethodID method = !class         ? NULL
                       : *name == '<' ? (*env)->GetMethodID(env, class, name, signature)
                                      : (*env)->GetStaticMethodID(env, class, name, signature);
    va_list arguments;
    va_start(arguments, signature);
    jobject made = !method        ? NULL
                   : *name == '<' ? (*env)->NewObjectV(env, class, method, arguments)
                                  : (*env)->CallStaticObjectMethodV(env, class, method, arguments);
    va_end(arguments);
    return made;
}

/* A boolean result is dropped. */
static jobject call(JNIEnv *env, jobject target, const char *name, const char *signature, ...) {
    if ((*env)->ExceptionCheck(env)) {
        return NULL;
    }
    jclass class = (*env)->GetObjectClass(env, target);
    jmethodID method = (*env)->GetMethodID(env, class, name, signature);
    jobject result = NULL;
    va_list arguments;
    va_start(arguments, signature);
    if (method && text_ends_with(text_of(signature), ";")) {
        result = (*env)->CallObjectMethodV(env, target, method, arguments);
    } else if (method && text_ends_with(text_of(signature), "Z")) {
        (*env)->CallBooleanMethodV(env, target, method, arguments);
    } else if (method) {
        (*env)->CallVoidMethodV(env, target, method, arguments);
    }
    va_end(arguments);
    (*env)->DeleteLocalRef(env, class);
    return result;
}

/* Returns true if no exception is pending. Otherwise clears it, and puts its text in `error`. */
static bool check_exception(JNIEnv *env, Error *error) {
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    if (!thrown) {
        return true;
    }
    (*env)->ExceptionClear(env);
    Buffer text = {0};
    jstring description = call(env, thrown, "toString", "()" STRING);
    (*env)->ExceptionClear(env);
    java_text_read(env, description, &text);
    (*env)->ExceptionClear(env);
    error_set(error, "%s", buffer_text(&text).data);
    buffer_free(&text);
    return false;
}

static jobject path_of(JNIEnv *env, const char *path) {
    jobject file = call_static(env, "java/io/File", "<init>", "(" STRING ")V", string_of(env, text_of(path)));
    return call(env, file, "toPath", "()" PATH);
}

/* Parses a list of the form +EVENT+EVENT#SETTING=VALUE into a Map. */
static jobject settings_of_list(JNIEnv *env, const char *list) {
    static const char put[] = "(" OBJECT OBJECT ")" OBJECT;
    jobject settings = call_static(env, "java/util/HashMap", "<init>", "()V");
    Buffer key = {0};
    for (size_t length; *list++ == '+' && !(*env)->ExceptionCheck(env); list += length) {
        length = strcspn(list, "+");
        size_t equals = strcspn(list, "=+");
        buffer_clear(&key);
        buffer_printf(&key, "%.*s#enabled", (int)strcspn(list, "#=+"), list);
        if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) == JNI_OK) {
            call(env, settings, "put", put, string_of(env, buffer_text(&key)), string_of(env, text_of("true")));
            if (equals < length) {
                call(env, settings, "put", put, string_of(env, (Text){list, equals}),
                     string_of(env, text_after((Text){list, length}, equals + 1)));
            }
            (*env)->PopLocalFrame(env, NULL);
        }
    }
    buffer_free(&key);
    return settings;
}

/* A bit for each private event that the settings turn on. */
static unsigned private_events_in(JNIEnv *env, jobject settings) {
    unsigned found = 0;
    for (size_t i = 0; i < PRIVATE_EVENTS && !(*env)->ExceptionCheck(env); i++) {
        Buffer text = {0};
        buffer_printf(&text, "%s#enabled", private_events[i]);
        jstring value = call(env, settings, "get", "(" OBJECT ")" OBJECT, string_of(env, buffer_text(&text)));
        buffer_clear(&text);
        if (!(*env)->ExceptionCheck(env) && java_text_read(env, value, &text)) {
            found |= (unsigned)text_is(buffer_text(&text), "true") << i;
        }
        buffer_free(&text);
    }
    return found;
}

static jobject settings_of_configuration(JNIEnv *env, const char *name) {
    static const char class[] = "jdk/jfr/Configuration";
    jobject found = strpbrk(name, "/.")
                        ? call_static(env, class, "create", "(" PATH ")" CONFIGURATION, path_of(env, name))
                        : call_static(env, class, "getConfiguration", "(" STRING ")" CONFIGURATION,
                                      string_of(env, text_of(name)));
    return call(env, found, "getSettings", "()Ljava/util/Map;");
}

/* `text` is a configuration's name or path, a list of events, or the first followed by the second. Most .jfc
 * files are edited copies of the JDK's. So a file's private events count as requested only if it turns off one
 * of those that are on by default. */
static jobject settings_of(JNIEnv *env, const char *text, unsigned *requested_private) {
    const unsigned on_by_default = (1u << PRIVATE_ON_BY_DEFAULT) - 1;
    const char *list = *text == '+' ? text : strstr(text, "+jdk.");
    jobject listed = settings_of_list(env, list ? list : "");
    *requested_private = private_events_in(env, listed);
    if (list == text) {
        return listed;
    }
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", list ? (int)(list - text) : PATH_MAX - 1, text);
    jobject settings = settings_of_configuration(env, name);
    unsigned in_file = private_events_in(env, settings);
    *requested_private |= (in_file & on_by_default) == on_by_default || !strpbrk(name, "/.") ? 0 : in_file;
    call(env, settings, "putAll", "(Ljava/util/Map;)V", listed);
    return settings;
}

/* Leaves any exception pending. */
static bool configure_and_start(JNIEnv *env, jobject object, jobject settings, SuppressedEvents suppressed,
                                const char *path) {
    call(env, object, "setName", "(" STRING ")V", string_of(env, text_of("jplumb")));
    call(env, object, "setSettings", "(Ljava/util/Map;)V", settings);
    for (const char **name = suppressed.names; *name; name++) {
        call(env, object, "disable", "(" STRING ")Ljdk/jfr/EventSettings;", string_of(env, text_of(*name)));
    }
    call(env, object, "setDestination", "(" PATH ")V", path_of(env, path));
    call(env, object, "setDumpOnExit", "(Z)V", JNI_TRUE);
    call(env, object, "start", "()V");
    return !(*env)->ExceptionCheck(env);
}

static void close_quietly(JNIEnv *env, jobject object) {
    (*env)->ExceptionClear(env);
    call(env, object, "close", "()V");
    (*env)->ExceptionClear(env);
}

/* A recording that is started during the JVM's shutdown can hang for ever. The only sign of a shutdown is that
 * removeShutdownHook throws. */
static void throw_if_exiting(JNIEnv *env) {
    jobject runtime = call_static(env, "java/lang/Runtime", "getRuntime", "()Ljava/lang/Runtime;");
    jobject no_hook = call_static(env, "java/lang/Thread", "currentThread", "()Ljava/lang/Thread;");
    call(env, runtime, "removeShutdownHook", "(Ljava/lang/Thread;)Z", no_hook);
}

static bool begin_recording(JdkRecording *recording, JNIEnv *env, jobject settings, SuppressedEvents suppressed,
                            Error *error) {
    *recording = (JdkRecording){.path = "/tmp/.jplumb-jdk-XXXXXX"};
    if ((recording->fd = mkostemp(recording->path, O_CLOEXEC)) < 0) {
        return fail(error, "cannot make a file in /tmp: %m");
    }
    error_set(error, "out of memory");
    if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) == JNI_OK) {
        throw_if_exiting(env);
        jobject object = call_static(env, "jdk/jfr/Recording", "<init>", "()V");
        recording->object = configure_and_start(env, object, settings, suppressed, recording->path)
                                ? (*env)->NewGlobalRef(env, object)
                                : NULL;
        check_exception(env, error);
        if (object && !recording->object) {
            close_quietly(env, object);
        }
        (*env)->PopLocalFrame(env, NULL);
    }
    (*env)->ExceptionClear(env);
    if (!recording->object) {
        unlink(recording->path);
        close(recording->fd);
    }
    return recording->object != NULL;
}

static bool is_closed(JNIEnv *env, jobject object) {
    Buffer state = {0};
    if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) == JNI_OK) {
        jstring name =
            call(env, call(env, object, "getState", "()Ljdk/jfr/RecordingState;"), "name", "()" STRING);
        (*env)->ExceptionClear(env);
        java_text_read(env, name, &state);
        (*env)->PopLocalFrame(env, NULL);
    }
    (*env)->ExceptionClear(env);
    bool closed = text_is(buffer_text(&state), "CLOSED");
    buffer_free(&state);
    return closed;
}

/* Stopping fails if another thread has done it, such as the JDK's shutdown hook. The recording is closed once
 * its file is written, so we wait for that. */
static int end_recording(const JdkRecording *recording, JNIEnv *env) {
    if (env) {
        call(env, recording->object, "stop", "()Z");
        (*env)->ExceptionClear(env);
        for (uint64_t end = clock_now() + 3 * SECOND;
             !is_closed(env, recording->object) && clock_now() < end;) {
            nanosleep(&(struct timespec){.tv_nsec = 10 * MILLISECOND}, NULL);
        }
        close_quietly(env, recording->object);
        (*env)->DeleteGlobalRef(env, recording->object);
    }
    unlink(recording->path);
    return recording->fd;
}

bool jdk_recorder_start(JdkRecorder *recorder, JNIEnv *env, const Options *options, const KindSet *kinds,
                        Error *error) {
    if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) != JNI_OK) {
        return check_exception(env, error);
    }
    jobject settings = settings_of(env, options->jfr_sync, &recorder->requested_private);
    bool started = check_exception(env, error) &&
                   begin_recording(&recorder->current, env, settings,
                                   jdk_suppressed_events(options, kinds, recorder->requested_private), error);
    recorder->settings = started ? (*env)->NewGlobalRef(env, settings) : NULL;
    (*env)->PopLocalFrame(env, NULL);
    return started ||
           fail(error, "cannot start the JDK's recorder with '%s': %s", options->jfr_sync, error->text);
}

int jdk_recorder_collect(JdkRecorder *recorder, JNIEnv *env, const Options *options, const KindSet *kinds) {
    JdkRecording next, last = recorder->current;
    if (!env ||
        !begin_recording(&next, env, recorder->settings,
                         jdk_suppressed_events(options, kinds, recorder->requested_private), &(Error){""})) {
        return -1;
    }
    recorder->current = next;
    return end_recording(&last, env);
}

int jdk_recorder_stop(JdkRecorder *recorder, JNIEnv *env) {
    if (env) {
        (*env)->DeleteGlobalRef(env, recorder->settings);
    }
    recorder->settings = NULL;
    return end_recording(&recorder->current, env);
}
