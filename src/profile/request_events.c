/* Reads spans and traced calls, and keeps the times of the samples that may explain them. */
#include "base/memory.h"
#include "profile/loader.h"

/* Ours has a field for that time, and in the JDK's it is the event's length. The range goes on for an interval,
 * as a CPU sample that stands for several is dated by its next copy. */
static void note_if_slow_to_reach(Loader *loader, const Chunk *chunk, EventRecord event, const char *field) {
    Row row;
    if (row_read(&row, chunk, event.type, &event.body) &&
        chunk_span(chunk, (int64_t)row_named(&row, field)) >= (int64_t)LONG_TIME_TO_REACH) {
        TimeRange range = request_time_of(&row);
        range.end += settings_interval(&loader->settings, series_key_of("jdk.ExecutionSample"));
        buffer_append(&loader->slow_safepoints, &range, sizeof range);
    }
}

static int by_end(const void *left, const void *right, void *unused) {
    (void)unused;
    const TimeRange *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

/* A request or a pause is written at its end, so samples must be kept before it is known. Most recordings have
 * no request. Then only the samples that may show a thread late for a safepoint are kept. */
bool chunk_needs_timed_samples(Loader *loader, const Chunk *chunk) {
    const Profile *profile = loader->profile;
    if (profile->requests.cut_at) {
        return false;
    }
    if (profile_shows_ttsp(profile)) {
        return true;
    }
    if (profile->detail.requests != REQUESTS_EXPLAINED_IF_ANY || profile->requests.all.size) {
        return profile->detail.requests >= REQUESTS_EXPLAINED_IF_ANY;
    }
    RequestTypes types = request_types_of(chunk);
    if (CHUNK_RECORDS_OF(types.call, types.span, types.tagged_span).at) {
        return true;
    }
    const Type *pause = types_named(&chunk->types, "jplumb.Pause");
    const Type *safepoint = types_named(&chunk->types, "jdk.SafepointBegin");
    EventRecord event;
    for (Cursor records = CHUNK_RECORDS_OF(pause, safepoint); chunk_next_event(chunk, &records, &event);) {
        if (event.type == pause || event.type == safepoint) {
            note_if_slow_to_reach(loader, chunk, event, event.type == pause ? "timeToReach" : "duration");
        }
    }
    loader->profile->failed |= loader->slow_safepoints.failed;
    buffer_sort(&loader->slow_safepoints, sizeof(TimeRange), by_end, NULL);
    return loader->slow_safepoints.size;
}

static bool is_worth_keeping(const Loader *loader, TimeRange range) {
    const Buffer *pauses = &loader->slow_safepoints;
    size_t next = buffer_search(pauses, sizeof(TimeRange), &(TimeRange){.end = range.start}, by_end);
    return !pauses->size ||
           (next < BUFFER_COUNT(pauses, TimeRange) && BUFFER_ITEMS(pauses, TimeRange)[next].start <= range.end);
}

static uint32_t string_in(Profile *profile, const Row *event, const char *names) {
    Buffer text = {0};
    row_text(event, row_find(event, names), &text);
    uint32_t number = text.size ? profile_add_string(profile, buffer_text(&text)) : 0;
    profile->failed |= text.failed;
    buffer_free(&text);
    return number;
}

/* The most memory that the command would take if no more requests came. Sorting them takes half as much again,
 * and a page's lists of them as much as that. The page's log goes on growing. Sizes are used, and not
 * memory_used, which depends on how far the threads have read ahead. */
static size_t peak_bytes(const Profile *profile) {
    size_t requests = requests_bytes(&profile->requests);
    return interner_bytes(&profile->strings) + interner_bytes(&profile->stacks) + requests / 2 * 3 +
           (profile->detail.log ? (requests + 3 * sample_log_most_bytes()) / 2 : 0);
}

/* For the program, its chunks and the stacks to come. Even a very small limit leaves some for requests. */
static size_t spare_bytes(void) {
    enum { USUAL_LEAST = 24 * MEGABYTE };
    return MAX(memory_available() / 8, MIN(USUAL_LEAST, memory_available() / 3 * 2));
}

/* Requests that are only counted are never cut, as rates and percentiles would be wrong. */
static bool has_room(Profile *profile, uint64_t time) {
    Requests *requests = &profile->requests;
    if (!requests->cut_at && profile->detail.requests >= REQUESTS_EXPLAINED_IF_ANY &&
        peak_bytes(profile) + spare_bytes() > memory_available()) {
        requests->cut_at = MAX(time, 1);
    }
    return !requests->cut_at;
}

/* Waits and runs of samples are written late, so the rest of the chunk still has some for the last requests. */
static bool may_explain_request(Profile *profile, TimeRange time) {
    return window_is_near(&profile->window, time) &&
           (has_room(profile, time.end) || time.start < profile->requests.cut_at);
}

static void add_request(Loader *loader, const Binding *binding, const Row *event, uint32_t name) {
    Profile *profile = loader->profile;
    uint32_t thread = constants_thread(&loader->constants, event, binding->thread);
    TimeRange window = profile->window.range;
    Request request = {request_part_of(event, constants_identity(&loader->constants, event, binding->thread)),
                       request_time_of(event).end,
                       name,
                       thread,
                       .is_call = binding->rule != NULL,
                       .queries = (uint32_t)row_named(event, "queries"),
                       .process = loader->settings.process};
    if (request.end >= window.start && request.first.range.start <= window.end &&
        request_is_chosen(profile->options, event) && has_room(profile, request.end)) {
        request.trace_id = string_in(profile, event, "traceId");
        request.labels = string_in(profile, event, "labels");
        buffer_append(&profile->requests.all, &request, sizeof request);
        profile->requests.call_count += request.is_call;
    }
}

void take_span(Loader *loader, const Binding *binding, const Row *event) {
    if (loader->profile->detail.requests >= REQUESTS_LISTED && !loader->profile->requests.cut_at) {
        add_request(loader, binding, event, string_in(loader->profile, event, "name|tag"));
    }
}

void take_visit(Loader *loader, const Binding *binding, const Row *event) {
    if (loader->keeps_timed_samples) {
        RequestPart visit =
            request_part_of(event, constants_identity(&loader->constants, event, binding->thread));
        buffer_append(&loader->profile->requests.visits, &visit,
                      may_explain_request(loader->profile, visit.range) ? sizeof visit : 0);
    }
}

static void keep(Loader *loader, const Binding *binding, const Row *event, TimedSample timed) {
    timed.thread = constants_identity(&loader->constants, event, binding->thread);
    timed.thread_number = constants_thread(&loader->constants, event, binding->thread);
    timed.process = loader->settings.process;
    Requests *requests = &loader->profile->requests;
    if (timed.stack && timed.count && timed.range.end >= timed.range.start &&
        is_worth_keeping(loader, timed.range)) {
        requests_note_sampling(requests, &timed);
        buffer_append(&requests->timed_samples, &timed,
                      may_explain_request(loader->profile, timed.range) ? sizeof timed : 0);
    }
}

static void keep_event(Loader *loader, const Binding *binding, const Row *event, TimedSource source,
                       TimedState state) {
    if (loader->keeps_timed_samples) {
        uint32_t stack = constants_stack(&loader->constants, event, binding->stack, (StackEdits){0});
        keep(
            loader, binding, event,
            (TimedSample){
                .range = request_time_of(event), .count = 1, .stack = stack, .source = source, .state = state});
    }
}

void take_async_call(Loader *loader, const Binding *binding, const Row *event) {
    keep_event(loader, binding, event, SOURCE_CALLS, TIMED_ASLEEP);
}

void take_wait(Loader *loader, const Binding *binding, const Row *event) {
    TimedState state = binding->series.kind != KIND_IO ? TIMED_ASLEEP
                       : io_is_for_socket(binding)     ? TIMED_AT_SOCKET
                                                       : TIMED_AT_FILE;
    keep_event(loader, binding, event, SOURCE_WAITS, state);
    sample_log_wait(loader, binding, event);
}

static void add_timed_sample(Loader *loader, const SampleEvent *sample) {
    SeriesKey series = sample->series->key;
    SampleRun run = sample_run(sample, false);
    TimedSample timed = {.range = {run.start, sample_run_end(run)},
                         .count = run.count,
                         .each = settings_interval(&loader->settings, series),
                         .stack = sample_stack(loader, sample)};
    if (series.kind == KIND_LOCK) {
        timed.range.end = run.start + sample_total(sample);
        timed.source = SOURCE_WAITS;
        timed.state = wait_is_for_lock(loader, sample->row) ? TIMED_AT_LOCK : TIMED_ASLEEP;
    } else if (series.kind == KIND_WALL) {
        timed.source = SOURCE_WALL;
        timed.state = sample_is_asleep(loader, sample) ? TIMED_ASLEEP : TIMED_RUNNABLE;
    }
    if (timed.source == SOURCE_WALL && timed.state == TIMED_RUNNABLE && timed.range.start == timed.range.end &&
        run.count) {
        /* A thread that has no core takes the samples that it owes when it gets one. */
        timed.range.start -= (uint64_t)MIN((__uint128_t)(run.count - 1) * timed.each, timed.range.start);
    }
    keep(loader, sample->binding, sample->row, timed);
}

void take_sample_for_requests(Loader *loader, const SampleEvent *sample) {
    Profile *profile = loader->profile;
    SeriesKey series = sample->series->key;
    if (loader->keeps_timed_samples &&
        (series_key_equals(series, loader->execution_samples) ||
         series_key_equals(series, loader->wall_samples) || series.kind == KIND_LOCK)) {
        add_timed_sample(loader, sample);
    }
    if (series.kind == KIND_IO) {
        take_wait(loader, sample->binding, sample->row);
    }
    if (series.kind == KIND_TRACE && profile->detail.requests &&
        (profile->detail.requests == REQUESTS_LISTED || loader_wants(loader, KIND_TRACE))) {
        uint32_t method = constants_method(&loader->constants, sample->row, sample->binding->method);
        if (method) {
            add_request(loader, sample->binding, sample->row, profile_site(profile, method)->name);
        }
    }
}
