/* Turns events into weighted samples. */

#include "base/min_max.h"
#include "profile/heaps.h"
#include "profile/idleness.h"
#include "profile/loader.h"

/* A run of wall-clock samples is spread over its time in so many pieces at most, and in one once the profile
 * has so many cells. */
enum { MOST_PIECES = 256, PLENTY_OF_CELLS = 500000 };

static uint64_t whole(double amount) {
    return amount < 0x1p62 ? (uint64_t)(amount + 0.5) : UINT64_C(1) << 62;
}

static uint64_t total_of(const Binding *binding, const Row *event) {
    if (binding->total < 0) { /* format 0.9 has an end in place of a duration */
        int64_t span = chunk_span(
            event->chunk, (int64_t)(row_number(event, binding->end) - row_number(event, binding->start)));
        return (uint64_t)MAX(span, 0);
    }
    double total = row_amount(event, binding->total);
    if (total == 0 && binding->rule->series == SERIES_TLAB) {
        total = row_amount(event, row_find(event, "allocationSize"));
    }
    total *=
        event->type->members[binding->total].unit == UNIT_TICK_SPAN ? event->chunk->nanoseconds_in_a_tick : 1;
    return whole(binding->factor < 0 ? total : total * row_amount(event, binding->factor));
}

typedef enum { OF_CPU_SAMPLE = 1, AWAKE, ASLEEP } State;

static State state_of(Loader *loader, const Binding *binding, const Row *event) {
    uint64_t state = table_get(&loader->states, row_number(event, binding->state));
    if (!state) {
        Buffer name = {0};
        row_text(event, binding->state, &name);
        state = text_is(buffer_text(&name), "STATE_DEFAULT")     ? OF_CPU_SAMPLE
                : text_ends_with(buffer_text(&name), "RUNNABLE") ? AWAKE
                                                                 : ASLEEP;
        table_put(&loader->states, row_number(event, binding->state), state);
        buffer_free(&name);
    }
    return (State)state;
}

static SeriesId series_of(Loader *loader, const Binding *binding, const Row *event) {
    const Settings *settings = &loader->settings;
    bool wall = binding->rule->series == SERIES_EXECUTION &&
                (settings->all_are_wall ||
                 (settings->stated_are_wall && state_of(loader, binding, event) != OF_CPU_SAMPLE));
    bool counted = binding->rule->series == SERIES_EXECUTION && *settings->counted;
    return wall ? SERIES_WALL : counted ? SERIES_COUNTED : binding->rule->series;
}

/* A wait can have begun long before the recording, and would stretch the timeline. */
static uint64_t within_chunk(const Loader *loader, uint64_t time) {
    return MIN(MAX(time, loader->span.start), loader->span.end);
}

/* Samples at even steps in time. */
typedef struct {
    uint64_t start, count, pieces;
    double step;
} Run;

static Run run_of(const Binding *binding, const Row *event, bool in_pieces) {
    Run run = {time_of(binding, event), binding->count < 0 ? 1 : whole(row_amount(event, binding->count)), 1,
               0};
    if (run.count > 1 && binding->span >= 0) {
        run.step =
            row_amount(event, binding->span) * event->chunk->nanoseconds_in_a_tick / (double)(run.count - 1);
        run.pieces = in_pieces ? MIN(run.count, MOST_PIECES) : 1;
    }
    return run;
}

/* Returns how many samples the piece has, and sets the time of their middle. */
static uint64_t piece_of(Run run, uint64_t piece, uint64_t *time) {
    uint64_t first = (uint64_t)((__uint128_t)run.count * piece / run.pieces);
    uint64_t end = (uint64_t)((__uint128_t)run.count * (piece + 1) / run.pieces);
    *time = run.start + whole(run.step * (double)(first + end - 1) / 2);
    return end - first;
}

static uint32_t stack_of(Loader *loader, const Binding *binding, const Row *event, uint32_t attribution) {
    Constants *constants = &loader->constants;
    uint32_t leaf = binding->leaf >= 0     ? constants_class(constants, event, binding->leaf)
                    : binding->method >= 0 ? constants_method(constants, event, binding->method)
                                           : 0;
    return constants_stack(constants, event, binding->stack, leaf, attribution);
}

/* Returns whether the options let the stack be shown. */
static bool count_idleness(Profile *profile, Series *series, uint32_t stack, uint64_t amount) {
    Idleness idleness = idleness_of(profile, stack);
    series->idle[idleness] += amount;
    return idleness == IDLE_NOT || !profile->options->hide_idle || profile->detail.idle;
}

