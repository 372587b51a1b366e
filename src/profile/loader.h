/* What load.c, which reads chunks, shares with samples.c and locks.c, which weigh their events. */
#pragma once

#include "profile/constants.h"
#include "profile/corrections.h"
#include "profile/heaps.h"
#include "profile/holds.h"
#include "profile/settings.h"

typedef struct {
    Profile *profile;
    Settings settings;
    Constants constants;
    Attributor attributor;
    Span span; /* of the chunk */
    bool has_end, has_marks, has_censuses, has_holds, has_holder_samples, keeps_moments;
    Cursor rest;           /* the records after the event that is being taken */
    double part_of_a_wait; /* left over from the counts so far */
    Table states;
    Holds holds;
    Corrections corrections;
    Census datadog_census; /* of this chunk */
} Loader;

typedef struct Binding Binding;

/* What to do with the events of one type in one chunk. */
struct Binding {
    uint64_t events;
    void (*take)(Loader *loader, const Binding *binding, const Row *event);
    const SampleRule *rule;
    int start, end, thread, stack, state, count, total, factor, leaf, method, span;
};

static inline uint64_t time_of(const Binding *binding, const Row *event) {
    return chunk_time(event->chunk, row_number(event, binding->start));
}

static inline bool loader_wants(const Loader *loader, KindId kind) {
    KindId asked = (KindId)loader->profile->options->kind;
    return !asked || asked == kind || loader->profile->detail.all_kinds ||
           (asked == KIND_LOCK && kind == KIND_HOLDERS) || (asked == KIND_CPU && kind == KIND_COUNTED);
}

void take_sample(Loader *loader, const Binding *binding, const Row *event);
void take_span(Loader *loader, const Binding *binding, const Row *event);
void take_visit(Loader *loader, const Binding *binding, const Row *event);
void take_census(Loader *loader, const Binding *binding, const Row *event);

void take_datadog_heap(Loader *loader, const Binding *binding, const Row *event);

/* Datadog lists all live objects in each chunk. Call after the chunk's events. */
void end_datadog_census(Loader *loader);

void take_hold(Loader *loader, const Binding *binding, const Row *event);
void take_holder_sample(Loader *loader, const Binding *binding, const Row *event);
void take_deadlock(Loader *loader, const Binding *binding, const Row *event);

/* How many waits an event stands for. The identity is its thread's. */
uint64_t locks_count_waits(Loader *loader, const Row *wait, uint64_t identity);

/* `holder` is a member of the event. A weight of 0 is its length. */
void locks_add_wait(Loader *loader, const Binding *binding, const Row *event, int holder, uint64_t weight);

/* For a second pass over a chunk that has waits: blames a sample for them, if it is of the series. */
void take_sample_of_holder(Loader *loader, const Binding *binding, const Row *event, SeriesId series);
