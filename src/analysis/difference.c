#include "analysis/difference.h"

#include <math.h>
#include <stdlib.h>

#include "base/min_max.h"

/* The chance that comparing two runs of the same code reports any change at all. */
static const double false_positive_rate = 0.01;

/* Runs differ by more than sampling noise: in what is compiled when, and in what else the machine does. So a
 * change must also be at least these fractions of the method's lower rate and of the higher whole rate. No test
 * may depend on which side is which. */
static const double least_of_own = 0.05, least_of_whole = 0.01;

enum { SLICES = 16, MOST_REQUEST_NAMES = 2000 };

/* A method's weight on one side: in all, and in each slice of the time. */
typedef struct {
    Weight weight;
    double slices[SLICES];
    uint32_t last_bucket;
} TimeSeries;

typedef struct {
    TimeSeries self[2], total[2];
} MethodSeries;

static double measure(const Difference *difference, Weight weight) {
    return (double)(difference->by_total ? weight.total : weight.count);
}

static size_t slot_count(const Profile *profile) {
    return profile->first_slot <= profile->last_slot ? profile->last_slot - profile->first_slot + 1 : 0;
}

/* What one sample adds to a rate. A side without samples of the method uses the other side's mean weight. One
 * event can count as several, as a sampled wait does. */
static double sample_weight(const Difference *difference, const TimeSeries sides[2], int side) {
    const Series *series = difference->views[side]->series;
    Weight typical = series->kind->by_clock     ? series->sum
                     : sides[side].weight.count ? sides[side].weight
                                                : sides[!side].weight;
    double repeats = series->kind->by_clock ? 1 : MAX((double)series->sum.count / (double)series->events, 1);
    return typical.count
               ? measure(difference, typical) / (double)typical.count * repeats * difference->scales[side]
               : 0;
}

/* The variance of a rate, going by how it jumps from one slice to the next. A burst, such as the JVM's start,
 * is one event however many samples it holds, and does not grow with a recording's length. */
static double variance_over_time(const Difference *difference, const TimeSeries *over_time, int side) {
    size_t slots = slot_count(difference->views[side]->profile);
    double squares = 0, previous = 0;
    for (size_t i = 0; !difference->by_amount && slots >= SLICES && i < SLICES; i++) {
        size_t length = ((i + 1) * slots + SLICES - 1) / SLICES - (i * slots + SLICES - 1) / SLICES;
        double rate = over_time->slices[i] * (double)slots / (double)length * difference->scales[side];
        squares += i ? (rate - previous) * (rate - previous) : 0;
        previous = rate;
    }
    return squares / (2 * (SLICES - 1)) / SLICES;
}

static double least_change(const Difference *difference) {
    return least_of_whole * MAX(difference->whole.rates[BEFORE], difference->whole.rates[AFTER]);
}

/* If nothing changed, both sides are Poisson counts at one rate, or noisier. The two together estimate that
 * rate. */
static RateChange test_change(const Difference *difference, const TimeSeries sides[2],
                              double least_deviations) {
    RateChange result = {{measure(difference, sides[BEFORE].weight) * difference->scales[BEFORE],
                          measure(difference, sides[AFTER].weight) * difference->scales[AFTER]},
                         false};
    double before = sample_weight(difference, sides, BEFORE), after = sample_weight(difference, sides, AFTER);
    double variance = MAX(result.rates[BEFORE] * after + result.rates[AFTER] * before,
                          variance_over_time(difference, &sides[BEFORE], BEFORE) +
                              variance_over_time(difference, &sides[AFTER], AFTER));
    double change = fabs(result.rates[AFTER] - result.rates[BEFORE]);
    result.significant = change - MAX(before, after) / 2 > least_deviations * sqrt(variance) &&
                         change >= least_of_own * MIN(result.rates[BEFORE], result.rates[AFTER]) &&
                         change >= least_change(difference);
    return result;
}

/* The number of standard deviations that a normal variable exceeds, in either direction, with the given chance.
 */
static double deviations_for(double chance) {
    double deviations = 2;
    while (erfc(deviations / M_SQRT2) > chance) {
        deviations += 1.0 / 64;
    }
    return deviations;
}

