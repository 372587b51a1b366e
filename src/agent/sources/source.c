#include "agent/sources/source.h"

/* Global, because sources register from constructors while the library is loaded. Constant from then on. */
static struct {
    const Source *sources[MOST_SOURCES];
    size_t count;
} process;

/* So that the order does not depend on the linker's. */
static bool comes_before(const Source *one, const Source *other) {
    return one->kind && other->kind   ? one->kind < other->kind
           : one->kind || other->kind ? one->kind != KIND_NONE
                                      : strcmp(one->name, other->name) < 0;
}

void source_register(const Source *source) {
    _Static_assert(KIND_COUNT + 8 <= MOST_SOURCES, "there is room for each kind, and some sources with none");
    size_t index = process.count++;
    for (; index > 0 && comes_before(source, process.sources[index - 1]); index--) {
        process.sources[index] = process.sources[index - 1];
    }
    process.sources[index] = source;
}

size_t source_count(void) {
    return process.count;
}

const Source *source_at(size_t index) {
    return process.sources[index];
}

bool source_is_wanted(const Source *source, const Options *options, const KindSet *kinds) {
    return source->is_wanted ? source->is_wanted(options, kinds) : kinds->interval[source->kind] != 0;
}

bool source_is_always_wanted(const Options *options, const KindSet *kinds) {
    (void)options, (void)kinds;
    return true;
}

void *source_state(const SourceContext *context, const Source *other) {
    FOR_EACH_SOURCE(source, index) {
        if (source == other) {
            return context->states[index];
        }
    }
    return NULL;
}

void event_list_add(Buffer *part, const char *name, const char *words) {
    buffer_printf(part, "  %-22s %s\n", name, words);
}
