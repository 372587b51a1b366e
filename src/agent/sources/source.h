/* A Source is all the code that records one kind of sample, and each has a folder here.
 *
 * It fills in the hooks that it needs, leaves the others NULL, and registers itself. Nothing else lists the
 * sources. Its hooks run in four places:
 *
 *     the Source's own     on a thread of the JVM's, under the control lock: turning it on and off
 *     .emitter             on the writer thread: turning its Events into JFR events
 *     .threads             as threads come and go, and in the signal handler
 *     .process             outside any run, or without the control lock
 *
 * A run lasts from a start or resume to the next stop. Each run gives the source a new, zeroed state. JVMTI's
 * callbacks and probes get no argument, and the JVM can hold them up past the end of a run. So they never touch
 * that state: what they need is in a static struct named `process`, and they record through producer.h.
 *
 * docs/extending.md has a whole, short source, and says which of these folders shows what. */
#pragma once

#include <jvmti.h>

#include "agent/threads/thread_tracker.h"
#include "agent/writer/emit_context.h"
#include "agent/writer/writer.h"

enum { MOST_SOURCES = 32 }; /* RecordingConfig has a bit for each */

/* The parts of a run. A source may keep these pointers in its state, except `config`. */
typedef struct {
    const Options *options;
    RecordingConfig *config; /* `prepare` may fill in what the options have left open */
    SampleBuffers *buffers;
    Writer *writer;
    ThreadTracker *tracker;
    void *states[MOST_SOURCES]; /* see source_state */
} SourceContext;

/* The lines of the reply to `list`. */
typedef struct {
    Buffer basic, counted, missing;
} EventList;

void event_list_add(Buffer *part, const char *name, const char *words);

/* These hooks get no state, as there may be no run. */
typedef struct {
    /* Sets the JVMTI callbacks that are the source's own. Once, when the agent is loaded. An event has one
     * callback, so the structure test fails if another file has set it already. */
    void (*set_callbacks)(jvmtiEventCallbacks *callbacks);

    /* Why this JVM can't run the source, or NULL. For `list`, and for leaving out a source with no kind. */
    const char *(*unsupported_reason)(void);

    /* For a source that needs more than its `summary`. */
    void (*list)(EventList *list);

    /* On each new Java thread, before it has any Java frames. */
    void (*on_thread_start)(JNIEnv *env);

    /* Before a request is carried out. A timeout and the JVM's exit count as ACTION_STOP, and have no
     * options. */
    void (*before_request)(JNIEnv *env, Action action, const Options *options);

    /* For work that runs the application's code, such as its class loaders, and so must not hold the control
     * lock. It is done before and after each request and after each poll, by one thread at a time. */
    bool (*has_deferred_work)(void);
    void (*do_deferred_work)(JNIEnv *env);

    /* For work on the service thread, which can go on after a stop. `maintain` returns when to call it
     * again. */
    bool (*needs_maintenance)(void);
    uint64_t (*maintain)(JNIEnv *env);
} ProcessHooks;

typedef struct {
    KindId kind;
    const char *name;    /* only for one whose kind is KIND_NONE */
    const char *summary; /* its line in the reply to `list` */
    size_t state_size;
    size_t bytes_per_thread; /* what it allocates for each slot of the thread table */
    size_t extra_memory;     /* what it may use beyond `memlimit` */

    /* The JDK's events that duplicate this source's. `jfrsync` leaves them out. */
    const char *replaces[4];

    /* If this is NULL, the source is on when its kind is. */
    bool (*is_wanted)(const Options *options, const KindSet *kinds);

    /* Does all that can fail, before anything is recorded. The error gives only the cause. Once it has been
     * called, `stop` follows, even if it or another source has failed. It can then be called again with the
     * same state. */
    bool (*prepare)(void *state, const SourceContext *context, JNIEnv *env, Error *error);

    /* Begins to record. The writer is ready for its events. */
    void (*start)(void *state, const SourceContext *context, JNIEnv *env);

    /* `poll` is called by the clock_now time that `poll_due` gives, and can be called sooner. */
    uint64_t (*poll_due)(const void *state);
    void (*poll)(void *state, const SourceContext *context, JNIEnv *env);

    /* Hands the writer what has been gathered elsewhere: before a dump, a change of kinds, or a stop. */
    void (*collect)(void *state, const SourceContext *context, bool is_last);

    /* Undoes what it has done to the JVM. The file has been finished, as this may wait for the JVM. */
    void (*stop)(void *state);

    /* Frees what the state holds. It is called even for a source that was never on. */
    void (*release)(void *state);

    Emitter emitter;
    ThreadListener threads;
    ProcessHooks process;
} Source;

#define REGISTER_SOURCE(source)                                                                                \
    __attribute__((constructor)) static void register_##source(void) {                                         \
        source_register(&(source));                                                                            \
    }

void source_register(const Source *source);

/* Sources are in the order of their kinds, and those with no kind come last. */
size_t source_count(void);
const Source *source_at(size_t index);

#define FOR_EACH_SOURCE(source, index)                                                                         \
    for (size_t index = 0; (index) < source_count(); (index)++)                                                \
        for (const Source *(source) = source_at(index); source; (source) = NULL)

bool source_is_wanted(const Source *source, const Options *options, const KindSet *kinds);

/* For `is_wanted`. */
bool source_is_always_wanted(const Options *options, const KindSet *kinds);

/* The state of another source, for a source that works with it. */
void *source_state(const SourceContext *context, const Source *other);
