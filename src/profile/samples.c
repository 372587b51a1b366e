/* Turns events into weighted samples, as their rules in the table of kinds say. */
#include "profile/idleness.h"
#include "profile/loader.h"

static uint64_t round_amount(double amount) {
    return amount < 0x1p62 ? (uint64_t)(amount + 0.5) : UINT64_C(1) << 62;
}

uint64_t sample_total(const SampleEvent *sample) {
    const Binding *binding = sample->binding;
    const Row *event = sample->row;
    if (binding->total < 0) { /* format 0.9 has an end in place of a duration */
        int64_t range = chunk_span(
            event->chunk, (int64_t)(row_number(event, binding->end) - row_number(event, binding->start)));
        return (uint64_t)MAX(range, 0);
    }
    double total = row_amount(event, binding->total);
    if (total == 0 && binding->rule->total_if_zero) {
        total = row_amount(event, row_find(event, binding->rule->total_if_zero));
    }
    total *=
        event->type->members[binding->total].unit == UNIT_TICK_SPAN ? event->chunk->nanoseconds_in_a_tick : 1;
    return round_amount(binding->factor < 0 ? total : total * row_amount(event, binding->factor));
}

typedef enum { OF_CPU_SAMPLE = 1, AWAKE, ASLEEP } SampleState;

static SampleState state_of(Loader *loader, const Binding *binding, const Row *event) {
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
    return (SampleState)state;
}

bool sample_is_asleep(Loader *loader, const SampleEvent *sample) {
    return state_of(loader, sample->binding, sample->row) == ASLEEP;
}

/* jdk.ExecutionSample also carries wall-clock samples and counted events. The chunk's settings say which. */
SeriesKey sample_series(Loader *loader, const Binding *binding, const Row *event) {
    const Settings *settings = &loader->settings;
    if (!series_key_equals(binding->series, loader->execution_samples)) {
        return binding->series;
    }
    bool is_wall = settings->all_are_wall ||
                   (settings->stated_are_wall && state_of(loader, binding, event) != OF_CPU_SAMPLE);
    return is_wall ? loader->wall_samples : *settings->counted ? (SeriesKey){KIND_COUNTED, 0} : binding->series;
}

SampleRun sample_run(const SampleEvent *sample, bool in_pieces) {
    const Binding *binding = sample->binding;
    const Row *event = sample->row;
    SampleRun run = {time_of(binding, event),
                     binding->count < 0 ? 1 : round_amount(row_amount(event, binding->count)), 1, 0};
    if (run.count > 1 && binding->time_span >= 0) {
        run.step = row_amount(event, binding->time_span) * event->chunk->nanoseconds_in_a_tick /
                   (double)(run.count - 1);
        run.pieces = in_pieces ? MIN(run.count, MOST_PIECES) : 1;
    }
    return run;
}

uint64_t sample_run_end(SampleRun run) {
    return run.start + round_amount(run.step * (double)(run.count - 1));
}

uint64_t sample_run_piece(SampleRun run, uint64_t piece, uint64_t *time) {
    if (run.count == 1) { /* as nearly all are, so it is worth sparing them the divisions */
        *time = run.start;
        return 1;
    }
    uint64_t first = (uint64_t)((__uint128_t)run.count * piece / run.pieces);
    uint64_t end = (uint64_t)((__uint128_t)run.count * (piece + 1) / run.pieces);
    *time = run.start + round_amount(run.step * (double)(first + end - 1) / 2);
    return end - first;
}

uint32_t sample_stack(Loader *loader, const SampleEvent *sample) {
    Constants *constants = &loader->constants;
    const Binding *binding = sample->binding;
    const EventRule *rule = binding->rule;
    uint32_t leaf = binding->leaf >= 0     ? constants_class(constants, sample->row, binding->leaf)
                    : binding->method >= 0 ? constants_method(constants, sample->row, binding->method)
                                           : 0;
    bool has_constructors = rule->drops_constructors || rule->duplicate_in_constructor_of;
    return constants_stack(
        constants, sample->row, binding->stack,
        (StackEdits){leaf, sample->attribution, has_constructors ? rule : NULL, binding->leaf});
}