/* The same for a wall-clock sample, which also counts by what its thread was doing. */
static bool sort_out(Loader *loader, Series *series, uint32_t stack, bool is_running, uint64_t count) {
    Profile *profile = loader->profile;
    if (profile->options->state && (profile->options->state == STATE_RUNNING) != is_running) {
        return false;
    }
    series->running += is_running ? count : 0;
    return count_idleness(profile, series, stack, count);
}

static void add_run(Loader *loader, const Binding *binding, const Row *event, SeriesId id,
                    uint32_t attribution) {
    Profile *profile = loader->profile;
    Series *series = &profile->series[id];
    bool in_pieces = (profile->detail.times && interner_count(&series->cells) < PLENTY_OF_CELLS) ||
                     profile->window.span.start || profile->window.span.end < UINT64_MAX ||
                     profile->window.only_requests;
    Run run = run_of(binding, event, in_pieces);
    Cell cell = {.thread = constants_thread(&loader->constants, event, binding->thread)};
    bool needs_identity = profile->window.only_requests || id == SERIES_LOCK;
    uint64_t identity = needs_identity ? constants_identity(&loader->constants, event, binding->thread) : 0;
    series->lacks_total |= !binding->rule->total && !loader->settings.intervals[id];
    for (uint64_t piece = 0, time; run.count && piece < run.pieces; piece++) {
        Weight weight = {piece_of(run, piece, &time), 0};
        weight.total = binding->rule->total
                           ? total_of(binding, event)
                           : whole((double)weight.count * (double)loader->settings.intervals[id]);
        weight.total =
            corrections_apply(&loader->corrections, id, row_number(event, binding->thread), time, weight.total);
        if (!window_holds(&profile->window, time, identity)) {
            continue;
        }
        loader->span.end = loader->has_end || time > INT64_MAX ? loader->span.end : MAX(loader->span.end, time);
        if (!(cell.stack = stack_of(loader, binding, event, attribution)) ||
            (series_facts[id].kind == KIND_WALL &&
             !sort_out(loader, series, cell.stack, state_of(loader, binding, event) != ASLEEP, weight.count))) {
            continue;
        }
        if (id == SERIES_LOCK && !count_idleness(profile, series, cell.stack, weight.total)) {
            continue;
        }
        weight.count = id == SERIES_LOCK ? locks_count_waits(loader, event, identity) : weight.count;
        profile_add_sample(profile, id, cell, within_chunk(loader, time), weight);
        if (loader->has_marks) {
            series->bases[attributor_get(&loader->attributor, attribution).basis] += weight.count;
            series->unaudited += attributor_get(&loader->attributor, attribution).unaudited ? weight.count : 0;
        }
    }
}

static void add_survivor(Loader *loader, const Binding *binding, const Row *event, SeriesId id) {
    Cell cell = {stack_of(loader, binding, event, 0),
                 constants_thread(&loader->constants, event, binding->thread), 0};
    Survivor survivor = {loader->datadog_census.time, time_of(binding, event), cell, total_of(binding, event)};
    if (id == SERIES_LIVE) {
        survivor.census = survivor.allocated;
        survivor.allocated = chunk_time(event->chunk, row_named(event, "allocationTime"));
    }
    loader->datadog_census.objects += id == SERIES_DATADOG_LIVE;
    heaps_add(loader->profile, loader->settings.process + id, survivor);
}

static void add_moment(Loader *loader, const Binding *binding, const Row *event, SeriesId id,
                       uint32_t attribution) {
    Profile *profile = loader->profile;
    Run run = run_of(binding, event, false);
    Moment moment = {constants_identity(&loader->constants, event, binding->thread),
                     .span = {run.start, run.start + whole(run.step * (double)(run.count - 1))},
                     .count = run.count, .each = loader->settings.intervals[id],
                     .stack = stack_of(loader, binding, event, attribution)};
    if (id == SERIES_LOCK) {
        bool is_lock =
            loader->has_holds || row_find(event, "monitorClass") >= 0; /* the JDK's parks can be idle */
        moment.span.end = run.start + total_of(binding, event);
        moment.source = SOURCE_WAITS;
        moment.activity = is_lock ? ACTIVITY_LOCK : ACTIVITY_WAITING;
    } else if (id == SERIES_WALL) {
        moment.source = SOURCE_WALL;
        moment.activity = state_of(loader, binding, event) == ASLEEP ? ACTIVITY_WAITING : ACTIVITY_RUNNING;
    }
    if (moment.stack && moment.count && moment.span.end >= moment.span.start) {
        buffer_append(&profile->requests.moments, &moment, sizeof moment);
    }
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
    Span window = profile->window.span;
    Request request = {part_in(event, constants_identity(&loader->constants, event, binding->thread)),
                       span_of(event).end, name, thread, .is_call = binding->rule != NULL};
    if (request.end >= window.start && request.first.span.start <= window.end &&
        request_is_chosen(profile->options, event)) {
        request.trace_id = string_in(profile, event, "traceId");
        request.labels = string_in(profile, event, "labels");
        buffer_append(&profile->requests.all, &request, sizeof request);
    }
}

