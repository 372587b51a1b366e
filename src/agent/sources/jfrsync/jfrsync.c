/* `jfrsync` runs the JDK's own recorder beside ours, and copies its events into our file.
 *
 * It is a source with no kind. jdk_recorder.c drives the JDK's recorder through JNI, and returns files of its
 * events. jdk_import.c copies such a file into ours, without the events that our sources replace or that can
 * hold secrets. This file decides when: once a minute, shortly before a file of a `loop` ends, and for a dump,
 * a change of kinds or a stop. */
#include <unistd.h>

#include "agent/jvmti/jvm.h"
#include "agent/sources/jfrsync/jdk_import.h"
#include "agent/sources/jfrsync/jdk_recorder.h"
#include "agent/sources/source.h"
#include "os/clock.h"

#define PERIOD (60 * SECOND)     /* each import costs two chunks' worth of the JDK's metadata */
#define LEAD (500 * MILLISECOND) /* before a file ends, for the JDK to write its own */
#define TIMEOUT (5 * SECOND)

typedef struct {
    JdkRecorder recorder;
    uint64_t loop;
    uint64_t began, collected; /* by clock_now */
} JfrSync;

static bool is_wanted(const Options *options, const KindSet *kinds) {
    (void)kinds;
    return *options->jfr_sync;
}

static const char *unsupported_reason(void) {
    JNIEnv *env = jvm_current_env();
    jclass class = jvm_boot_class(env, "jdk/jfr/Recording");
    bool is_missing = !jvm_take_exception(env, &(Error){""}) && !class;
    (*env)->DeleteLocalRef(env, class);
    return is_missing ? "this JVM lacks the JDK's recorder, which is in the module jdk.jfr" : NULL;
}

/* It is prepared after the sources that have a kind, and so just before the writer starts its first file. */
static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    JfrSync *sync = state;
    const Options *options = context->options;
    bool started = jdk_recorder_start(&sync->recorder, env, options, &context->config->kinds, error);
    sync->loop = options->loop;
    sync->began = sync->collected = clock_now();
    return started;
}

static uint64_t poll_due(const void *state) {
    const JfrSync *sync = state;
    uint64_t due = sync->collected + PERIOD;
    if (sync->loop) {
        uint64_t files = (sync->collected + LEAD - sync->began) / sync->loop + 1;
        uint64_t before_end = sync->began + files * sync->loop - LEAD;
        due = before_end < due + PERIOD / 4 ? before_end : due;
    }
    return due;
}

static void collect(void *state, const SourceContext *context, bool is_last) {
    JfrSync *sync = state;
    const KindSet *kinds = &context->config->kinds;
    int fd = is_last ? jdk_recorder_stop(&sync->recorder, jvm_current_env())
                     : jdk_recorder_collect(&sync->recorder, jvm_current_env(), context->options, kinds);
    if (fd >= 0) {
        Error error = {"out of memory"};
        ChunkImport *import = jdk_import_create(
            fd, jdk_suppressed_events(context->options, kinds, sync->recorder.requested_private));
        if (!import || !writer_import(context->writer, import, TIMEOUT, &error)) {
            jdk_import_warn_of_loss(error.text);
        }
    }
    sync->collected = clock_now();
}

static void poll_recorder(void *state, const SourceContext *context, JNIEnv *env) {
    (void)env;
    if (clock_now() >= poll_due(state)) {
        collect(state, context, false);
    }
}

/* The recorder is still running only if the recording could not start. */
static void stop(void *state) {
    JfrSync *sync = state;
    if (sync->recorder.settings) {
        close(jdk_recorder_stop(&sync->recorder, jvm_current_env()));
    }
}

static const Source jfrsync_source = {
    .name = "jfrsync",
    .state_size = sizeof(JfrSync),
    .extra_memory = JDK_IMPORT_MEMORY,
    .is_wanted = is_wanted,
    .prepare = prepare,
    .poll_due = poll_due,
    .poll = poll_recorder,
    .collect = collect,
    .stop = stop,
    .process.unsupported_reason = unsupported_reason,
};
REGISTER_SOURCE(jfrsync_source)
