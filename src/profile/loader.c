/* Walks through a chunk's events, and passes each to the function for its type. */
#include "profile/loader.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/min_max.h"

static void take_sample(Loader *loader, const Binding *binding, const Row *event) {
    SampleEvent sample = {binding, event,
                          profile_add_series(loader->profile, sample_series(loader, binding, event)),
                          attributor_take(&loader->attributor, row_number(event, binding->start))};
    if (sample.series && !take_live_object(loader, &sample)) {
        if (!binding->is_left_out) {
            sample_add(loader, &sample);
        }
        take_sample_for_requests(loader, &sample);
        take_previous_owner(loader, &sample);
        take_native_allocation(loader, &sample);
    }
}

/* The usual case, and the hot path: the series is known, and nothing else wants the sample. */
static void take_plain_sample(Loader *loader, const Binding *binding, const Row *event) {
    sample_add(loader, &(SampleEvent){binding, event, binding->plain_series,
                                      attributor_take(&loader->attributor, row_number(event, binding->start))});
}

static bool may_be_other_kind(const Loader *loader, const Binding *binding) {
    const Settings *settings = &loader->settings;
    return series_key_equals(binding->series, loader->execution_samples) &&
           (settings->all_are_wall || settings->stated_are_wall || *settings->counted);
}

static void bind_plain_sample(Loader *loader, Binding *binding) {
    KindId kind = binding->series.kind;
    bool has_own_code =
        kind_table[kind].is_snapshot || kind == KIND_LOCK || kind == KIND_TRACE || kind == KIND_NATIVE_MEMORY;
    if (binding->rule && !may_be_other_kind(loader, binding) && !has_own_code && !loader->keeps_timed_samples &&
        !binding->is_left_out) {
        binding->plain_series = profile_add_series(loader->profile, binding->series);
        binding->take = binding->plain_series ? take_plain_sample : NULL;
    }
}

static Binding bind(Loader *loader, const Chunk *chunk, const Type *type) {
    static const struct {
        const char *event;
        void (*take)(Loader *, const Binding *, const Row *);
    } others[] = {
        {"jplumb.Ledger", take_ledger},
        {"jplumb.ThreadLedger", take_thread_ledger},
        {"jdk.JVMInformation", take_jvm},
        {"jdk.CPUTimeSamplesLost", take_lost_samples},
        {"jdk.DataLoss", take_data_loss},
        {"jplumb.KindLedger", take_kind_ledger},
        {"jplumb.LockHold", take_hold},
        {"jplumb.Census", take_census},
        {"jplumb.NativeCensus", take_native_census},
        {"profiler.Free", take_free},
        {"jplumb.UnseenLibrary", take_unseen_library},
        {"jplumb.MemoryLedger", take_memory_reading},
        {"jplumb.RootSearch", take_root_search},
        {"jplumb.RootPath", take_root_path},
        {"jdk.OldObjectSample", take_old_object},
        {"jplumb.Span", take_span},
        {"profiler.Span", take_span},
        {"jplumb.SpanVisit", take_visit},
        {"jplumb.HolderSample", take_holder_sample},
        {"jplumb.Deadlock", take_deadlock},
        {"datadog.HeapUsage", take_datadog_heap},
        {"jplumb.AsyncCall", take_async_call},
        {"jdk.ThreadSleep", take_wait},
        {"jdk.JavaMonitorWait", take_wait},
        {"jdk.SystemGC", take_wait},
        {"jplumb.Pause", take_pause},
        {"jdk.SafepointBegin", take_safepoint},
        {"jdk.ExecuteVMOperation", take_operation},
        {"jdk.GCPhasePause", take_collection_pause},
        {"jdk.GarbageCollection", take_collection},
        {"jdk.ContainerCPUThrottling", take_throttling},
        {"jdk.GCHeapMemoryUsage", take_heap_usage},
        {"jdk.ResidentSetSize", take_resident_memory},
    };
    const Types *types = &chunk->types;
    SeriesKey series = {KIND_NONE, 0};
    const EventRule *rule = series_rule_for(type_name(types, type), &series);
    Binding binding = {
        .take = rule ? take_sample : NULL,
        .count_samples = series.kind == KIND_LOCK ? count_waits : NULL,
        .rule = rule,
        .series = series,
        .start = types_member(types, type, "startTime|endTime"),
        .duration = types_member(types, type, "duration"),
        .end = types_member(types, type, "endTime"),
        .thread = types_member(types, type, "sampledThread|thread|eventThread"),
        .stack = types_member(types, type, "stackTrace"),
        .state = types_member(types, type, "state"),
        .method = types_member(types, type, "method"),
        .time_span = types_member(types, type, "timeSpan"),
        .count = rule && rule->count ? types_member(types, type, rule->count) : -1,
        .total = rule && rule->total ? types_member(types, type, rule->total) : -1,
        .factor = rule && rule->factor ? types_member(types, type, rule->factor) : -1,
        .leaf = rule && rule->leaf ? types_member(types, type, rule->leaf) : -1,
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        binding.take = text_is(type_name(types, type), others[i].event) ? others[i].take : binding.take;
    }
    bind_source(loader, chunk, type, &binding);
    bind_plain_sample(loader, &binding);
    bind_table(loader, chunk, type, &binding);
    return binding;
}

