/* The sources of one run: their states, and the calls of their hooks. It needs the control lock. */
#pragma once

#include "agent/sources/source.h"

typedef struct {
    SourceContext context;
    BoundEmitter emitters[MOST_SOURCES];
    BoundListener listeners[MOST_SOURCES];
    uint32_t prepared, started; /* a bit for each source */
} SourceSet;

/* What the sources that these options turn on may use beyond `memlimit`. */
size_t source_set_extra_memory(const Options *options, const KindSet *kinds);
size_t source_set_bytes_per_thread(void);

/* Gives each source its state. The caller fills in the rest of the context. */
SourceSet *source_set_create(const Options *options, Error *error);

/* Prepares the sources that `config` wants and that have not started, and sets its bits for them. A kind that
 * this JVM can't record is left out, unless `request` names it. If this or a later step fails, call
 * source_set_abandon. */
bool source_set_prepare(SourceSet *set, const Options *request, RecordingConfig *config, JNIEnv *env,
                        Error *error);
void source_set_abandon(SourceSet *set);

/* The two steps of starting those that are prepared. `config` must last for the run. */
void source_set_start_clocks(SourceSet *set, RecordingConfig *config);
void source_set_start(SourceSet *set, JNIEnv *env);

uint64_t source_set_poll_due(const SourceSet *set);
void source_set_poll(SourceSet *set, JNIEnv *env);
void source_set_collect(SourceSet *set, bool is_last);
void source_set_stop(SourceSet *set);

/* Also abandons those that were prepared. The set may be NULL. */
void source_set_free(SourceSet *set);
