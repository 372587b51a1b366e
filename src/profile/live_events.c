/* Reads the censuses of live objects: ours, which each end with an event, and Datadog's, one for each chunk. */
#include "profile/loader.h"

/* Each process has a heap for each series. */
static uint64_t heap_key(const Loader *loader, SeriesKey series) {
    return loader->settings.process + series.rank;
}

bool take_live_object(Loader *loader, const SampleEvent *sample) {
    SeriesKey series = sample->series->key;
    bool is_datadogs = series_key_equals(series, loader->datadog_census.series);
    if (series.kind != KIND_LIVE || !(is_datadogs || loader->has_censuses)) {
        return false;
    }
    const Row *event = sample->row;
    uint32_t stack =
        sample_stack(loader, &(SampleEvent){sample->binding, event, sample->series, .attribution = 0});
    Cell cell = {stack, constants_thread(&loader->constants, event, sample->binding->thread), 0};
    Survivor survivor = {loader->datadog_census.time, time_of(sample->binding, event), cell,
                         sample_total(sample)};
    if (!is_datadogs) {
        survivor.census = survivor.allocated;
        survivor.allocated = chunk_time(event->chunk, row_named(event, "allocationTime"));
    }
    loader->datadog_census.objects += is_datadogs;
    heaps_add(loader->profile, heap_key(loader, series), survivor);
    return true;
}

static void end_census(Loader *loader, Census census) {
    Span window = loader->profile->window.span;
    if (census.time >= window.start && census.time <= window.end) {
        heaps_end_census(loader->profile, heap_key(loader, census.series), census);
    }
}

void take_census(Loader *loader, const Binding *binding, const Row *event) {
    end_census(loader, (Census){series_key_of("profiler.LiveObject"), time_of(binding, event),
                                row_named(event, "objects"), row_named(event, "heapUsed")});
}

void take_datadog_heap(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    loader->datadog_census.heap_used = row_named(event, "size");
}

void end_datadog_census(Loader *loader) {
    if (loader->datadog_census.objects) {
        end_census(loader, loader->datadog_census);
    }
}