static double size_of(RateChange result) {
    return fabs(result.rates[AFTER] - result.rates[BEFORE]);
}

static int most_significant_first(const void *left, const void *right) {
    const MethodChange *a = left, *b = right;
    const double keys[][2] = {{a->self.significant, b->self.significant},
                              {a->total.significant, b->total.significant},
                              {size_of(a->self), size_of(b->self)},
                              {size_of(a->total), size_of(b->total)}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] > keys[i][1] ? -1 : 1;
        }
    }
    return text_compare(a->name, b->name);
}

/* A recursive method counts once in each stack. */
static void add_bucket(const Difference *difference, int side, uint32_t number, TimeSeries *over_time) {
    const Profile *profile = difference->views[side]->profile;
    const Series *series = difference->views[side]->series;
    uint64_t slot = INTERNED(&series->buckets, Bucket, number)->slot;
    Weight weight = series_weight(series, number);
    if (over_time->last_bucket != number) {
        over_time->last_bucket = number;
        over_time->weight =
            (Weight){over_time->weight.count + weight.count, over_time->weight.total + weight.total};
        size_t slots = slot_count(profile);
        over_time
            ->slices[slots && slot > profile->first_slot ? (slot - profile->first_slot) * SLICES / slots : 0] +=
            measure(difference, weight);
    }
}

/* Gives each label a MethodSeries and a MethodChange, in the order of `names`, and appends their positions as
 * uint32_t. */
static void number_labels(Difference *difference, const View *view, Interner *names, Buffer *methods,
                          Buffer *positions) {
    for (uint32_t label = 1; label <= interner_count(&view->labels) && !methods->failed; label++) {
        Text name = interner_get(&view->labels, label);
        uint32_t number = interner_add_text(names, name);
        if (number > BUFFER_COUNT(methods, MethodSeries)) {
            buffer_extend(methods, sizeof(MethodSeries));
            buffer_append(&difference->changes, &(MethodChange){.name = name}, sizeof(MethodChange));
        }
        buffer_append(positions, &(uint32_t){number - 1}, sizeof(uint32_t));
        methods->failed |= !number || difference->changes.failed || positions->failed;
    }
}

static void add_side(Difference *difference, int side, Interner *names, Buffer *methods, TimeSeries *whole) {
    const View *view = difference->views[side];
    Buffer positions = {0};
    number_labels(difference, view, names, methods, &positions);
    for (uint32_t bucket = 1;
         bucket <= BUFFER_COUNT(&view->paths_of_buckets, uint32_t) && positions.size && !methods->failed;
         bucket++) {
        Numbers path = numbers_in(&view->paths, BUFFER_ITEMS(&view->paths_of_buckets, uint32_t)[bucket - 1]);
        add_bucket(difference, side, bucket, whole);
        for (size_t i = 0; i < path.count; i++) {
            MethodSeries *method =
                BUFFER_ITEMS(methods, MethodSeries) + BUFFER_ITEMS(&positions, uint32_t)[path.items[i] - 1];
            add_bucket(difference, side, bucket, &method->total[side]);
            if (i + 1 == path.count) {
                add_bucket(difference, side, bucket, &method->self[side]);
            }
        }
    }
    buffer_free(&positions);
}

static uint64_t count_spans(const Profile *profile) {
    uint64_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&profile->requests.all, Request); i++) {
        count += !BUFFER_ITEMS(&profile->requests.all, Request)[i].is_call;
    }
    return count;
}

static void pair_requests(Difference *difference) {
    const Profile *before = difference->views[BEFORE]->profile, *after = difference->views[AFTER]->profile;
    Buffer groups[2] = {{0}, {0}};
    size_t earlier = request_groups_find(before, 0, &groups[BEFORE]);
    for (size_t i = 0, count = request_groups_find(after, MOST_REQUEST_NAMES, &groups[AFTER]); i < count; i++) {
        RequestGroup now = BUFFER_ITEMS(&groups[AFTER], RequestGroup)[i];
        for (size_t k = 0; k < earlier; k++) {
            RequestGroup then = BUFFER_ITEMS(&groups[BEFORE], RequestGroup)[k];
            if (then.requests->is_call == now.requests->is_call &&
                !text_compare(profile_string(before, then.requests->name),
                              profile_string(after, now.requests->name))) {
                buffer_append(&difference->requests, &(RequestChange){{then, now}}, sizeof(RequestChange));
            }
        }
    }
    difference->requests.failed |= groups[BEFORE].failed || groups[AFTER].failed;
    buffer_free(&groups[BEFORE]);
    buffer_free(&groups[AFTER]);
}

