/* What load.c, which reads chunks, shares with the files that take their events. */
#pragma once

#include "base/min_max.h"
#include "profile/constants.h"
#include "profile/corrections.h"
#include "profile/holder_join.h"
#include "profile/settings.h"

typedef struct {
    Profile *profile;
    Settings settings;
    Constants constants;
    Attributor attributor;
    TimeRange range;                           /* of the chunk */
    SeriesKey execution_samples, wall_samples; /* of jdk.ExecutionSample and of profiler.WallClockSample */
    bool has_end, has_marks, has_snapshots, has_holds, has_holder_samples, keeps_timed_samples;
    Cursor rest;          /* the records after the event that is being taken */
    double wait_fraction; /* left over from the counts so far */
    Table states;
    HolderJoin holders;
    Corrections corrections;
    HeapSnapshot datadog_snapshot; /* of this chunk */
} Loader;

typedef struct Binding Binding;

/* What to do with the events of one type in one chunk. */
struct Binding {
    uint64_t events;
    void (*take)(Loader *loader, const Binding *binding, const Row *event);
    uint64_t (*count_samples)(Loader *loader, const Binding *binding,
                              const Row *event); /* overrides the rule */
    const EventRule *rule;                       /* NULL if the events are no samples */
    SeriesKey series;
    int start, end, thread, stack, state, count, total, factor, leaf, method,
        time_span; /* positions of members */
};

/* An event that an EventRule applies to. */
typedef struct {
    const Binding *binding;
    const Row *row;
    Series *series;
    uint32_t attribution; /* of the audit, on its innermost frames */
} SampleEvent;

/* An event can hold many samples, at even steps in time. They are added in so many pieces. */
typedef struct {
    uint64_t start, count, pieces;
    double step;
} SampleRun;

/* A run is spread over its time in MOST_PIECES at most, and in one once there are MANY_BUCKETS. */
enum { MOST_PIECES = 256, MANY_BUCKETS = 500000 };

static inline uint64_t time_of(const Binding *binding, const Row *event) {
    return chunk_time(event->chunk, row_number(event, binding->start));
}

static inline bool loader_wants(const Loader *loader, KindId kind) {
    KindId asked = (KindId)loader->profile->options->kind;
    return !asked || asked == kind || loader->profile->detail.all_kinds ||
           asked == kind_table[kind].derived_from || asked == kind_table[kind].stands_in_for;
}

/* A wait can have begun long before the recording, and would stretch the timeline. */
static inline uint64_t loader_clamp_time(const Loader *loader, uint64_t time) {
    return MIN(MAX(time, loader->range.start), loader->range.end);
}

/* samples.c: any kind, by its rule. */
SeriesKey sample_series(Loader *loader, const Binding *binding, const Row *event);
void sample_add(Loader *loader, const SampleEvent *sample);
uint64_t sample_total(const SampleEvent *sample);
uint32_t sample_stack(Loader *loader, const SampleEvent *sample);
bool sample_is_asleep(Loader *loader, const SampleEvent *sample);
SampleRun sample_run(const SampleEvent *sample, bool in_pieces);
uint64_t sample_run_end(SampleRun run);

/* Returns how many samples the piece has, and sets the time of their middle. */
uint64_t sample_run_piece(SampleRun run, uint64_t piece, uint64_t *time);

/* summary_events.c: what the recording says about itself. */
void take_ledger(Loader *loader, const Binding *binding, const Row *event);
void take_kind_ledger(Loader *loader, const Binding *binding, const Row *event);
void take_thread_ledger(Loader *loader, const Binding *binding, const Row *event);
void take_jvm(Loader *loader, const Binding *binding, const Row *event);
void take_lost_samples(Loader *loader, const Binding *binding, const Row *event);
void take_data_loss(Loader *loader, const Binding *binding, const Row *event);
void take_pause(Loader *loader, const Binding *binding, const Row *event);

/* request_events.c: spans and traced calls, and the samples that may fall within them. */
bool chunk_needs_timed_samples(const Profile *profile, const Chunk *chunk);
void take_span(Loader *loader, const Binding *binding, const Row *event);
void take_visit(Loader *loader, const Binding *binding, const Row *event);
void take_sample_for_requests(Loader *loader, const SampleEvent *sample);

/* live_events.c: the live objects, which are listed again in each census. */
bool take_live_object(Loader *loader, const SampleEvent *sample); /* false if it is part of no census */
void take_census(Loader *loader, const Binding *binding, const Row *event);
void take_datadog_heap(Loader *loader, const Binding *binding, const Row *event);
void end_datadog_snapshot(Loader *loader); /* after the chunk's events: Datadog has one census in each chunk */

/* lock_events.c: the true number of waits, their holders, and deadlocks. */
uint64_t count_waits(Loader *loader, const Binding *binding, const Row *wait);
void take_previous_owner(Loader *loader, const SampleEvent *sample);
void take_hold(Loader *loader, const Binding *binding, const Row *event);
void take_holder_sample(Loader *loader, const Binding *binding, const Row *event);
void take_deadlock(Loader *loader, const Binding *binding, const Row *event);
void find_holders(Loader *loader, const Chunk *chunk, const Binding *bindings); /* after the chunk's events */
