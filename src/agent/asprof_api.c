#include "agent/asprof_api.h"

#include <inttypes.h>
#include <unistd.h>

#include "agent/bootstrap.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/java_text.h"
#include "agent/jvmti/jvm.h"
#include "agent/output.h"
#include "agent/threads/thread_filter.h"
#include "base/memory.h"
#include "base/message.h"
#include "os/file.h"
#include "os/thread.h"

static const char bad_argument[] = "java/lang/IllegalArgumentException";
static const char bad_state[] = "java/lang/IllegalStateException";
static const char bad_output[] = "java/io/IOException";

typedef struct {
    JNIEnv *env;
    Options options;
    Buffer text, reply, answer;
    Error error;
    const char *exception; /* its class, should the call fail */
} Call;

static bool run(Call *call, int file) {
    return bootstrap_execute((ControlRequest){call->env, &call->options, file, &call->reply}, &call->error);
}

static bool append_to_answer(void *answer, Text bytes, Error *error) {
    buffer_append_text(answer, bytes);
    return !((Buffer *)answer)->failed ||
           fail(error, "the answer does not fit in 'memlimit'; write it to a file");
}

static bool answer_with_profile(Call *call) {
    int scratch = file_open_scratch(&call->error);
    Sink sink = {append_to_answer, &call->answer, .text = {0}};
    bool done = scratch >= 0 && run(call, scratch) &&
                output_write_profile(scratch, &call->options, &sink, &call->error);
    close(scratch);
    return done;
}

static bool stop_or_dump(Call *call, RecordingProgress progress) {
    Options *options = &call->options;
    if (!options->format && !*options->file) {
        buffer_printf(&call->answer, "Profiling stopped after %" PRIu64 " seconds. No dump options specified\n",
                      progress.duration / SECOND);
        return options->action == ACTION_DUMP ? fail(&call->error, "No output format selected")
               : progress.is_running          ? run(call, -1)
                                              : fail(&call->error, "Profiler is not active");
    }
    options->action = progress.is_running ? options->action : ACTION_DUMP;
    /* If live objects are tracked, the profile shows those, and not all allocations. */
    options->record[KIND_LIVE] |= progress.tracks_live_objects;
    call->exception = progress.has_begun ? bad_output : bad_state;
    if (!*options->file && options->format != FORMAT_JFR) {
        return answer_with_profile(call);
    }
    buffer_printf(&call->answer, "%s", output_is_converted(options) ? "OK" : "");
    return run(call, -1);
}

static bool dispatch(Call *call) {
    Options *options = &call->options;
    if (!options_parse(options, buffer_text(&call->text).data, &call->error)) {
        call->exception = bad_argument;
        return false;
    }
    options->action = options->action ? options->action : ACTION_DUMP;
    RecordingProgress progress = control_progress();
    switch (options->action) {
    case ACTION_START:
    case ACTION_RESUME:
        buffer_printf(&call->answer, "Profiling started\n");
        return progress.is_running ? fail(&call->error, "Profiler already started") : run(call, -1);
    case ACTION_STOP:
    case ACTION_DUMP: return stop_or_dump(call, progress);
    case ACTION_STATUS:
        buffer_printf(&call->answer,
                      progress.is_running ? "Profiling is running for %" PRIu64 " seconds\n"
                                          : "Profiler is not active\n",
                      progress.duration / SECOND);
        return true;
    default: return run(call, -1) && append_to_answer(&call->answer, buffer_text(&call->reply), &call->error);
    }
}

/* Executes `words` followed by `command`. Returns the answer as a String or a byte array, or throws. */
static jobject execute(JNIEnv *env, const char *words, jstring command, bool as_bytes) {
    Call *call = memory_allocate(sizeof *call);
    if (!call) {
        java_text_throw(env, bad_state, &(Error){"out of memory"});
        return NULL;
    }
    call->env = env;
    call->exception = bad_state;
    buffer_printf(&call->text, "%s", words);
    jobject answer = NULL;
    if (!(java_text_read(env, command, &call->text) || fail(&call->error, "out of memory")) ||
        !dispatch(call)) {
        java_text_throw(env, call->exception, &call->error);
    } else if (!as_bytes) {
        answer = java_text_make(env, buffer_text(&call->answer));
    } else if ((answer = (*env)->NewByteArray(env, (jsize)call->answer.size))) {
        (*env)->SetByteArrayRegion(env, answer, 0, (jsize)call->answer.size,
                                   (const jbyte *)buffer_text(&call->answer).data);
    }
    buffer_free(&call->text);
    buffer_free(&call->reply);
    buffer_free(&call->answer);
    memory_free(call, sizeof *call);
    return answer;
}

