/* --source: takes the events of any type that has stacks as samples, and narrows a series to one of its types.
 */
#include "jfr/type_names.h"
#include "profile/loader.h"

static const EventRule by_duration = {.total = "duration"}, by_count = {.total = NULL};

void find_source(Loader *loader, const Chunk *chunk) {
    const Type *type = loader->source_type = types_matching(&chunk->types, loader->profile->options->source);
    loader->source_series = (SeriesKey){KIND_NONE, 0};
    if (type && !series_rule_for(type_name(&chunk->types, type), &loader->source_series)) {
        Buffer name = {0};
        buffer_printf(&name, "%.*s", (int)type_name(&chunk->types, type).size,
                      type_name(&chunk->types, type).data);
        loader->source_series = series_key_of(buffer_text(&name).data);
        buffer_free(&name);
    }
}

void bind_source(Loader *loader, const Chunk *chunk, const Type *type, Binding *binding) {
    SeriesKey key = loader->source_series;
    bool is_divided = key.kind && series_key_equals(key, binding->series) &&
                      kind_table[key.kind].series[key.rank].is_divisible;
    bool is_other = !key.kind && binding->stack >= 0;
    binding->is_left_out = is_divided && type != loader->source_type;
    if (type != loader->source_type || !(is_divided || is_other)) {
        return;
    }
    Series *series = profile_add_series(loader->profile, is_other ? (SeriesKey){KIND_OTHER, 0} : key);
    if (series) {
        series_narrow(series, type_name(&chunk->types, type));
    }
    binding->other_series = is_other ? series : NULL;
    /* Elsewhere `thread` comes first, but in jdk.ThreadStart and the like it is not the one whose stack this
     * is. */
    int own_thread = is_other ? types_member(&chunk->types, type, "eventThread") : -1;
    binding->thread = own_thread >= 0 ? own_thread : binding->thread;
}

/* An application's event can have a `method` or a `state` of any meaning, so only the standard fields are
 * bound. Where all durations are 0, as in events that are only committed, the series goes by its count. */
void take_other_event(Loader *loader, const Binding *binding, const Row *event) {
    /* Format 0.9 has a start and an end in place of a duration. */
    bool is_timed = chunk_is_legacy(event->chunk) ? binding->end != binding->start : binding->duration >= 0;
    Binding plain = {.start = binding->start,
                     .end = binding->end,
                     .thread = binding->thread,
                     .stack = binding->stack,
                     .state = -1,
                     .method = -1,
                     .time_span = -1,
                     .count = -1,
                     .factor = -1,
                     .leaf = -1,
                     .rule = is_timed ? &by_duration : &by_count,
                     .total = chunk_is_legacy(event->chunk) ? -1 : binding->duration};
    sample_add(loader, &(SampleEvent){&plain, event, binding->other_series, 0});
}
