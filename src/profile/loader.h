/* What loader.c, which adds a chunk to a profile, shares with load.c and with the files that take its events.
 */
#pragma once

#include "base/min_max.h"
#include "profile/constants.h"
#include "profile/corrections.h"
#include "profile/holder_join.h"
#include "profile/settings.h"
#include "profile/span_index.h"

/* One for each file. */
typedef struct {
    Profile *profile;
    Settings settings;
    Corrections corrections;
    SeriesKey execution_samples, wall_samples; /* of jdk.ExecutionSample and of profiler.WallClockSample */
    double wait_fraction;                      /* what rounding has left over from the counts of waits so far */
    bool has_own_pauses; /* so any that the JDK has written into this file are the same again */

    /* The rest is of the current chunk. */
    Constants constants;
    Attributor attributor;
    TimeRange range;
    bool has_end; /* false if the chunk was never finished; then `range` grows with its samples */
    bool has_marks, has_snapshots, has_holder_samples; /* it declares our event types for these */
    const Type *hold_type;                             /* jplumb.LockHold, or NULL */
    bool has_native_censuses;
    bool keeps_timed_samples;
    Buffer slow_safepoints;  /* TimeRange. If there are any, only the samples within them are kept */
    const Type *source_type; /* the one that --source names, or NULL */
    SeriesKey source_series; /* where the table of kinds has that type, if it does */
    Cursor rest;             /* the records after the event that is being taken */
    Table states;            /* what each key of a thread state means */
    HolderJoin holders;
    SpanIndex spans; /* empty without Detail.spans */
    HeapSnapshot datadog_snapshot, jdk_snapshot;
    bool has_jdk_search; /* for roots, in that snapshot */
} Loader;

typedef struct Binding Binding;
typedef struct SampleEvent SampleEvent;

/* What to do with the events of one type in one chunk. */
struct Binding {
    void (*take)(Loader *loader, const Binding *binding, const Row *event); /* may be NULL */
    int start, end, duration, thread, stack, state, method, time_span;      /* positions of members, or -1 */

    const EventRule *rule; /* NULL if the events are not samples */
    SeriesKey series;
    Series *plain_series;           /* set if all of the events go to it, and nowhere else */
    int count, total, factor, leaf; /* the positions of the rule's members */
    bool is_left_out;               /* --source names another type of the same series */
    bool needs_recorded_stacks;
    Series *other_series; /* set if --source names the type, and the table of kinds lacks it */
    /* If set, this gives the count of a sample that is about to be added. */
    uint64_t (*count_samples)(Loader *loader, const SampleEvent *sample);

    EventTable *table;                  /* NULL unless a query asks for the events */
    int8_t columns[MOST_BOUND_MEMBERS]; /* for each member, its column there, or -1 */
};

/* An event that an EventRule applies to. */
struct SampleEvent {
    const Binding *binding;
    const Row *row;
    Series *series;
    uint32_t attribution; /* see attribution.h */
};

/* An event can hold a run of samples, at even steps in time. A run is added in pieces, each at its own time. */
typedef struct {
    uint64_t start, count, pieces;
    double step;
} SampleRun;

/* A run has at most MOST_PIECES. Once the series has MANY_BUCKETS it has one, to bound the memory. */
enum { MOST_PIECES = 256, MANY_BUCKETS = 500000 };

Loader loader_new(Profile *profile);
void loader_free(Loader *loader);

/* Adds the attributor's chunk, and frees the attributor. */
void loader_add_chunk(Loader *loader, Attributor attributor);

static inline uint64_t time_of(const Binding *binding, const Row *event) {
    return chunk_time(event->chunk, row_number(event, binding->start));
}

static inline bool loader_wants(const Loader *loader, KindId kind) {
    KindId asked = (KindId)loader->profile->options->kind;
    return !asked || asked == kind || loader->profile->detail.all_kinds ||
           asked == kind_table[kind].derived_from || asked == kind_table[kind].stands_in_for;
}

static inline bool loader_wants_leaks(const Loader *loader, KindId kind) {
    return loader->profile->options->kind == kind || loader->source_series.kind == kind ||
           loader->profile->detail.leaks;
}

static inline bool loader_has_window(const Loader *loader) {
    const Window *window = &loader->profile->window;
    return window->range.start || window->range.end < UINT64_MAX || window->only_requests;
}

static inline bool loader_is_in_window(const Loader *loader, uint64_t time) {
    return time >= loader->profile->window.range.start && time <= loader->profile->window.range.end;
}

/* Cuts a wait or a call, and its weight, to the part within --from and --to. False if there is none. */
static inline bool loader_clip(const Loader *loader, TimeRange *time, uint64_t *weight) {
    TimeRange window = loader->profile->window.range, whole = *time;
    TimeRange part = {MAX(whole.start, window.start), MIN(whole.end, window.end)};
    if (part.start > part.end) {
        return false;
    }
    if (whole.start < whole.end) {
        *weight = (uint64_t)((__uint128_t)*weight * (part.end - part.start) / (whole.end - whole.start));
    }
    *time = part;
    return true;
}

/* Bounded, so that sums and differences of them can't overflow. */
static inline uint64_t loader_bytes_in(const Row *event, const char *field) {
    return (uint64_t)MIN(row_amount(event, row_find(event, field)), 0x1p56);
}

/* A wait can have begun long before the recording, and would stretch the timeline. */
static inline uint64_t loader_clamp_time(const Loader *loader, uint64_t time) {
    return MIN(MAX(time, loader->range.start), loader->range.end);
}

