/* Reads snapshots of the live heap and of native memory. Ours each end with an event. Datadog has one in each
 * chunk, and the JDK's are told apart by their times. async-profiler's frees go to free_join.h. */
#include "profile/loader.h"

/* Each process has a heap for each series. */
static ProcessHeap *heap_for(const Loader *loader, SeriesKey series) {
    ProcessHeap *heap =
        heaps_of(&loader->profile->heaps,
                 loader->settings.process + (uint64_t)series.kind * MOST_SERIES_OF_A_KIND + series.rank);
    loader->profile->failed |= !heap;
    return heap;
}

static void add_object(Loader *loader, SeriesKey series, LiveObject object) {
    ProcessHeap *heap = heap_for(loader, series);
    loader->profile->failed |= heap && !heap_add_object(heap, object);
}

static LiveObject object_of(Loader *loader, const SampleEvent *sample) {
    const Binding *binding = sample->binding;
    const Row *event = sample->row;
    LiveObject object = {0, time_of(binding, event), sample_total(sample),
                         .count = binding->count < 0 ? 1 : (uint32_t)row_number(event, binding->count)};
    object.stack = sample_stack(loader, &(SampleEvent){binding, event, sample->series, .attribution = 0});
    object.thread = constants_thread(&loader->constants, event, binding->thread);
    return object;
}

bool take_live_object(Loader *loader, const SampleEvent *sample) {
    SeriesKey series = sample->series->key;
    bool is_datadogs = series_key_equals(series, loader->datadog_snapshot.series);
    if (series.kind != KIND_NATIVE_LEAK &&
        (series.kind != KIND_LIVE || !(is_datadogs || loader->has_snapshots))) {
        return false;
    }
    LiveObject object = object_of(loader, sample);
    object.snapshot = is_datadogs ? loader->datadog_snapshot.time : object.allocated;
    if (!is_datadogs) { /* our event has the snapshot's time */
        object.allocated = chunk_time(sample->row->chunk, row_named(sample->row, "allocationTime"));
    }
    loader->datadog_snapshot.objects += is_datadogs;
    add_object(loader, series, object);
    return true;
}

static void end_snapshot(Loader *loader, HeapSnapshot snapshot) {
    if (loader_is_in_window(loader, snapshot.time)) {
        ProcessHeap *heap = heap_for(loader, snapshot.series);
        loader->profile->failed |= heap && !heap_end_snapshot(heap, snapshot);
    }
}

void take_census(Loader *loader, const Binding *binding, const Row *event) {
    end_snapshot(loader, (HeapSnapshot){series_key_of("profiler.LiveObject"), time_of(binding, event),
                                        row_named(event, "objects"), row_named(event, "heapUsed")});
}

void take_native_census(Loader *loader, const Binding *binding, const Row *event) {
    end_snapshot(loader, (HeapSnapshot){series_key_of("jplumb.HeldMemory"), time_of(binding, event),
                                        .objects = row_named(event, "events")});
}

void take_datadog_heap(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    loader->datadog_snapshot.heap_used = row_named(event, "size");
}

bool take_old_object_in_snapshot(Loader *loader, LiveObject object, uint64_t heap_used) {
    HeapSnapshot *snapshot = &loader->jdk_snapshot;
    bool is_first = !snapshot->objects || snapshot->time != object.snapshot;
    if (is_first && snapshot->objects) {
        end_snapshot(loader, *snapshot);
    }
    *snapshot = (HeapSnapshot){series_key_of("jdk.OldObjectSample"), object.snapshot,
                               is_first ? 1 : snapshot->objects + 1,
                               MAX(heap_used, is_first ? 0 : snapshot->heap_used)};
    add_object(loader, snapshot->series, object);
    return is_first;
}

static bool joins_frees(const Loader *loader) {
    return !loader->has_native_censuses && loader_wants_leaks(loader, KIND_NATIVE_LEAK);
}

static void add_block_event(Loader *loader, const Row *event, LiveObject object) {
    if (object.allocated <= loader->profile->window.range.end) {
        buffer_append(&loader->profile->free_join.events,
                      &(BlockEvent){loader->settings.process, row_named(event, "address"), object},
                      sizeof(BlockEvent));
    }
}

void take_native_allocation(Loader *loader, const SampleEvent *sample) {
    if (sample->series->key.kind == KIND_NATIVE_MEMORY && !loader->has_native_censuses) {
        loader->profile->memory.has_raw_samples |= loader->settings.samples_native_memory;
        if (joins_frees(loader)) {
            add_block_event(loader, sample->row, object_of(loader, sample));
        }
    }
}

void take_free(Loader *loader, const Binding *binding, const Row *event) {
    if (joins_frees(loader)) {
        add_block_event(loader, event, (LiveObject){.allocated = time_of(binding, event)});
    }
}

static void join_frees(Loader *loader) {
    Profile *profile = loader->profile;
    SeriesKey series = series_key_of("profiler.Malloc-profiler.Free");
    TimeRange range = {loader->range.start,
                       MAX(MIN(loader->range.end, profile->window.range.end), loader->range.start)};
    ProcessHeap *heap = heap_for(loader, series);
    profile->failed |=
        heap && !free_join_end_chunk(&profile->free_join, heap, loader->settings.process, series, range);
}

void end_snapshots_of_chunk(Loader *loader) {
    if (loader->datadog_snapshot.objects) {
        end_snapshot(loader, loader->datadog_snapshot);
    }
    if (loader->jdk_snapshot.objects) {
        end_snapshot(loader, loader->jdk_snapshot);
        loader->jdk_snapshot.objects = 0;
    }
    if (loader->profile->free_join.events.size || loader->profile->free_join.events.failed) {
        join_frees(loader);
    }
}