jstring JNICALL asprof_api_execute(JNIEnv *env, jobject profiler, jstring command) {
    (void)profiler;
    return execute(env, "", command, false);
}

static jbyteArray JNICALL execute_for_bytes(JNIEnv *env, jobject profiler, jstring command) {
    (void)profiler;
    return execute(env, "", command, true);
}

/* An interval of 0 means the event's default. */
static void JNICALL start(JNIEnv *env, jobject profiler, jstring event, jlong interval, jboolean is_fresh) {
    (void)profiler;
    Message words;
    message_set(&words, interval ? "%s,interval=%lld,event=" : "%s,event=", is_fresh ? "start" : "resume",
                (long long)interval);
    execute(env, words.text, event, false);
}

static void JNICALL stop(JNIEnv *env, jobject profiler) {
    (void)profiler;
    execute(env, "stop", NULL, false);
}

static jlong JNICALL count_samples(JNIEnv *env, jobject profiler) {
    (void)env, (void)profiler;
    return (jlong)control_progress().samples;
}

/* A null thread is the calling one. */
static void JNICALL filter_thread(JNIEnv *env, jobject profiler, jthread thread, jboolean passes) {
    (void)profiler;
    Error error = {"out of memory"};
    if (!bootstrap_prepare(env, &error)) {
        java_text_throw(env, bad_state, &error);
        return;
    }
    pid_t tid = thread ? jvm_thread_tid(env, thread) : thread_id();
    if (!passes) {
        thread_filter_remove(tid);
    } else if (tid && !thread_filter_add(tid)) {
        java_text_throw(env, bad_state, &error);
    }
}

static const JNINativeMethod natives[] = {
    {"execute0", "(Ljava/lang/String;)Ljava/lang/String;", asprof_api_execute},
    {"execute1", "(Ljava/lang/String;)[B", execute_for_bytes},
    {"start0", "(Ljava/lang/String;JZ)V", start},
    {"stop0", "()V", stop},
    {"getSamples", "()J", count_samples},
    {"filterThread0", "(Ljava/lang/Thread;Z)V", filter_thread},
};

/* If the method is one of `natives`, sets its bit. Versions of the class differ in which they declare. */
static void note_native(jmethodID method, const MethodInfo *info, void *declared) {
    (void)method;
    for (size_t i = 0; i < COUNT_OF(natives); i++) {
        bool is_it = (info->access & ACCESS_NATIVE) && text_is(info->name, natives[i].name) &&
                     text_is(info->descriptor, natives[i].signature);
        *(unsigned *)declared |= (unsigned)is_it << i;
    }
}

void asprof_api_bind(JNIEnv *env) {
    enum { MOST_FRAMES = 32, HAS_EXECUTE = 1 };
    jvmtiEnv *jvmti = jvm_tool();
    jvmtiFrameInfo frames[MOST_FRAMES];
    jint count = 0;
    unsigned declared = 0;
    if (!jvmti || (*jvmti)->GetStackTrace(jvmti, NULL, 0, MOST_FRAMES, frames, &count) != JVMTI_ERROR_NONE) {
        return;
    }
    for (jint depth = 0; depth < count && !(declared & HAS_EXECUTE); depth++) {
        jclass class = NULL;
        declared = 0;
        (*jvmti)->GetMethodDeclaringClass(jvmti, frames[depth].method, &class);
        class_visit_methods(class, text_of(""), note_native, &declared);
        for (size_t i = 0; (declared & HAS_EXECUTE) && i < COUNT_OF(natives); i++) {
            if ((declared >> i & 1) && (*env)->RegisterNatives(env, class, &natives[i], 1) != JNI_OK) {
                (*env)->ExceptionClear(env);
            }
        }
        (*env)->DeleteLocalRef(env, class);
    }
}
