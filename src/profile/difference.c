#include "profile/difference.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Of two runs of the same code, about one in a hundred may show any change at all. */
static const double false_alarms = 0.01;

/* Runs differ by more than sampling: in what is compiled when, and in what else the machine does. So a change
 * must also be this part of the method's own rate, and this part of the whole. */
static const double least_of_own = 0.05, least_of_whole = 0.01;

typedef struct {
    Weight self[2], total[2];
} Pair;

static double measure(const Difference *difference, Weight weight) {
    return (double)(difference->by_total ? weight.total : weight.count);
}

/* What one sample adds to a rate. A side without any is given the other's idea of a sample's weight. */
static double step_of(const Difference *difference, const Weight weights[2], int side) {
    const View *view = difference->views[side];
    Weight typical = series_kind(view->series)->by_clock ? view->profile->series[view->series].sum
                     : weights[side].count               ? weights[side]
                                                         : weights[!side];
    return typical.count ? measure(difference, typical) / (double)typical.count * difference->scales[side] : 0;
}

/* If nothing changed, both counts are Poisson draws at one rate, which the two together estimate. */
static Shift judge(const Difference *difference, const Weight weights[2], double least_deviations) {
    Shift shift = {{measure(difference, weights[BEFORE]) * difference->scales[BEFORE],
                    measure(difference, weights[AFTER]) * difference->scales[AFTER]},
                   false};
    double before = step_of(difference, weights, BEFORE), after = step_of(difference, weights, AFTER);
    double variance = shift.rates[BEFORE] * after + shift.rates[AFTER] * before;
    double change = fabs(shift.rates[AFTER] - shift.rates[BEFORE]);
    double whole = MAX(difference->whole.rates[BEFORE], difference->whole.rates[AFTER]);
    shift.significant = change - MAX(before, after) / 2 > least_deviations * sqrt(variance) &&
                        change >= least_of_own * shift.rates[BEFORE] && change >= least_of_whole * whole;
    return shift;
}

/* The deviation that a normal variable passes, either way, with the given chance. */
static double deviations_for(double chance) {
    double deviations = 2;
    while (erfc(deviations / M_SQRT2) > chance) {
        deviations += 1.0 / 64;
    }
    return deviations;
}

static double size_of(Shift shift) {
    return fabs(shift.rates[AFTER] - shift.rates[BEFORE]);
}

static int most_telling_first(const void *left, const void *right) {
    const Change *a = left, *b = right;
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

static void pair_up(Difference *difference, int side, Interner *names, Buffer *pairs) {
    const View *view = difference->views[side];
    Buffer hotspots = {0};
    view_find_hotspots(view, &hotspots);
    for (size_t i = 0; i < BUFFER_COUNT(&hotspots, Hotspot) && !pairs->failed; i++) {
        const Hotspot *hotspot = BUFFER_ITEMS(&hotspots, Hotspot) + i;
        Text name = interner_get(&view->labels, hotspot->label);
        uint32_t number = interner_add_text(names, name);
        if (number > BUFFER_COUNT(pairs, Pair)) {
            buffer_extend(pairs, sizeof(Pair));
            buffer_append(&difference->changes, &(Change){.name = name}, sizeof(Change));
        }
        pairs->failed |= !number || difference->changes.failed;
        if (!pairs->failed) {
            BUFFER_ITEMS(pairs, Pair)[number - 1].self[side] = hotspot->self;
            BUFFER_ITEMS(pairs, Pair)[number - 1].total[side] = hotspot->total;
        }
    }
    pairs->failed |= hotspots.failed;
    buffer_free(&hotspots);
}

static void choose_scales(Difference *difference) {
    const View *const *views = difference->views;
    Weight sums[2];
    difference->by_total = series_goes_by_total(views[BEFORE]->profile, views[BEFORE]->series) &&
                           series_goes_by_total(views[AFTER]->profile, views[AFTER]->series);
    /* Without intervals, counts for each second would differ as the intervals do. */
    difference->by_share = !difference->by_total || !profile_duration(views[BEFORE]->profile) ||
                           !profile_duration(views[AFTER]->profile);
    for (int side = BEFORE; side <= AFTER; side++) {
        sums[side] = views[side]->profile->series[views[side]->series].sum;
        difference->scales[side] = difference->by_share
                                       ? 1 / measure(difference, sums[side])
                                       : (double)SECOND / (double)profile_duration(views[side]->profile);
    }
    difference->whole = judge(difference, sums, deviations_for(false_alarms));
}

bool difference_find(Difference *difference, const View *before, const View *after, Error *error) {
    Interner names = {0};
    Buffer pairs = {0};
    *difference = (Difference){.views = {before, after}};
    choose_scales(difference);
    pair_up(difference, BEFORE, &names, &pairs);
    pair_up(difference, AFTER, &names, &pairs);
    size_t count = pairs.failed ? 0 : BUFFER_COUNT(&pairs, Pair);
    /* Only a method that is large enough to be reported can raise a false alarm. */
    size_t tests = 1;
    for (size_t i = 0; i < count; i++) {
        Shift total = judge(difference, BUFFER_ITEMS(&pairs, Pair)[i].total, 0);
        tests +=
            MAX(total.rates[BEFORE], total.rates[AFTER]) >= least_of_whole * difference->whole.rates[BEFORE]
                ? 2
                : 0;
    }
    double deviations = deviations_for(false_alarms / (double)tests);
    for (size_t i = 0; i < count; i++) {
        Change *change = BUFFER_ITEMS(&difference->changes, Change) + i;
        change->self = judge(difference, BUFFER_ITEMS(&pairs, Pair)[i].self, deviations);
        change->total = judge(difference, BUFFER_ITEMS(&pairs, Pair)[i].total, deviations);
        difference->significant += change->self.significant || change->total.significant;
    }
    if (count) {
        qsort(difference->changes.data, count, sizeof(Change), most_telling_first);
    }
    interner_free(&names);
    buffer_free(&pairs);
    return count || fail(error, "out of memory");
}

void difference_free(Difference *difference) {
    buffer_free(&difference->changes);
}

double shift_growth(Shift shift) {
    return shift.rates[BEFORE] > 0  ? shift.rates[AFTER] / shift.rates[BEFORE] - 1
           : shift.rates[AFTER] > 0 ? INFINITY
                                    : 0;
}