/* samples.c: any kind, by its rule. */
SeriesKey sample_series(Loader *loader, const Binding *binding, const Row *event);
void sample_add(Loader *loader, const SampleEvent *sample);
void sample_log_wait(Loader *loader, const Binding *binding, const Row *event); /* one that is in no series */
uint64_t sample_total(const SampleEvent *sample);
uint32_t sample_stack(Loader *loader, const SampleEvent *sample);
bool sample_is_asleep(Loader *loader, const SampleEvent *sample);
SampleRun sample_run(const SampleEvent *sample, bool in_pieces);
uint64_t sample_run_end(SampleRun run);

/* Returns how many samples the piece has, and sets the time of their middle. */
uint64_t sample_run_piece(SampleRun run, uint64_t piece, uint64_t *time);

/* source_events.c: the type that --source names. */
void find_source(Loader *loader, const Chunk *chunk); /* before the chunk's events */
void bind_source(Loader *loader, const Chunk *chunk, const Type *type, Binding *binding);
void take_other_event(Loader *loader, const Binding *binding, const Row *event);

/* summary_events.c: what the recording says about itself. */
void take_ledger(Loader *loader, const Binding *binding, const Row *event);
void take_kind_ledger(Loader *loader, const Binding *binding, const Row *event);
void take_thread_ledger(Loader *loader, const Binding *binding, const Row *event);
void take_jvm(Loader *loader, const Binding *binding, const Row *event);
void take_lost_samples(Loader *loader, const Binding *binding, const Row *event);
void take_data_loss(Loader *loader, const Binding *binding, const Row *event);

/* table_events.c: any type that a query asks for. */
void bind_table(Loader *loader, const Chunk *chunk, const Type *type, Binding *binding);
void take_table_row(Loader *loader, const Binding *binding, const Row *event);

/* request_events.c: spans and traced calls, and the samples that may fall within them. */
bool chunk_needs_timed_samples(Loader *loader, const Chunk *chunk);
void take_span(Loader *loader, const Binding *binding, const Row *event);
void take_visit(Loader *loader, const Binding *binding, const Row *event);
void take_async_call(Loader *loader, const Binding *binding, const Row *event);
void take_wait(Loader *loader, const Binding *binding,
               const Row *event); /* one of the JDK's that is no sample */
void take_sample_for_requests(Loader *loader, const SampleEvent *sample);

/* pause_events.c: the JVM's pauses, its memory and its throttling. */
void take_pause(Loader *loader, const Binding *binding, const Row *event);
void take_safepoint(Loader *loader, const Binding *binding, const Row *event);
void take_operation(Loader *loader, const Binding *binding, const Row *event);
void take_collection_pause(Loader *loader, const Binding *binding, const Row *event);
void take_collection(Loader *loader, const Binding *binding, const Row *event);
void take_throttling(Loader *loader, const Binding *binding, const Row *event);
void take_heap_usage(Loader *loader, const Binding *binding, const Row *event);
void take_resident_memory(Loader *loader, const Binding *binding, const Row *event);

/* live_events.c: the snapshots of the live heap and of native memory. */
bool take_live_object(Loader *loader, const SampleEvent *sample); /* false if it is part of no snapshot */
void take_census(Loader *loader, const Binding *binding, const Row *event);
void take_datadog_heap(Loader *loader, const Binding *binding, const Row *event);
void take_native_census(Loader *loader, const Binding *binding, const Row *event);
void take_native_allocation(Loader *loader, const SampleEvent *sample);
void take_free(Loader *loader, const Binding *binding, const Row *event);
void end_snapshots_of_chunk(Loader *loader); /* after its events */

/* For the JDK's objects. Returns whether it begins a snapshot. */
bool take_old_object_in_snapshot(Loader *loader, LiveObject object, uint64_t heap_used);

/* root_events.c: what holds the live objects. */
void take_root_search(Loader *loader, const Binding *binding, const Row *event);
void take_root_path(Loader *loader, const Binding *binding, const Row *event);
void take_old_object(Loader *loader, const Binding *binding, const Row *event);

/* memory_events.c: the ledger of memory, and unseen libraries. */
void take_memory_reading(Loader *loader, const Binding *binding, const Row *event);
void take_unseen_library(Loader *loader, const Binding *binding, const Row *event);

/* wait_events.c: the true time of a wait, and whether it is for a lock. In the JDK's recordings a park may not
 * be. */
bool wait_read_hold(const Loader *loader, const Row *wait, Row *hold);
TimeRange wait_time(const Loader *loader, const Row *wait);
bool wait_is_for_lock(const Loader *loader, const Row *wait);

/* lock_events.c: the true number of waits, their holders, and deadlocks. */
uint64_t count_waits(Loader *loader, const SampleEvent *sample);
void take_previous_owner(Loader *loader, const SampleEvent *sample);
void take_hold(Loader *loader, const Binding *binding, const Row *event);
void take_holder_sample(Loader *loader, const Binding *binding, const Row *event);
void take_deadlock(Loader *loader, const Binding *binding, const Row *event);
void find_holders(Loader *loader, const Chunk *chunk, const Binding *bindings); /* after the chunk's events */

/* Only the event's type tells: since JDK 25, the stacks of I/O events begin in the caller. */
static inline bool io_is_for_socket(const Binding *binding) {
    return text_starts_with(text_of(binding->rule->event), "jdk.Socket");
}