/* Counts the sample by its thread's state and idleness. Returns whether --state and --hide-idle let it pass. */
static bool passes_state_filters(Loader *loader, const SampleEvent *sample, uint32_t stack, Weight weight) {
    Profile *profile = loader->profile;
    Series *series = sample->series;
    if (series->kind->has_thread_states) {
        bool is_running = !sample_is_asleep(loader, sample);
        if (profile->options->state && (profile->options->state == STATE_RUNNING) != is_running) {
            return false;
        }
        series->running += is_running ? weight.count : 0;
    } else if (!series->kind->has_idle_waits) {
        return true;
    }
    Idleness idleness = idleness_of(profile, stack);
    series->idle[idleness] += series->kind->has_thread_states ? weight.count : weight.total;
    return idleness == IDLE_NOT || !profile->options->hide_idle || profile->detail.idle;
}

static void log_at(Loader *loader, const Binding *binding, const Row *event, LoggedSample logged,
                   TimeRange time) {
    logged.start = time.start;
    logged.length = (float)MIN(time.end - time.start, UINT64_C(1) << 60);
    logged.thread = constants_thread(&loader->constants, event, binding->thread);
    logged.identity = constants_identity(&loader->constants, event, binding->thread);
    profile_add_to_log(loader->profile, logged);
}

void sample_log_wait(Loader *loader, const Binding *binding, const Row *event) {
    const Window *window = &loader->profile->window;
    TimeRange time = request_time_of(event);
    if (loader->profile->detail.log && !binding->rule && loader_clip(loader, &time, &(uint64_t){0}) &&
        window_contains(window, time.start, constants_identity(&loader->constants, event, binding->thread))) {
        LoggedSample logged = {
            .total = time.end - time.start, .count = 1, .state = LOGGED_ASLEEP, .is_interval = true};
        logged.stack = constants_stack(&loader->constants, event, binding->stack, (StackEdits){0});
        log_at(loader, binding, event, logged, time);
    }
}

/* Of a wait or a call. One of ours can weigh more than it lasts. */
static TimeRange time_of_interval(const Loader *loader, const SampleEvent *sample) {
    uint64_t start = time_of(sample->binding, sample->row);
    return sample->series->key.kind == KIND_LOCK && loader->hold_type
               ? wait_time(loader, sample->row)
               : (TimeRange){start, start + sample_total(sample)};
}

static LoggedState logged_state(Loader *loader, const SampleEvent *sample) {
    const Series *series = sample->series;
    switch (series->key.kind) {
    case KIND_LOCK: return wait_is_for_lock(loader, sample->row) ? LOGGED_AT_LOCK : LOGGED_ASLEEP;
    case KIND_NATIVE_LOCK: return LOGGED_AT_LOCK;
    case KIND_IO: return io_is_for_socket(sample->binding) ? LOGGED_AT_SOCKET : LOGGED_AT_FILE;
    case KIND_NATIVE: return LOGGED_IN_NATIVE;
    default:
        return series->kind->has_thread_states && sample_is_asleep(loader, sample) ? LOGGED_ASLEEP
                                                                                   : LOGGED_RUNNING;
    }
}

/* Adjacent pieces of a run, which are logged as one. */
typedef struct {
    uint32_t stack; /* 0 if there is none */
    Weight weight;
    TimeRange time;
} JoinedPieces;

static void join_piece(JoinedPieces *joined, uint32_t stack, Weight weight, uint64_t middle, double step) {
    uint64_t half = weight.count > 1 ? MIN(round_amount(step * (double)(weight.count - 1) / 2), middle) : 0;
    *joined = (JoinedPieces){stack,
                             {joined->weight.count + weight.count, joined->weight.total + weight.total},
                             {joined->stack ? joined->time.start : middle - half, middle + half}};
}

static void log_pieces(Loader *loader, const SampleEvent *sample, JoinedPieces *joined) {
    if (joined->stack && loader->profile->detail.log) {
        LoggedSample logged = logged_sample_of(sample->series->key, joined->weight);
        logged.stack = joined->stack;
        logged.state = logged_state(loader, sample);
        logged.is_interval = rule_is_of_intervals(sample->binding->rule);
        if (logged.is_interval) {
            joined->time = time_of_interval(loader, sample);
            loader_clip(loader, &joined->time, &(uint64_t){0});
        }
        log_at(loader, sample->binding, sample->row, logged, joined->time);
    }
    *joined = (JoinedPieces){0};
}

