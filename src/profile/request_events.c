/* Reads spans and traced calls, and keeps the times of the samples that may explain them. */
#include "profile/loader.h"

/* A request is written at its end, so samples must be kept before it is known. Most recordings have none. */
bool chunk_needs_timed_samples(const Profile *profile, const Chunk *chunk) {
    if (profile->detail.requests != REQUESTS_EXPLAINED_IF_ANY || profile->requests.all.size) {
        return profile->detail.requests >= REQUESTS_EXPLAINED_IF_ANY;
    }
    RequestTypes types = request_types_of(chunk);
    EventRecord event;
    for (Cursor records = chunk->records; chunk_next_event(chunk, &records, &event);) {
        if (is_request_type(types, event.type)) {
            return true;
        }
    }
    return false;
}

static uint32_t string_in(Profile *profile, const Row *event, const char *names) {
    Buffer text = {0};
    row_text(event, row_find(event, names), &text);
    uint32_t number = text.size ? profile_add_string(profile, buffer_text(&text)) : 0;
    profile->failed |= text.failed;
    buffer_free(&text);
    return number;
}

static void add_request(Loader *loader, const Binding *binding, const Row *event, uint32_t name) {
    Profile *profile = loader->profile;
    uint32_t thread = constants_thread(&loader->constants, event, binding->thread);
    TimeRange window = profile->window.range;
    Request request = {request_part_of(event, constants_identity(&loader->constants, event, binding->thread)),
                       request_time_of(event).end, name, thread, .is_call = binding->rule != NULL};
    if (request.end >= window.start && request.first.range.start <= window.end &&
        request_is_chosen(profile->options, event)) {
        request.trace_id = string_in(profile, event, "traceId");
        request.labels = string_in(profile, event, "labels");
        buffer_append(&profile->requests.all, &request, sizeof request);
    }
}

void take_span(Loader *loader, const Binding *binding, const Row *event) {
    if (loader->keeps_timed_samples) {
        add_request(loader, binding, event, string_in(loader->profile, event, "name|tag"));
    }
}

void take_visit(Loader *loader, const Binding *binding, const Row *event) {
    if (loader->keeps_timed_samples) {
        RequestPart visit =
            request_part_of(event, constants_identity(&loader->constants, event, binding->thread));
        buffer_append(&loader->profile->requests.visits, &visit, sizeof visit);
    }
}

static void add_timed_sample(Loader *loader, const SampleEvent *sample) {
    SeriesKey series = sample->series->key;
    SampleRun run = sample_run(sample, false);
    TimedSample timed = {constants_identity(&loader->constants, sample->row, sample->binding->thread),
                         .range = {run.start, sample_run_end(run)}, .count = run.count,
                         .each = settings_interval(&loader->settings, series),
                         .stack = sample_stack(loader, sample)};
    if (series.kind == KIND_LOCK) {
        /* In the JDK's recordings, a park can be an idle thread's. */
        bool is_lock = loader->has_holds || row_find(sample->row, "monitorClass") >= 0;
        timed.range.end = run.start + sample_total(sample);
        timed.source = SOURCE_WAITS;
        timed.activity = is_lock ? ACTIVITY_LOCK : ACTIVITY_WAITING;
    } else if (series.kind == KIND_WALL) {
        timed.source = SOURCE_WALL;
        timed.activity = sample_is_asleep(loader, sample) ? ACTIVITY_WAITING : ACTIVITY_RUNNING;
    }
    if (timed.stack && timed.count && timed.range.end >= timed.range.start) {
        buffer_append(&loader->profile->requests.timed_samples, &timed, sizeof timed);
    }
}

void take_sample_for_requests(Loader *loader, const SampleEvent *sample) {
    Profile *profile = loader->profile;
    SeriesKey series = sample->series->key;
    if (loader->keeps_timed_samples &&
        (series_key_equals(series, loader->execution_samples) ||
         series_key_equals(series, loader->wall_samples) || series.kind == KIND_LOCK)) {
        add_timed_sample(loader, sample);
    }
    if (series.kind == KIND_TRACE && profile->detail.requests && loader_wants(loader, KIND_TRACE)) {
        uint32_t method = constants_method(&loader->constants, sample->row, sample->binding->method);
        if (method) {
            add_request(loader, sample->binding, sample->row, profile_site(profile, method)->name);
        }
    }
}
