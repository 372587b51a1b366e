#include "analysis/difference.h"

#include <math.h>
#include <stdlib.h>

#include "base/min_max.h"

/* Of two runs of the same code, about one in a hundred may show any change at all. */
static const double false_alarms = 0.01;

/* Runs differ by more than sampling: in what is compiled when, and in what else the machine does. So a change
 * must also be this part of the method's own rate, and this part of the whole. */
static const double least_of_own = 0.05, least_of_whole = 0.01;

enum { SLICES = 16 };

/* A method's weight on one side: in all, and in each slice of the time. */
typedef struct {
    Weight weight;
    double slices[SLICES];
    uint32_t last_cell;
} Course;

typedef struct {
    Course self[2], total[2];
} Pair;

static double measure(const Difference *difference, Weight weight) {
    return (double)(difference->by_total ? weight.total : weight.count);
}

static size_t slot_count(const Profile *profile) {
    return profile->first_slot <= profile->last_slot ? profile->last_slot - profile->first_slot + 1 : 0;
}

/* What one sample adds to a rate. A side without any is given the other's idea of a sample's weight. A sample
 * of a wait counts as many. */
static double step_of(const Difference *difference, const Course courses[2], int side) {
    const Series *series = difference->views[side]->series;
    Weight typical = series->kind->by_clock       ? series->sum
                     : courses[side].weight.count ? courses[side].weight
                                                  : courses[!side].weight;
    double repeats = series->kind->by_clock ? 1 : MAX((double)series->sum.count / (double)series->events, 1);
    return typical.count
               ? measure(difference, typical) / (double)typical.count * repeats * difference->scales[side]
               : 0;
}

/* The variance of a rate, going by how it jumps from one slice to the next. A burst, such as the JVM's start,
 * is one event however many samples it holds, and does not grow with a recording's length. */
static double unsteadiness(const Difference *difference, const Course *course, int side) {
    size_t slots = slot_count(difference->views[side]->profile);
    double squares = 0, previous = 0;
    for (size_t i = 0; !difference->by_amount && slots >= SLICES && i < SLICES; i++) {
        size_t length = ((i + 1) * slots + SLICES - 1) / SLICES - (i * slots + SLICES - 1) / SLICES;
        double rate = course->slices[i] * (double)slots / (double)length * difference->scales[side];
        squares += i ? (rate - previous) * (rate - previous) : 0;
        previous = rate;
    }
    return squares / (2 * (SLICES - 1)) / SLICES;
}

/* If nothing changed, both counts are at best Poisson draws at one rate, which the two together estimate. */
static Shift judge(const Difference *difference, const Course courses[2], double least_deviations) {
    Shift shift = {{measure(difference, courses[BEFORE].weight) * difference->scales[BEFORE],
                    measure(difference, courses[AFTER].weight) * difference->scales[AFTER]},
                   false};
    double before = step_of(difference, courses, BEFORE), after = step_of(difference, courses, AFTER);
    double variance = MAX(shift.rates[BEFORE] * after + shift.rates[AFTER] * before,
                          unsteadiness(difference, &courses[BEFORE], BEFORE) +
                              unsteadiness(difference, &courses[AFTER], AFTER));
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

/* A recursive method counts once in each stack. */
static void add_cell(const Difference *difference, int side, uint32_t number, Course *course) {
    const Profile *profile = difference->views[side]->profile;
    const Series *series = difference->views[side]->series;
    uint64_t slot = INTERNED(&series->cells, Cell, number)->slot;
    Weight weight = series_weight(series, number);
    if (course->last_cell != number) {
        course->last_cell = number;
        course->weight = (Weight){course->weight.count + weight.count, course->weight.total + weight.total};
        size_t slots = slot_count(profile);
        course
            ->slices[slots && slot > profile->first_slot ? (slot - profile->first_slot) * SLICES / slots : 0] +=
            measure(difference, weight);
    }
}

/* Gives each label a Pair and a Change, in the order of `names`, and appends their positions as uint32_t. */
static void number_labels(Difference *difference, const View *view, Interner *names, Buffer *pairs,
                          Buffer *positions) {
    for (uint32_t label = 1; label <= interner_count(&view->labels) && !pairs->failed; label++) {
        Text name = interner_get(&view->labels, label);
        uint32_t number = interner_add_text(names, name);
        if (number > BUFFER_COUNT(pairs, Pair)) {
            buffer_extend(pairs, sizeof(Pair));
            buffer_append(&difference->changes, &(Change){.name = name}, sizeof(Change));
        }
        buffer_append(positions, &(uint32_t){number - 1}, sizeof(uint32_t));
        pairs->failed |= !number || difference->changes.failed || positions->failed;
    }
}

static void add_side(Difference *difference, int side, Interner *names, Buffer *pairs, Course *whole) {
    const View *view = difference->views[side];
    Buffer positions = {0};
    number_labels(difference, view, names, pairs, &positions);
    for (uint32_t cell = 1;
         cell <= BUFFER_COUNT(&view->paths_of_cells, uint32_t) && positions.size && !pairs->failed; cell++) {
        Numbers path = numbers_in(&view->paths, BUFFER_ITEMS(&view->paths_of_cells, uint32_t)[cell - 1]);
        add_cell(difference, side, cell, whole);
        for (size_t i = 0; i < path.count; i++) {
            Pair *pair = BUFFER_ITEMS(pairs, Pair) + BUFFER_ITEMS(&positions, uint32_t)[path.items[i] - 1];
            add_cell(difference, side, cell, &pair->total[side]);
            if (i + 1 == path.count) {
                add_cell(difference, side, cell, &pair->self[side]);
            }
        }
    }
    buffer_free(&positions);
}

static void choose_scales(Difference *difference) {
    const View *const *views = difference->views;
    difference->by_total =
        series_goes_by_total(views[BEFORE]->series) && series_goes_by_total(views[AFTER]->series);
    /* Without intervals, counts for each second would differ as the intervals do. */
    difference->by_amount = views[BEFORE]->series->kind->is_snapshot;
    difference->by_share =
        !difference->by_amount && (!difference->by_total || !profile_duration(views[BEFORE]->profile) ||
                                   !profile_duration(views[AFTER]->profile));
    for (int side = BEFORE; side <= AFTER; side++) {
        const Profile *profile = views[side]->profile;
        difference->scales[side] = difference->by_amount  ? 1
                                   : difference->by_share ? 1 / measure(difference, views[side]->series->sum)
                                                          : (double)SECOND / (double)profile_duration(profile);
    }
}

bool difference_find(Difference *difference, const View *before, const View *after, Error *error) {
    Interner names = {0};
    Buffer pairs = {0};
    Course wholes[2] = {0};
    *difference = (Difference){.views = {before, after}};
    choose_scales(difference);
    add_side(difference, BEFORE, &names, &pairs, &wholes[BEFORE]);
    add_side(difference, AFTER, &names, &pairs, &wholes[AFTER]);
    difference->whole = judge(difference, wholes, deviations_for(false_alarms));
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