/* False if it is outside the window. A wait or a call counts with the part of it that is inside. */
static bool clip_to_window(const Loader *loader, const SampleEvent *sample, uint64_t identity, uint64_t *time,
                           uint64_t *total) {
    if (rule_is_of_intervals(sample->binding->rule)) {
        TimeRange interval = time_of_interval(loader, sample);
        if (!loader_clip(loader, &interval, total)) {
            return false;
        }
        *time = interval.start;
    }
    return window_contains(&loader->profile->window, *time, identity);
}

static void add_run(Loader *loader, const SampleEvent *sample) {
    Profile *profile = loader->profile;
    Series *series = sample->series;
    const Binding *binding = sample->binding;
    const Row *event = sample->row;
    bool has_window = loader_has_window(loader);
    bool has_spans = loader->spans.parts.size;
    bool in_pieces =
        has_window || has_spans || (profile->detail.times && interner_count(&series->buckets) < MANY_BUCKETS);
    SampleRun run = sample_run(sample, in_pieces);
    uint32_t thread = constants_thread(&loader->constants, event, binding->thread);
    Bucket bucket = {.thread = thread};
    uint64_t identity = profile->window.only_requests || has_spans
                            ? constants_identity(&loader->constants, event, binding->thread)
                            : 0;
    uint64_t each =
        series->kind->unit == QUANTITY_COUNT ? 1 : settings_interval(&loader->settings, series->key);
    JdkLimits limits = loader->settings.limits[series->key.kind][series->key.rank];
    series->limits = (JdkLimits){MAX(series->limits.threshold, limits.threshold),
                                 series->limits.has_rate_limit || limits.has_rate_limit};
    series->lacks_total |= !binding->rule->total && !each;
    JoinedPieces joined = {0};
    for (uint64_t piece = 0, time; run.count && piece < run.pieces; piece++) {
        Weight weight = {sample_run_piece(run, piece, &time), 0};
        weight.total =
            binding->rule->total ? sample_total(sample) : round_amount((double)weight.count * (double)each);
        if (corrections_concern(&loader->corrections, binding->rule)) {
            weight.total = corrections_apply(&loader->corrections, binding->rule,
                                             row_number(event, binding->thread), time, weight.total);
        }
        if (has_window && !clip_to_window(loader, sample, identity, &time, &weight.total)) {
            log_pieces(loader, sample, &joined);
            continue;
        }
        loader->range.end =
            loader->has_end || time > INT64_MAX ? loader->range.end : MAX(loader->range.end, time);
        bucket.stack = sample_stack(loader, sample);
        if (!bucket.stack || !passes_state_filters(loader, sample, bucket.stack, weight)) {
            continue;
        }
        if (has_spans) {
            uint32_t span = span_index_find(&loader->spans, profile, event->chunk, identity, time);
            bucket.thread = profile_add_thread_in_span(profile, thread, span);
        }
        uint64_t clamped = loader_clamp_time(loader, time);
        weight.count = binding->count_samples ? binding->count_samples(loader, sample) : weight.count;
        weight.count = binding->rule->is_supplement ? 0 : weight.count;
        if (profile_add_to_sums(profile, series, bucket, clamped, weight)) {
            join_piece(&joined, bucket.stack, weight, time, run.step);
        }
        if (loader->has_marks) {
            series->bases[attributor_get(&loader->attributor, sample->attribution).basis] += weight.count;
            series->unaudited +=
                attributor_get(&loader->attributor, sample->attribution).unaudited ? weight.count : 0;
        }
    }
    log_pieces(loader, sample, &joined);
}

void sample_add(Loader *loader, const SampleEvent *sample) {
    Series *series = sample->series;
    series->events++;
    if (loader_wants(loader, series->key.kind)) {
        add_run(loader, sample);
    }
    if (series->events == 1 && series->key.kind == KIND_COUNTED) {
        series->counted = profile_add_string(loader->profile, text_of(loader->settings.counted));
        series->counted_period = loader->settings.every;
    }
}