/* Whether each of its events needs its stack, just as that was recorded. */
static bool needs_recorded_stacks(const Loader *loader, const Type *type, const Binding *binding) {
    const EventRule *rule = binding->rule;
    const Member *stack = binding->stack < 0 ? NULL : &type->members[binding->stack];
    return rule && !binding->is_left_out && constants_is_stack_key(&loader->constants, stack) &&
           binding->leaf < 0 && binding->method < 0 && !rule->drops_constructors &&
           !rule->duplicate_in_constructor_of && !kind_table[binding->series.kind].is_snapshot &&
           loader_wants(loader, binding->series.kind) &&
           !(loader->profile->options->kind && may_be_other_kind(loader, binding));
}

static void bind_all(Loader *loader, const Chunk *chunk, Binding *bindings) {
    for (size_t i = 0; i < types_count(&chunk->types); i++) {
        const Type *type = types_at(&chunk->types, i);
        if (type->events) {
            bindings[i] = bind(loader, chunk, type);
            bindings[i].needs_recorded_stacks = needs_recorded_stacks(loader, type, &bindings[i]);
        }
    }
}

static void ask_for_stacks(Loader *loader, const Chunk *chunk, const Binding *bindings) {
    Attributor *attributor = &loader->attributor;
    EventRecord event;
    Row row;
    for (Cursor records = chunk->records; chunk_next_event(chunk, &records, &event);) {
        const Binding *binding = &bindings[event.type - types_at(&chunk->types, 0)];
        if (event.type == attributor->position_type) {
            attributor_note_position(attributor, event.body);
        } else if (binding->needs_recorded_stacks && row_read(&row, chunk, event.type, &event.body)) {
            constants_ask_for_stack(&loader->constants, row_number(&row, binding->stack),
                                    attributor_take(attributor, row_number(&row, binding->start)));
        }
    }
    attributor_rewind(attributor);
}

/* Samples name their stacks in no order. So where a chunk is mostly stacks, those that they need are first read
 * from front to back. */
static void read_stacks_in_order(Loader *loader, const Chunk *chunk, const Binding *bindings) {
    enum { LEAST_BYTES_FOR_EACH_EVENT = 8 };
    const Type *stacks = loader->constants.stack_type;
    uint64_t events = 0;
    bool needs_all = !loader->attributor.positions.size;
    for (size_t i = 0; i < types_count(&chunk->types); i++) {
        const Type *type = types_at(&chunk->types, i);
        events += type->events;
        needs_all &= !type->events || bindings[i].stack < 0 || bindings[i].needs_recorded_stacks;
    }
    if (!stacks || stacks->constants.bytes / LEAST_BYTES_FOR_EACH_EVENT < events || loader_has_window(loader)) {
        return;
    }
    if (needs_all) {
        constants_ask_for_all_stacks(&loader->constants);
    } else {
        ask_for_stacks(loader, chunk, bindings);
    }
    constants_read_asked_stacks(&loader->constants);
}

static void read_events(Loader *loader, const Chunk *chunk, const Binding *bindings) {
    uint64_t damaged = 0;
    EventRecord event;
    Row row;
    for (Cursor records = chunk->records;
         !loader->profile->failed && chunk_next_event(chunk, &records, &event);) {
        const Binding *binding = &bindings[event.type - types_at(&chunk->types, 0)];
        loader->rest = records;
        if (event.type == loader->attributor.position_type) {
            damaged += !attributor_note_position(&loader->attributor, event.body);
        }
        if (!binding->take && !binding->table && !binding->other_series) {
            continue;
        }
        if (!row_read(&row, chunk, event.type, &event.body)) {
            damaged++;
            continue;
        }
        if (binding->take) {
            binding->take(loader, binding, &row);
        }
        if (binding->other_series) {
            take_other_event(loader, binding, &row);
        }
        if (binding->table) {
            take_table_row(loader, binding, &row);
        }
    }
    if (damaged) {
        warn(&loader->profile->warnings,
             "%s: %" PRIu64 " events in the chunk at offset %" PRIu64 " are damaged, and left out", chunk->file,
             damaged, chunk->offset);
    }
}

