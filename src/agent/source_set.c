#include "agent/source_set.h"

#include "agent/jvmti/notices.h"
#include "agent/probes/instrumentation.h"
#include "base/memory.h"
#include "base/min_max.h"

static bool has_bit(uint32_t bits, size_t index) {
    return bits >> index & 1;
}

size_t source_set_extra_memory(const Options *options, const KindSet *kinds) {
    size_t bytes = 0;
    FOR_EACH_SOURCE(source, index) {
        bytes += source_is_wanted(source, options, kinds) ? source->extra_memory : 0;
    }
    return bytes;
}

size_t source_set_bytes_per_thread(void) {
    size_t bytes = 0;
    FOR_EACH_SOURCE(source, index) {
        bytes += source->bytes_per_thread;
    }
    return bytes;
}

SourceSet *source_set_create(const Options *options, Error *error) {
    SourceSet *set = memory_allocate(sizeof *set);
    bool allocated = set != NULL;
    FOR_EACH_SOURCE(source, index) {
        void *state = allocated && source->state_size ? memory_allocate(source->state_size) : NULL;
        allocated = allocated && (state || !source->state_size);
        if (allocated) {
            set->context.states[index] = state;
            set->emitters[index] = (BoundEmitter){source->kind, &source->emitter, state};
            set->listeners[index] = (BoundListener){&source->threads, state};
        }
    }
    if (!allocated) {
        source_set_free(set);
        error_set(error, "out of memory");
        return NULL;
    }
    set->context.options = options;
    return set;
}

static void stop_some(SourceSet *set, uint32_t which) {
    FOR_EACH_SOURCE(source, index) {
        if (has_bit(which, index) && source->stop) {
            source->stop(set->context.states[index]);
        }
    }
    set->prepared &= ~which;
    set->started &= ~which;
}

/* Takes out a kind and those that need it. Returns their names. */
static Message remove_kind(KindSet *kinds, KindId kind) {
    Message names = {""};
    FOR_EACH_KIND(id) {
        if (kind_is_or_needs(id, kind) && kinds->interval[id]) {
            Message earlier = names;
            message_set(&names, "%s%s'%s'", earlier.text, *earlier.text ? " and " : "", kind_table[id].name);
            kind_set_remove(kinds, id);
        }
    }
    return names;
}

/* For a source that could not be prepared. The recording goes on without a kind that only `all` asks for, and
 * under `jfrsync` without any kind, as the JDK's recorder then stands in. */
static bool leave_out(const Source *source, const Options *request, KindSet *kinds, Error *error) {
    if (source->kind == KIND_NONE) {
        const char *reason = source->process.unsupported_reason ? source->process.unsupported_reason() : NULL;
        if (reason) {
            notice("recording without '%s': %s", source->name, reason);
        }
        return reason != NULL;
    }
    Message names = remove_kind(kinds, source->kind);
    if (kind_set_is_empty(kinds) || (kind_is_named(request, source->kind) && !*request->jfr_sync)) {
        return fail(error, "%s can't start: %s", names.text, error->text);
    }
    notice("recording without %s: %s", names.text, error->text);
    return true;
}

bool source_set_prepare(SourceSet *set, const Options *request, RecordingConfig *config, JNIEnv *env,
                        Error *error) {
    SourceContext context = set->context;
    context.config = config;
    uint32_t left_out = 0;
    FOR_EACH_SOURCE(source, index) {
        if (!has_bit(set->started, index) && source_is_wanted(source, context.options, &config->kinds)) {
            set->prepared |= UINT32_C(1) << index;
            if (source->prepare && !source->prepare(context.states[index], &context, env, error)) {
                if (!leave_out(source, request, &config->kinds, error)) {
                    return false;
                }
                left_out |= UINT32_C(1) << index;
            }
        }
    }
    FOR_EACH_SOURCE(source, index) {
        left_out |= (uint32_t)!source_is_wanted(source, context.options, &config->kinds) << index;
    }
    stop_some(set, left_out & set->prepared & ~set->started);
    config->sources = set->prepared;
    return true;
}

void source_set_abandon(SourceSet *set) {
    stop_some(set, set->prepared & ~set->started);
}

void source_set_start_clocks(SourceSet *set, RecordingConfig *config) {
    set->context.config = config;
    FOR_EACH_SOURCE(source, index) {
        if (has_bit(set->prepared & ~set->started, index) && source->threads.start) {
            source->threads.start(set->context.states[index]);
        }
    }
}

void source_set_start(SourceSet *set, JNIEnv *env) {
    FOR_EACH_SOURCE(source, index) {
        if (has_bit(set->prepared & ~set->started, index) && source->start) {
            source->start(set->context.states[index], &set->context, env);
        }
    }
    set->started = set->prepared;
}

uint64_t source_set_poll_due(const SourceSet *set) {
    uint64_t due = UINT64_MAX;
    FOR_EACH_SOURCE(source, index) {
        if (has_bit(set->started, index) && source->poll_due) {
            due = MIN(due, source->poll_due(set->context.states[index]));
        }
    }
    return due;
}

void source_set_poll(SourceSet *set, JNIEnv *env) {
    FOR_EACH_SOURCE(source, index) {
        if (has_bit(set->started, index) && source->poll) {
            source->poll(set->context.states[index], &set->context, env);
        }
    }
}

void source_set_collect(SourceSet *set, bool is_last) {
    FOR_EACH_SOURCE(source, index) {
        if (has_bit(set->started, index) && source->collect) {
            source->collect(set->context.states[index], &set->context, is_last);
        }
    }
}

void source_set_stop(SourceSet *set) {
    stop_some(set, set->prepared);
    instrumentation_remove_all();
}

void source_set_free(SourceSet *set) {
    if (!set) {
        return;
    }
    source_set_abandon(set);
    FOR_EACH_SOURCE(source, index) {
        void *state = set->context.states[index];
        if (state && source->release) {
            source->release(state);
        }
        memory_free(state, source->state_size);
    }
    memory_free(set, sizeof *set);
}
