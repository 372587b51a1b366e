/* Reads the censuses of live objects: ours, which each end with an event, and Datadog's, one for each chunk. */
#include "profile/loader.h"

/* Each process has a heap for each series. */
static uint64_t heap_key(const Loader *loader, SeriesKey series) {
    return loader->settings.process + series.rank;
}

bool take_live_object(Loader *loader, const SampleEvent *sample) {
    SeriesKey series = sample->series->key;
    bool is_datadogs = series_key_equals(series, loader->datadog_snapshot.series);
    if (series.kind != KIND_LIVE || !(is_datadogs || loader->has_snapshots)) {
        return false;
    }
    const Row *event = sample->row;
    uint32_t stack =
        sample_stack(loader, &(SampleEvent){sample->binding, event, sample->series, .attribution = 0});
    Bucket bucket = {stack, constants_thread(&loader->constants, event, sample->binding->thread), 0};
    LiveObject object = {loader->datadog_snapshot.time, time_of(sample->binding, event), bucket,
                         sample_total(sample)};
    if (!is_datadogs) {
        object.census = object.allocated;
        object.allocated = chunk_time(event->chunk, row_named(event, "allocationTime"));
    }
    loader->datadog_snapshot.objects += is_datadogs;
    heaps_add(loader->profile, heap_key(loader, series), object);
    return true;
}

static void end_snapshot(Loader *loader, HeapSnapshot census) {
    TimeRange window = loader->profile->window.range;
    if (census.time >= window.start && census.time <= window.end) {
        heaps_end_snapshot(loader->profile, heap_key(loader, census.series), census);
    }
}

void take_census(Loader *loader, const Binding *binding, const Row *event) {
    end_snapshot(loader, (HeapSnapshot){series_key_of("profiler.LiveObject"), time_of(binding, event),
                                        row_named(event, "objects"), row_named(event, "heapUsed")});
}

void take_datadog_heap(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    loader->datadog_snapshot.heap_used = row_named(event, "size");
}

void end_datadog_snapshot(Loader *loader) {
    if (loader->datadog_snapshot.objects) {
        end_snapshot(loader, loader->datadog_snapshot);
    }
}
