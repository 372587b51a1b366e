#include "agent/bootstrap.h"

#include <stdio.h>

#include "agent/hotspot/compilers.h"
#include "agent/jvmti/jvm.h"
#include "agent/output.h"
#include "agent/process_hooks.h"
#include "agent/self_check.h"
#include "agent/threads/java_threads.h"
#include "base/log.h"
#include "report/format.h"

/* Global, because the agent is set up once for the JVM, by whichever entry point is called first. */
static struct {
    pthread_mutex_t lock; /* the JVM makes its calls one at a time, but calls from Java code can overlap them */
    enum { UNOPENED, OPENED, READY, CHECKED, REFUSED } state;
    Error refusal;
    Options start_up_options;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool bootstrap_prepare(JNIEnv *env, Error *error) {
    pthread_mutex_lock(&process.lock);
    if (process.state == OPENED) {
        process.state = jvm_prepare(env, &process.refusal) ? READY : REFUSED;
    }
    bool is_ready = process.state == CHECKED;
    if (process.state == READY && (is_ready = self_check(env, error))) {
        process.state = CHECKED;
    } else if (process.state == REFUSED) {
        error_set(error, "%s", process.refusal.text);
    }
    pthread_mutex_unlock(&process.lock);
    return is_ready;
}

bool bootstrap_execute(ControlRequest request, Error *error) {
    Options *options = request.options;
    if (!options->action && (options->format || *options->file)) {
        options->action = ACTION_DUMP;
    }
    return bootstrap_prepare(request.env, error) && control_execute(request, error);
}

bool bootstrap_execute_and_print(JNIEnv *env, Options *options, Error *error) {
    Buffer reply = {0};
    bool done = bootstrap_execute((ControlRequest){env, options, -1, &reply}, error);
    if (done && options->action >= ACTION_STATUS && *options->file) {
        done = output_save_text(options, text_of(buffer_text(&reply).data), error);
    } else if (done && options->action >= ACTION_STATUS) {
        fprintf(stderr, "%s%s", buffer_text(&reply).data, options->action == ACTION_VERSION ? "\n" : "");
    }
    buffer_free(&reply);
    return done;
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)thread;
    Error error;
    if (!bootstrap_prepare(env, &error) ||
        (process.start_up_options.action &&
         !bootstrap_execute_and_print(env, &process.start_up_options, &error))) {
        log_message(LOG_ERROR, "%s; the application runs on unprofiled", error.text);
    }
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *env) {
    (void)jvmti;
    control_shut_down(env);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti;
    java_threads_on_start(env, thread);
    process_hooks_on_thread_start(env);
}

static void open_once(JavaVM *java_vm, bool running) {
    jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init,
                                     .VMDeath = on_vm_death,
                                     .ThreadStart = on_thread_start,
                                     .ThreadEnd = java_threads_on_end};
    process_hooks_set_callbacks(&callbacks);
    pthread_mutex_lock(&process.lock);
    if (process.state == UNOPENED) {
        process.state = jvm_open(java_vm, running, &callbacks, &process.refusal) ? OPENED : REFUSED;
    }
    pthread_mutex_unlock(&process.lock);
}

static bool read_start_up_options(const char *text, Error *error) {
    Options *options = &process.start_up_options;
    if (!options_parse(options, text, error) || !options_check(options, error)) {
        return false;
    }
    if (options_any_given(options) && !options->action) {
        return fail(error, "the options name no action, such as 'start'");
    }
    if (!*options->file && options->action <= ACTION_RESUME) {
        snprintf(options->file, sizeof options->file, "jplumb-%%p%s",
                 format_suffix(options->format ? (Format)options->format : FORMAT_JFR));
    }
    return true;
}

void bootstrap_on_load(JavaVM *java_vm, const char *options) {
    Error error;
    if (process.start_up_options.action) {
        log_message(LOG_WARN, "the agent is already loaded, and keeps its first options; ignored: %s",
                    options ? options : "");
        return;
    }
    open_once(java_vm, false);
    if (process.state == REFUSED || !read_start_up_options(options, &error)) {
        process.start_up_options.action = ACTION_NONE;
        log_message(LOG_ERROR, "%s; the application runs on unprofiled",
                    (process.state == REFUSED ? &process.refusal : &error)->text);
    } else if (process.start_up_options.prevent) {
        compilers_prevent_scrambling(false);
    }
}

void bootstrap_on_attach(JavaVM *java_vm) {
    open_once(java_vm, true);
}