static void choose_scales(Difference *difference) {
    const View *const *views = difference->views;
    difference->by_total =
        series_goes_by_total(views[BEFORE]->series) && series_goes_by_total(views[AFTER]->series);
    /* Without totals, rates of samples would differ just because the intervals do, so shares are compared. */
    difference->by_amount = views[BEFORE]->series->kind->is_snapshot;
    difference->by_share =
        !difference->by_amount && (!difference->by_total || !profile_duration(views[BEFORE]->profile) ||
                                   !profile_duration(views[AFTER]->profile));
    difference->spans[BEFORE] = count_spans(views[BEFORE]->profile);
    difference->spans[AFTER] = count_spans(views[AFTER]->profile);
    /* Idle threads' time does not go with the load, so it would fall as the requests rise. */
    bool has_idle_time = views[BEFORE]->series->kind->has_thread_states &&
                         !views[BEFORE]->profile->options->hide_idle &&
                         !views[BEFORE]->profile->window.only_requests;
    difference->by_request = !difference->by_amount && !difference->by_share && !has_idle_time &&
                             difference->spans[BEFORE] && difference->spans[AFTER];
    for (int side = BEFORE; side <= AFTER; side++) {
        const Profile *profile = views[side]->profile;
        difference->scales[side] = difference->by_amount    ? 1
                                   : difference->by_request ? 1 / (double)difference->spans[side]
                                   : difference->by_share   ? 1 / measure(difference, views[side]->series->sum)
                                                          : (double)SECOND / (double)profile_duration(profile);
    }
}

bool difference_find(Difference *difference, const View *before, const View *after, Error *error) {
    Interner names = {0};
    Buffer methods = {0};
    TimeSeries wholes[2] = {0};
    *difference = (Difference){.views = {before, after}};
    choose_scales(difference);
    pair_requests(difference);
    add_side(difference, BEFORE, &names, &methods, &wholes[BEFORE]);
    add_side(difference, AFTER, &names, &methods, &wholes[AFTER]);
    difference->whole = test_change(difference, wholes, deviations_for(false_positive_rate));
    size_t count = methods.failed ? 0 : BUFFER_COUNT(&methods, MethodSeries);
    /* A Bonferroni correction, which counts only the methods that are large enough to be reported. */
    size_t tests = 1;
    for (size_t i = 0; i < count; i++) {
        RateChange total = test_change(difference, BUFFER_ITEMS(&methods, MethodSeries)[i].total, 0);
        tests += MAX(total.rates[BEFORE], total.rates[AFTER]) >= least_change(difference) ? 2 : 0;
    }
    double deviations = deviations_for(false_positive_rate / (double)tests);
    for (size_t i = 0; i < count; i++) {
        MethodChange *change = BUFFER_ITEMS(&difference->changes, MethodChange) + i;
        change->self = test_change(difference, BUFFER_ITEMS(&methods, MethodSeries)[i].self, deviations);
        change->total = test_change(difference, BUFFER_ITEMS(&methods, MethodSeries)[i].total, deviations);
        difference->significant += change->self.significant || change->total.significant;
    }
    if (count) {
        qsort(difference->changes.data, count, sizeof(MethodChange), most_significant_first);
    }
    interner_free(&names);
    buffer_free(&methods);
    return (count && !difference->requests.failed) || fail(error, "out of memory");
}

void difference_free(Difference *difference) {
    buffer_free(&difference->changes);
    buffer_free(&difference->requests);
}

double rate_change_growth(RateChange result) {
    return result.rates[BEFORE] > 0  ? result.rates[AFTER] / result.rates[BEFORE] - 1
           : result.rates[AFTER] > 0 ? INFINITY
                                     : 0;
}
