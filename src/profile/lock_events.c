/* Reads the events that go with waits for locks: their weights, their holders, and deadlocks. */

#include "base/min_max.h"
#include "profile/idleness.h"
#include "profile/loader.h"

static uint64_t length_of(const Row *event) {
    return (uint64_t)MAX(chunk_span(event->chunk, (int64_t)row_named(event, "duration")), 0);
}

/* A part begins where the one before it ended, except for the rounding of a chunk's end. */
enum { ROUNDING_TICKS = 64 };

/* The agent writes a long wait in parts, and only the first counts as a wait. This notes how far the thread's
 * wait has been read, and returns whether this event is a later part of it. */
static bool follow_wait(Loader *loader, uint64_t identity, const Row *hold) {
    Table *open = &loader->profile->open_waits;
    uint64_t end = table_get(open, identity);
    uint64_t start = row_named(hold, "startTime");
    if (row_named(hold, "open")) {
        loader->profile->failed |= !table_put(open, identity, start + row_named(hold, "duration"));
    } else if (end) {
        table_remove(open, identity);
    }
    return end && end - start < ROUNDING_TICKS;
}

uint64_t count_waits(Loader *loader, const SampleEvent *sample) {
    const Row *wait = sample->row;
    Row hold;
    if (!wait_read_hold(loader, wait, &hold)) {
        return 1;
    }
    uint64_t identity = constants_identity(&loader->constants, wait, sample->binding->thread);
    double length = (double)MAX(length_of(&hold), 1), weight = (double)row_named(&hold, "weight");
    double waits = follow_wait(loader, identity, &hold) ? 0 : MIN(MAX(weight / length, 1), UINT32_MAX);
    uint64_t count = (uint64_t)(loader->wait_fraction + waits);
    loader->wait_fraction += waits - (double)count;
    return count;
}

/* The holders are those of all waits, so they would mislead beside the one type that --source names. */
static bool wants_holders(const Loader *loader) {
    return loader_wants(loader, KIND_HOLDERS) && loader->source_series.kind != KIND_LOCK;
}

/* `holder` is the position of the event's member. A weight of 0 means the wait's own length. */
static void add_wait(Loader *loader, const Binding *binding, const Row *event, int holder, uint64_t weight) {
    Profile *profile = loader->profile;
    uint64_t start = time_of(binding, event), length = length_of(event);
    TimeRange time = {start, start + length};
    weight = MAX(weight, length);
    if (wants_holders(loader) && loader_clip(loader, &time, &weight)) {
        holder_join_add_wait(
            &loader->holders, profile,
            loader->has_holder_samples ? 0 : constants_thread(&loader->constants, event, holder), time, weight);
    }
}

void take_previous_owner(Loader *loader, const SampleEvent *sample) {
    if (sample->series->key.kind == KIND_LOCK && !loader->hold_type &&
        row_named(sample->row, "previousOwner")) {
        add_wait(loader, sample->binding, sample->row, row_find(sample->row, "previousOwner"), 0);
    }
}

void take_hold(Loader *loader, const Binding *binding, const Row *event) {
    add_wait(loader, binding, event, row_find(event, "holder"), row_named(event, "weight"));
}

void take_holder_sample(Loader *loader, const Binding *binding, const Row *event) {
    uint64_t time = time_of(binding, event);
    if (wants_holders(loader) && loader_is_in_window(loader, time)) {
        Bucket bucket = {constants_stack(&loader->constants, event, binding->stack, (StackEdits){0}),
                         constants_thread(&loader->constants, event, binding->thread), 0};
        holder_join_add_holder_sample(&loader->holders, bucket, time, row_named(event, "weight"));
    }
}

void take_deadlock(Loader *loader, const Binding *binding, const Row *event) {
    Profile *profile = loader->profile;
    Constants *constants = &loader->constants;
    uint64_t time = time_of(binding, event), since = time - MIN(row_named(event, "waited"), time);
    if (time < profile->window.range.start || since > profile->window.range.end) {
        return;
    }
    uint32_t stack = constants_stack(constants, event, binding->stack, (StackEdits){0});
    uint32_t lock = constants_class(constants, event, row_find(event, "lockClass"));
    uint32_t thread = constants_exact_thread(constants, event, binding->thread);
    DeadlockedThread report = {hash_word(loader->settings.process, row_named(event, "cycle")),
                               constants_identity(constants, event, binding->thread),
                               constants_identity(constants, event, row_find(event, "holder")),
                               since,
                               time,
                               thread,
                               lock ? profile_site(profile, lock)->name : 0,
                               .stack = stack};
    profile->failed |= !deadlocked_add(&profile->deadlocked, report);
}

/* The wall-clock samples if the chunk has any, else the CPU samples, else none. */
static SeriesKey series_for_holders(const Loader *loader, const Chunk *chunk, const Binding *bindings) {
    bool has_wall = false, has_execution = false;
    for (const Binding *binding = bindings; binding < bindings + types_count(&chunk->types); binding++) {
        has_wall |= series_key_equals(binding->series, loader->wall_samples);
        has_execution |= series_key_equals(binding->series, loader->execution_samples);
    }
    return has_wall || (has_execution && loader->settings.all_are_wall) ? loader->wall_samples
           : has_execution                                              ? loader->execution_samples
                                                                        : (SeriesKey){KIND_NONE, 0};
}

/* Charges a sample with the waiting that went on for its thread at that instant. */
static void charge_holder(Loader *loader, const SampleEvent *sample, uint64_t interval) {
    SampleRun run = sample_run(sample, holder_join_count_charges(&loader->holders) < MANY_BUCKETS);
    Bucket bucket = {.thread = constants_thread(&loader->constants, sample->row, sample->binding->thread)};
    for (uint64_t piece = 0, time; run.count && piece < run.pieces; piece++) {
        double sampled = (double)sample_run_piece(run, piece, &time) * (double)MAX(interval, 1);
        double waiters = holder_join_waiters(&loader->holders, loader->profile, bucket.thread, time);
        bucket.stack = waiters > 0 ? sample_stack(loader, sample) : 0;
        /* A thread that waits for work has released the lock, though these recordings don't say when. */
        if (waiters > 0 && !(bucket.stack && idleness_of(loader->profile, bucket.stack) == IDLE_POOL)) {
            holder_join_charge(&loader->holders, loader->profile, bucket, loader_clamp_time(loader, time),
                               waiters * sampled);
        }
    }
}

/* A second pass over the chunk, as a wait is written after the samples that were taken during it. */
void find_holders(Loader *loader, const Chunk *chunk, const Binding *bindings) {
    SeriesKey series = series_for_holders(loader, chunk, bindings);
    EventRecord event;
    Row row;
    holder_join_index(&loader->holders);
    attributor_rewind(&loader->attributor);
    for (Cursor records = chunk->records; loader->holders.edges.size && series.kind &&
                                          !loader->profile->failed &&
                                          chunk_next_event(chunk, &records, &event);) {
        const Binding *binding = &bindings[event.type - types_at(&chunk->types, 0)];
        if (binding->rule && row_read(&row, chunk, event.type, &event.body)) {
            SampleEvent sample = {binding, &row,
                                  .attribution =
                                      attributor_take(&loader->attributor, row_number(&row, binding->start))};
            if (series_key_equals(sample_series(loader, binding, &row), series)) {
                charge_holder(loader, &sample, settings_interval(&loader->settings, series));
            }
        } else if (event.type == loader->attributor.position_type) {
            attributor_note_position(&loader->attributor, event.body);
        }
    }
    holder_join_finish(&loader->holders, loader->profile, series.kind);
}
