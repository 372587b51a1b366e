/* Reads the JVM's pauses, from our events or else from the JDK's, and its use of memory and of its CPU quota.
 */
#include "base/hash.h"
#include "profile/loader.h"

static bool wants_pauses(const Loader *loader) {
    return loader->keeps_timed_samples || loader->profile->detail.pauses;
}

static const char *words_for_collector(Text name) {
    static const char *const full[] = {"G1Full", "SerialOld", "ParallelOld"};
    static const char *const young[] = {"G1New", "DefNew", "ParallelScavenge", "ParNew"};
    for (size_t i = 0; i < COUNT_OF(full); i++) {
        if (text_is(name, full[i])) {
            return "full collection";
        }
    }
    for (size_t i = 0; i < COUNT_OF(young); i++) {
        if (text_is(name, young[i])) {
            return "young collection";
        }
    }
    return "collection";
}

/* As in "full collection (System.gc())" or "ThreadDump"; 0 if the event has neither. */
static uint32_t reason_in(Profile *profile, const Row *event, const char *collector) {
    Buffer scratch = {0}, reason = {0};
    if (row_named_text(event, collector, &scratch).size) {
        buffer_printf(&reason, "%s", words_for_collector(buffer_text(&scratch)));
        if (row_named_text(event, "cause", &scratch).size ||
            row_named_text(event, "operation", &scratch).size) {
            buffer_printf(&reason, " (%.*s)", (int)MIN(scratch.size, 100), buffer_text(&scratch).data);
        }
    } else {
        buffer_append_text(&reason, row_named_text(event, "operation", &scratch));
    }
    uint32_t number = reason.size ? profile_add_string(profile, buffer_text(&reason)) : 0;
    profile->failed |= reason.failed || scratch.failed;
    buffer_free(&scratch);
    buffer_free(&reason);
    return number;
}

static bool is_in_window(const Loader *loader, TimeRange range) {
    return range.end >= loader->profile->window.range.start && range.start <= loader->profile->window.range.end;
}

static void add(Loader *loader, const Row *event, JvmPause pause, uint64_t time_to_reach) {
    pause.process = loader->settings.process;
    pause.safepoints = pause.is_whole ? pause.safepoints : 1;
    pause.range = request_time_of(event);
    pause.reached = pause.range.start + MIN(time_to_reach, pause.range.end - pause.range.start);
    if (is_in_window(loader, pause.range)) {
        buffer_append(&loader->profile->pauses.all, &pause, sizeof pause);
    }
}

void take_pause(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    if (wants_pauses(loader)) {
        int64_t time_to_reach = chunk_span(event->chunk, (int64_t)row_named(event, "timeToReach"));
        JvmPause pause = {.reason = reason_in(loader->profile, event, "collector"),
                          .safepoints = (uint32_t)row_named(event, "safepoints"),
                          .is_whole = true,
                          .is_estimated = row_named(event, "estimated")};
        add(loader, event, pause, (uint64_t)MAX(time_to_reach, 0));
    }
}

static bool wants_jdk_pauses(const Loader *loader) {
    return wants_pauses(loader) && !loader->has_own_pauses;
}

static uint64_t key_of_collection(const Loader *loader, const Row *event) {
    return hash_word(loader->settings.process, row_named(event, "gcId")) | 1;
}

void take_safepoint(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    if (wants_jdk_pauses(loader)) {
        add(loader, event, (JvmPause){0}, UINT64_MAX);
    }
}

void take_operation(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    if (wants_jdk_pauses(loader) && row_named(event, "safepoint")) {
        add(loader, event, (JvmPause){.reason = reason_in(loader->profile, event, "collector")}, 0);
    }
}

void take_collection_pause(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    if (wants_jdk_pauses(loader)) {
        uint32_t reason = profile_add_string(loader->profile, text_of("collection"));
        add(loader, event, (JvmPause){.collection = key_of_collection(loader, event), .reason = reason}, 0);
    }
}

void take_collection(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    uint32_t reason = wants_jdk_pauses(loader) ? reason_in(loader->profile, event, "name") : 0;
    loader->profile->failed |=
        reason && !table_put(&loader->profile->pauses.reasons, key_of_collection(loader, event), reason);
    TimeRange range = request_time_of(event);
    uint64_t paused = (uint64_t)MAX(chunk_span(event->chunk, (int64_t)row_named(event, "sumOfPauses")), 0);
    range.end = range.start + MIN(paused, range.end - range.start);
    JvmPause sum = {loader->settings.process, range,           range.start,
                    .reason = reason,         .safepoints = 1, .is_sum = true};
    if (reason && is_in_window(loader, range)) {
        buffer_append(&loader->profile->pauses.all, &sum, sizeof sum);
    }
}

void take_throttling(Loader *loader, const Binding *binding, const Row *event) {
    ThrottlingReading reading = {loader->settings.process, time_of(binding, event),
                                 (uint64_t)row_amount(event, row_find(event, "cpuElapsedSlices")),
                                 (uint64_t)row_amount(event, row_find(event, "cpuThrottledSlices")),
                                 (uint64_t)row_amount(event, row_find(event, "cpuThrottledTime"))};
    if (wants_pauses(loader)) {
        buffer_append(&loader->profile->pauses.throttling, &reading, sizeof reading);
    }
}

void take_heap_usage(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    Summary *summary = &loader->profile->summary;
    summary->most_heap_used = MAX(summary->most_heap_used, row_named(event, "used"));
}

void take_resident_memory(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    Summary *summary = &loader->profile->summary;
    summary->most_resident = MAX(summary->most_resident, row_named(event, "size"));
}
