/* What load.c, which reads chunks, shares with samples.c, which weighs their events. */
#pragma once

#include "profile/constants.h"
#include "profile/holds.h"
#include "profile/settings.h"

typedef struct {
    Profile *profile;
    Settings settings;
    Constants constants;
    Blame blame;
    Span span; /* of the chunk */
    bool has_end, has_marks, has_censuses, has_holds, keeps_moments;
    Table states;
    Holds holds;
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

void take_sample(Loader *loader, const Binding *binding, const Row *event);
void take_hold(Loader *loader, const Binding *binding, const Row *event);
void take_span(Loader *loader, const Binding *binding, const Row *event);
void take_visit(Loader *loader, const Binding *binding, const Row *event);
void take_census(Loader *loader, const Binding *binding, const Row *event);

/* For a second pass over a chunk that has waits: blames a sample for them, if it is of the series. */
void take_sample_of_holder(Loader *loader, const Binding *binding, const Row *event, SeriesId series);
