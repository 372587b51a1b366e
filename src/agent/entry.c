/* Where the JVM calls us. Whatever goes wrong here is reported, and the application runs on unprofiled. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/allocations.h"
#include "agent/control.h"
#include "agent/java_threads.h"
#include "agent/jvm.h"
#include "agent/live.h"
#include "agent/locks.h"
#include "agent/spans.h"
#include "agent/tracing.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "hotspot/compilers.h"
#include "os/channel.h"
#include "report/format.h"

/* The JVM remembers each successful attach for ever. Once it has one, this code makes it forget the others. */
enum { FORGET_THIS_ATTACH = 100 };

typedef jint(JNICALL *EntryPoint)(JavaVM *, char *, void *);

/* The JVM makes its calls one at a time, but jplumb.jar's can come beside them. */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static enum { UNOPENED, OPENED, READY, REFUSED } state;
static Error refusal;
static Options start_up_options;

static bool prepare(JNIEnv *env, Error *error) {
    pthread_mutex_lock(&opening);
    if (state == OPENED) {
        state = jvm_prepare(env, &refusal) ? READY : REFUSED;
    }
    bool is_ready = state == READY;
    pthread_mutex_unlock(&opening);
    return is_ready || fail(error, "%s", refusal.text);
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)thread;
    Error error;
    Buffer reply = {0};
    if (!prepare(env, &error) ||
        (start_up_options.action && !control_execute((Request){env, &start_up_options, -1, &reply}, &error))) {
        log_message(LOG_ERROR, "%s; the application runs on unprofiled", error.text);
    } else if (start_up_options.action > ACTION_RESUME) {
        fputs(buffer_text(&reply).data, stderr);
    }
    buffer_free(&reply);
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *env) {
    (void)jvmti;
    live_sweep(env);
    control_shut_down(env);
}

static void open_once(JavaVM *java_vm, bool running) {
    static const jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init,
        .VMDeath = on_vm_death,
        .ClassFileLoadHook = tracing_on_class_file,
        .NativeMethodBind = tracing_on_bind,
        .ThreadStart = java_threads_on_start,
        .ThreadEnd = java_threads_on_end,
        .MonitorContendedEnter = locks_on_contention,
        .MonitorContendedEntered = locks_on_entry,
        .GarbageCollectionFinish = live_on_pause_end,
        .SampledObjectAlloc = allocations_on_sample,
    };
    pthread_mutex_lock(&opening);
    if (state == UNOPENED) {
        state = jvm_open(java_vm, running, &callbacks, &refusal) ? OPENED : REFUSED;
    }
    pthread_mutex_unlock(&opening);
}

/* Two copies would fight over signals, so all work is left to the first, which the loader finds by its soname.
 */
static void *entry_of_earlier_copy(const char *name) {
    void *first = dlopen("libjplumb.so", RTLD_LAZY | RTLD_NOLOAD);
    void *entry = first ? dlsym(first, name) : NULL;
    Dl_info theirs, ours;
    bool foreign =
        entry && dladdr(entry, &theirs) && dladdr(&state, &ours) && theirs.dli_fbase != ours.dli_fbase;
    return foreign ? entry : NULL;
}

static bool read_start_up_options(const char *text, Error *error) {
    Options *options = &start_up_options;
    if (!options_parse(options, text, error) || !options_check(options, error)) {
        return false;
    }
    if (options->given && !options->action) {
        return fail(error, "the options name no action, such as 'start'");
    }
    if (!*options->file && options->action <= ACTION_RESUME) {
        snprintf(options->file, sizeof options->file, "jplumb-%%p%s",
                 format_suffix(options->format ? (Format)options->format : FORMAT_JFR));
    }
    return true;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java_vm, char *options, void *reserved) {
    EntryPoint earlier = (EntryPoint)entry_of_earlier_copy("Agent_OnLoad");
    Error error;
    if (earlier) {
        return earlier(java_vm, options, reserved);
    }
    if (start_up_options.action) {
        log_message(LOG_WARN, "the agent is already loaded, and keeps its first options; ignored: %s",
                    options ? options : "");
        return JNI_OK;
    }
    open_once(java_vm, false);
    if (state == REFUSED || !read_start_up_options(options, &error)) {
        start_up_options.action = ACTION_NONE;
        log_message(LOG_ERROR, "%s; the application runs on unprofiled",
                    (state == REFUSED ? &refusal : &error)->text);
    } else if (start_up_options.prevent) {
        compilers_prevent_scrambling(false);
    }
    return JNI_OK;
}