void take_span(Loader *loader, const Binding *binding, const Row *event) {
    if (loader->keeps_moments) {
        add_request(loader, binding, event, string_in(loader->profile, event, "name|tag"));
    }
}

void take_visit(Loader *loader, const Binding *binding, const Row *event) {
    if (loader->keeps_moments) {
        Part visit = part_in(event, constants_identity(&loader->constants, event, binding->thread));
        buffer_append(&loader->profile->requests.visits, &visit, sizeof visit);
    }
}

void take_sample(Loader *loader, const Binding *binding, const Row *event) {
    Profile *profile = loader->profile;
    SeriesId id = series_of(loader, binding, event);
    uint32_t attribution = attributor_take(&loader->attributor, row_number(event, binding->start));
    if ((id == SERIES_LIVE && loader->has_censuses) || id == SERIES_DATADOG_LIVE) {
        add_survivor(loader, binding, event, id);
        return;
    }
    profile->series[id].events++;
    if (loader_wants(loader, series_facts[id].kind)) {
        add_run(loader, binding, event, id, attribution);
    }
    if (loader->keeps_moments && (id == SERIES_EXECUTION || id == SERIES_WALL || id == SERIES_LOCK)) {
        add_moment(loader, binding, event, id, attribution);
    }
    uint32_t traced = id == SERIES_TRACE && profile->detail.requests && loader_wants(loader, KIND_TRACE)
                          ? constants_method(&loader->constants, event, binding->method)
                          : 0;
    if (traced) {
        add_request(loader, binding, event, profile_site(profile, traced)->name);
    }
    if (id == SERIES_COUNTED && profile->series[id].events == 1) {
        profile->summary.counted = profile_add_string(profile, text_of(loader->settings.counted));
        profile->summary.every = loader->settings.every;
    }
    if (id == SERIES_LOCK && !loader->has_holds && row_named(event, "previousOwner")) {
        locks_add_wait(loader, binding, event, row_find(event, "previousOwner"), 0);
    }
}

static void end_census(Loader *loader, Census census) {
    Span window = loader->profile->window.span;
    if (census.time >= window.start && census.time <= window.end) {
        heaps_end_census(loader->profile, loader->settings.process + census.series, census);
    }
}

void take_census(Loader *loader, const Binding *binding, const Row *event) {
    end_census(loader, (Census){SERIES_LIVE, time_of(binding, event), row_named(event, "objects"),
                                row_named(event, "heapUsed")});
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

void take_sample_of_holder(Loader *loader, const Binding *binding, const Row *event, SeriesId series) {
    uint32_t attribution = attributor_take(&loader->attributor, row_number(event, binding->start));
    if (series_of(loader, binding, event) != series) {
        return;
    }
    Run run = run_of(binding, event, holds_count_blames(&loader->holds) < PLENTY_OF_CELLS);
    Cell cell = {.thread = constants_thread(&loader->constants, event, binding->thread)};
    for (uint64_t piece = 0, time; run.count && piece < run.pieces; piece++) {
        double sampled =
            (double)piece_of(run, piece, &time) * (double)MAX(loader->settings.intervals[series], 1);
        double waiters = holds_waiters(&loader->holds, loader->profile, cell.thread, time);
        cell.stack = waiters > 0 ? stack_of(loader, binding, event, attribution) : 0;
        /* A thread that waits for work has given the lock up, though these recordings don't tell when. */
        if (waiters > 0 && !(cell.stack && idleness_of(loader->profile, cell.stack) == IDLE_POOL)) {
            holds_blame(&loader->holds, loader->profile, cell, within_chunk(loader, time), waiters * sampled);
        }
    }
}
