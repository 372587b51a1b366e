/* The entry points: all the functions that the library exports. */
#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/asprof_api.h"
#include "agent/bootstrap.h"
#include "agent/jvmti/java_text.h"
#include "agent/native/image.h"
#include "agent/sources/span/span.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/channel.h"

/* The JVM keeps a record of each successful attach, and never frees it. After the first, we return this code,
 * which it takes for a failure and so does not keep. */
enum { FORGET_THIS_ATTACH = 100 };

typedef jint(JNICALL *EntryPoint)(JavaVM *, char *, void *);

/* Global, because it lasts from one attach to the next. The JVM serves those one at a time. */
static struct {
    bool is_remembered; /* the JVM has kept an attach */
    /* These two are not allocated, so that a stop works when memory has run out. */
    Options options;
    uint8_t message[CHANNEL_MOST_BYTES + 1];
} process;

/* Two copies of the agent would compete for signals, so all calls go to the one that was loaded first. */
static void *entry_of_earlier_copy(const char *name) {
    void *entry = (void *)image_find_export("libjplumb.so", name);
    Dl_info theirs, ours;
    bool foreign = entry && dladdr(entry, &theirs) && dladdr(entry_of_earlier_copy, &ours) &&
                   theirs.dli_fbase != ours.dli_fbase;
    return foreign ? entry : NULL;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java_vm, char *options, void *reserved) {
    EntryPoint earlier = (EntryPoint)entry_of_earlier_copy(__func__);
    if (earlier) {
        return earlier(java_vm, options, reserved);
    }
    bootstrap_on_load(java_vm, options);
    return JNI_OK;
}

/* The attach protocol carries only a short string in and a number out. So the command listens on a socket, and
 * the request and the reply go over that. */
static bool serve_command(JNIEnv *env, Options *options, Error *error) {
    Buffer text = {.data = process.message, .capacity = sizeof process.message}, reply = {0};
    ControlRequest request = {env, options, -1, &reply};
    struct sockaddr_un address = channel_address(options->channel);
    int socket = channel_socket(SOCK_SEQPACKET, 5);
    bool received = socket >= 0 && connect(socket, (struct sockaddr *)&address, sizeof address) == 0 &&
                    channel_peer_is_trusted(socket) && channel_receive(socket, &text, &request.file);
    if (received) {
        bool done = options_parse(options, buffer_text(&text).data, error) && bootstrap_execute(request, error);
        buffer_clear(&text);
        buffer_append_byte(&text, done ? CHANNEL_SUCCESS : CHANNEL_FAILURE);
        Text answer = done ? buffer_text(&reply) : text_of(error->text);
        buffer_append(&text, answer.data, MIN(answer.size, CHANNEL_MOST_BYTES - text.size));
        channel_send(socket, buffer_text(&text), -1);
    } else {
        error_set(error, "cannot reach the jplumb command: %m");
    }
    close(request.file);
    close(socket);
    buffer_free(&reply);
    return received;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *java_vm, char *text, void *reserved) {
    Options *options = &process.options;
    EntryPoint earlier = (EntryPoint)entry_of_earlier_copy(__func__);
    if (earlier) {
        return earlier(java_vm, text, reserved);
    }
    Error error;
    JNIEnv *env = NULL;
    bool parsed = options_parse(options, text, &error) &&
                  ((*java_vm)->GetEnv(java_vm, (void **)&env, JNI_VERSION_1_6) == JNI_OK ||
                   fail(&error, "the agent was called on a thread that is not the JVM's"));
    bool from_command = parsed && *options->channel;
    if (parsed) {
        bootstrap_on_attach(java_vm);
    }
    bool done = parsed && (from_command ? serve_command(env, options, &error)
                                        : bootstrap_execute_and_print(env, options, &error));
    if (!done) {
        log_message(LOG_ERROR, "%s", error.text);
    }
    jint result = !done ? JNI_ERR : from_command && process.is_remembered ? FORGET_THIS_ATTACH : JNI_OK;
    process.is_remembered |= result == JNI_OK;
    return result;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *java_vm, void *reserved) {
    jint(JNICALL * earlier)(JavaVM *, void *) = entry_of_earlier_copy(__func__);
    JNIEnv *env = NULL;
    if (earlier) {
        return earlier(java_vm, reserved);
    }
    bootstrap_on_attach(java_vm);
    if ((*java_vm)->GetEnv(java_vm, (void **)&env, JNI_VERSION_1_6) == JNI_OK) {
        asprof_api_bind(env);
    }
    return JNI_VERSION_1_6;
}

/* async-profiler's class calls this, for the version, before it loads a library. So exporting it lets that
 * class find an agent that is already loaded. */
JNIEXPORT jstring JNICALL Java_one_profiler_AsyncProfiler_execute0(JNIEnv *env, jobject profiler,
                                                                   jstring command) {
    jstring(JNICALL * earlier)(JNIEnv *, jobject, jstring) = entry_of_earlier_copy(__func__);
    if (earlier) {
        return earlier(env, profiler, command);
    }
    asprof_api_bind(env);
    return asprof_api_execute(env, profiler, command);
}

static jstring JNICALL execute_for_jar(JNIEnv *env, jclass bridge, jstring command) {
    (void)bridge;
    Options *options = memory_allocate(sizeof *options);
    Buffer text = {0}, reply = {0};
    Error error = {"out of memory"};
    bool done = options && java_text_read(env, command, &text) &&
                options_parse(options, buffer_text(&text).data, &error) &&
                bootstrap_execute((ControlRequest){env, options, -1, &reply}, &error);
    jstring answer = done ? java_text_make(env, text_of(buffer_text(&reply).data)) : NULL;
    if (!done) {
        java_text_throw(env, "java/lang/IllegalStateException", &error);
    }
    memory_free(options, sizeof *options);
    buffer_free(&text);
    buffer_free(&reply);
    return answer;
}

/* Called by jplumb's Java API. The JVM looks up native methods by name in agents, as in any JNI library. */
JNIEXPORT jboolean JNICALL Java_jplumb_Agent_link(JNIEnv *env, jclass bridge) {
    static const JNINativeMethod execute_method = {"execute", "(Ljava/lang/String;)Ljava/lang/String;",
                                                   execute_for_jar};
    jboolean(JNICALL * earlier)(JNIEnv *, jclass) = entry_of_earlier_copy(__func__);
    if (earlier) {
        return earlier(env, bridge);
    }
    return (*env)->RegisterNatives(env, bridge, &execute_method, 1) == JNI_OK && spans_connect(env, bridge);
}