static void summarize(Loader *loader, const Chunk *chunk) {
    Summary *summary = &loader->profile->summary;
    bool has_events = false;
    for (size_t i = 0; i < types_count(&chunk->types); i++) {
        const Type *type = types_at(&chunk->types, i);
        if (type->events) {
            profile_add_event_count(loader->profile, type_name(&chunk->types, type), type->events);
            has_events = true;
        }
    }
    Buffer version = {0};
    buffer_printf(&version, "%u.%u", chunk->header.major, chunk->header.minor);
    interner_add_text(&summary->versions, buffer_text(&version));
    buffer_free(&version);
    if (loader->settings.writer) {
        interner_add_text(&summary->writers, text_of(loader->settings.writer));
    }
    if (has_events) {
        buffer_append(&summary->chunk_ranges, &loader->range, sizeof(TimeRange));
    }
    summary->chunks++;
    loader->profile->failed |= summary->chunk_ranges.failed;
}

/* Other writers' undamaged files lack a few constants too, so only ours must be complete. */
static void warn_of_unresolved(Loader *loader, const Chunk *chunk) {
    uint64_t unresolved = loader->constants.unresolved,
             all = loader->constants.stacks_read + loader->constants.methods.count;
    if (unresolved > (loader->has_marks ? 0 : all / 10)) {
        warn(&loader->profile->warnings,
             "%s: the chunk at offset %" PRIu64 " lacks %" PRIu64
             " of its stacks and methods; it may be damaged",
             chunk->file, chunk->offset, unresolved);
    }
}

static void begin_chunk(Loader *loader, const Chunk *chunk) {
    settings_read(&loader->settings, chunk);
    loader->has_marks = loader->attributor.position_type != NULL;
    loader->has_snapshots = types_named(&chunk->types, "jplumb.Census") != NULL;
    loader->has_native_censuses = types_named(&chunk->types, "jplumb.NativeCensus") != NULL;
    loader->hold_type = types_named(&chunk->types, "jplumb.LockHold");
    loader->has_holder_samples = types_named(&chunk->types, "jplumb.HolderSample") != NULL;
    loader->constants = constants_open(loader->profile, &loader->attributor, &loader->settings);
    loader->has_own_pauses |= types_named(&chunk->types, "jplumb.Pause") != NULL;
    loader->profile->summary.is_for_ttsp |= loader->settings.is_for_ttsp;
    loader->keeps_timed_samples = chunk_needs_timed_samples(loader, chunk);
    loader->range = (TimeRange){chunk->header.start_time, chunk->header.start_time + chunk->header.duration};
    loader->has_end = chunk->header.duration > 0;
    loader->datadog_snapshot = (HeapSnapshot){loader->datadog_snapshot.series, .time = loader->range.end};
    find_source(loader, chunk);
    corrections_find(&loader->corrections, chunk, &loader->settings);
    if (loader->profile->detail.spans) {
        span_index_build(&loader->spans, &loader->constants, chunk);
    }
}

static void end_chunk(Loader *loader, const Chunk *chunk, const Binding *bindings) {
    span_index_free(&loader->spans);
    buffer_free(&loader->slow_safepoints);
    end_snapshots_of_chunk(loader);
    warn_of_unresolved(loader, chunk);
    find_holders(loader, chunk, bindings);
    summarize(loader, chunk);
    constants_free(&loader->constants);
    table_free(&loader->states);
}

void loader_add_chunk(Loader *loader, Attributor attributor) {
    const Chunk *chunk = attributor.chunk;
    size_t size = types_count(&chunk->types) * sizeof(Binding);
    Binding *bindings = memory_allocate(size);
    loader->attributor = attributor;
    if (bindings) {
        begin_chunk(loader, chunk);
        bind_all(loader, chunk, bindings);
        read_stacks_in_order(loader, chunk, bindings);
        read_events(loader, chunk, bindings);
        end_chunk(loader, chunk, bindings);
    }
    loader->profile->failed |= !attributor_finish(&loader->attributor) || !bindings;
    memory_free(bindings, size);
}

Loader loader_new(Profile *profile) {
    return (Loader){.profile = profile,
                    .corrections = corrections_new(profile),
                    .execution_samples = series_key_of("jdk.ExecutionSample"),
                    .wall_samples = series_key_of("profiler.WallClockSample"),
                    .datadog_snapshot.series = series_key_of("datadog.HeapLiveObject")};
}

void loader_free(Loader *loader) {
    loader->profile->failed |= !corrections_free(&loader->corrections);
}
