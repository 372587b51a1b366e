/* Reads snapshots of the live heap. Ours each end with a jplumb.Census event; Datadog has one in each chunk. */
#include "profile/loader.h"

/* Each process has a heap for each series. */
static ProcessHeap *heap_for(const Loader *loader, SeriesKey series) {
    return heaps_of(&loader->profile->heaps, loader->settings.process + series.rank);
}

bool take_live_object(Loader *loader, const SampleEvent *sample) {
    Profile *profile = loader->profile;
    SeriesKey series = sample->series->key;
    bool is_datadogs = series_key_equals(series, loader->datadog_snapshot.series);
    if (series.kind != KIND_LIVE || !(is_datadogs || loader->has_snapshots)) {
        return false;
    }
    const Binding *binding = sample->binding;
    const Row *event = sample->row;
    LiveObject object = {loader->datadog_snapshot.time, time_of(binding, event), .bytes = sample_total(sample)};
    object.stack = sample_stack(loader, &(SampleEvent){binding, event, sample->series, .attribution = 0});
    object.thread = constants_thread(&loader->constants, event, binding->thread);
    if (!is_datadogs) { /* our event has the snapshot's time */
        object.snapshot = object.allocated;
        object.allocated = chunk_time(event->chunk, row_named(event, "allocationTime"));
    }
    loader->datadog_snapshot.objects += is_datadogs;
    ProcessHeap *heap = heap_for(loader, series);
    profile->failed |= !heap || !heap_add_object(heap, object);
    return true;
}

static void end_snapshot(Loader *loader, HeapSnapshot snapshot) {
    TimeRange window = loader->profile->window.range;
    if (snapshot.time >= window.start && snapshot.time <= window.end) {
        ProcessHeap *heap = heap_for(loader, snapshot.series);
        loader->profile->failed |= !heap || !heap_end_snapshot(heap, snapshot);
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