static bool execute(JavaVM *java_vm, Request request, Error *error) {
    open_once(java_vm, true);
    if ((*java_vm)->GetEnv(java_vm, (void **)&request.env, JNI_VERSION_1_6) != JNI_OK) {
        return fail(error, "the agent was called on a thread that is not the JVM's");
    }
    return prepare(request.env, error) && control_execute(request, error);
}

/* The attach protocol carries only a short string and a number, so the command listens on a socket of its own.
 */
static bool serve_command(JavaVM *java_vm, Options *options, Error *error) {
    Buffer text = {0}, reply = {0};
    Request request = {.options = options, .file = -1, .reply = &reply};
    struct sockaddr_un address = channel_address(options->channel);
    int socket = channel_socket(SOCK_SEQPACKET, 5);
    bool heard = socket >= 0 && connect(socket, (struct sockaddr *)&address, sizeof address) == 0 &&
                 channel_peer_is_trusted(socket) && channel_receive(socket, &text, &request.file);
    if (heard) {
        bool done = options_parse(options, buffer_text(&text).data, error) && execute(java_vm, request, error);
        buffer_clear(&text);
        buffer_append_byte(&text, done ? CHANNEL_SUCCESS : CHANNEL_FAILURE);
        buffer_append_text(&text, done ? buffer_text(&reply) : text_of(error->text));
        channel_send(socket, buffer_text(&text), -1);
    } else {
        error_set(error, "cannot reach the jplumb command: %m");
    }
    close(request.file);
    close(socket);
    buffer_free(&text);
    buffer_free(&reply);
    return heard;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *java_vm, char *text, void *reserved) {
    static Options options;
    static bool remembered;
    EntryPoint earlier = (EntryPoint)entry_of_earlier_copy("Agent_OnAttach");
    if (earlier) {
        return earlier(java_vm, text, reserved);
    }
    Error error;
    Buffer reply = {0};
    bool parsed = options_parse(&options, text, &error);
    bool from_command = parsed && *options.channel;
    bool done = parsed && (from_command ? serve_command(java_vm, &options, &error)
                                        : execute(java_vm, (Request){NULL, &options, -1, &reply}, &error));
    if (!done) {
        log_message(LOG_ERROR, "%s", error.text);
    } else if (options.action >= ACTION_STATUS) {
        fputs(buffer_text(&reply).data, stderr);
    }
    buffer_free(&reply);
    jint result = !done ? JNI_ERR : from_command && remembered ? FORGET_THIS_ATTACH : JNI_OK;
    remembered |= result == JNI_OK;
    return result;
}

static jstring JNICALL execute_for_jar(JNIEnv *env, jclass bridge, jstring typed) {
    (void)bridge;
    JavaVM *java_vm = NULL;
    Options *options = memory_allocate(sizeof *options);
    const char *modified = options ? (*env)->GetStringUTFChars(env, typed, NULL) : NULL;
    Buffer text = {0}, reply = {0};
    Error error = {"out of memory"};
    if (modified) {
        unicode_append_standard(&text, text_of(modified));
        buffer_printf(&text, "%s", "");
        (*env)->ReleaseStringUTFChars(env, typed, modified);
    }
    bool done = modified && !text.failed && (*env)->GetJavaVM(env, &java_vm) == JNI_OK &&
                options_parse(options, buffer_text(&text).data, &error) &&
                execute(java_vm, (Request){env, options, -1, &reply}, &error);
    buffer_clear(&text);
    unicode_append_modified(&text, text_of(done ? buffer_text(&reply).data : error.text));
    buffer_printf(&text, "%s", "");
    (*env)->ExceptionClear(env);
    jstring answer = done ? (*env)->NewStringUTF(env, buffer_text(&text).data) : NULL;
    jclass refused = done ? NULL : (*env)->FindClass(env, "java/lang/IllegalStateException");
    if (refused) {
        (*env)->ThrowNew(env, refused, buffer_text(&text).data);
    }
    memory_free(options, sizeof *options);
    buffer_free(&text);
    buffer_free(&reply);
    return answer;
}

/* The JVM finds this one by its name, in an agent as in any library. */
JNIEXPORT jboolean JNICALL Java_jplumb_Agent_link(JNIEnv *env, jclass bridge) {
    static const JNINativeMethod execute_method = {"execute", "(Ljava/lang/String;)Ljava/lang/String;",
                                                   execute_for_jar};
    jboolean(JNICALL * earlier)(JNIEnv *, jclass) = entry_of_earlier_copy(__func__);
    if (earlier) {
        return earlier(env, bridge);
    }
    return (*env)->RegisterNatives(env, bridge, &execute_method, 1) == JNI_OK && spans_connect(env, bridge);
}
