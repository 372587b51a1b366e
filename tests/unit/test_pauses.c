/* The join of the evidence for pauses, against a model of a JVM that loses some of that evidence. */
#include "unit.h"

#include "agent/sources/pauses/pause_join.h"
#include "base/quantity.h"

enum { SAFEPOINTS = 400, ROUNDS = 200 };

typedef struct {
    uint64_t count, length, reaching;
} Sums;

typedef struct {
    bool loses_evidence;
    SafepointCounters counters;
    Sums truth, written;
    VmOperation operations[SAFEPOINTS];
    uint64_t reaching[SAFEPOINTS];
    size_t count, exact;
} Model;

static uint64_t choose_time(void) {
    return 10 * MICROSECOND + random_below(random_below(10) ? 100 * MICROSECOND : 100 * MILLISECOND);
}

static void take_pause(void *state, const Pause *pause) {
    Model *model = state;
    uint64_t length = pause->operation.end - pause->operation.start;
    assert_true(pause->operation.start <= pause->operation.end && pause->time_to_reach <= length);
    model->written = (Sums){model->written.count + pause->safepoints, model->written.length + length,
                            model->written.reaching + pause->time_to_reach};
    for (size_t i = 0; !model->loses_evidence && !pause->is_estimated && i < model->count; i++) {
        if (model->operations[i].start == pause->operation.start) {
            assert_in_range(pause->time_to_reach + 2, model->reaching[i], model->reaching[i] + 4);
            assert_in_range(pause->operation.end + 4, model->operations[i].end, model->operations[i].end + 8);
            model->exact++;
        }
    }
}

static void run_safepoint(Model *model, PauseJoin *join) {
    SafepointCounters *counters = &model->counters;
    uint64_t reaching = choose_time(), stopped = choose_time(), start = counters->time + choose_time();
    VmOperation operation = {start, start + reaching + stopped, "Operation", ""};
    *counters = (SafepointCounters){start + reaching, counters->begun + 1, counters->reaching + reaching,
                                    counters->ended};
    if (!model->loses_evidence || random_below(3)) {
        pause_join_add_operation(join, &operation, 0);
    }
    if (random_below(2)) {
        pause_join_add_collection(join, &(Collection){*counters, operation.end, "Collector", ""});
    }
    counters->ended += stopped + (join->ended_includes_reaching ? reaching : 0);
    counters->time = operation.end + 1;
    model->truth = (Sums){model->truth.count + 1, model->truth.length + reaching + stopped,
                          model->truth.reaching + reaching};
    model->reaching[model->count] = reaching;
    model->operations[model->count++] = operation;
}

TEST(the_sums_are_those_of_the_counters_whatever_is_missing) {
    static Model model;
    static PauseJoin join;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        model = (Model){round % 2, .counters.time = SECOND};
        join = (PauseJoin){true, round / 2 % 2, model.counters, take_pause, &model, .count = 0};
        while (model.count < SAFEPOINTS) {
            run_safepoint(&model, &join);
            if (!random_below(3) || model.count == SAFEPOINTS) {
                pause_join_settle(&join, random_below(4) || model.count == SAFEPOINTS ? &model.counters : NULL);
            }
        }
        assert_int_equal(model.written.count, model.truth.count);
        assert_in_range(model.written.reaching, model.truth.reaching * 0.99, model.truth.reaching * 1.01);
        assert_in_range(model.written.length, model.truth.length * 0.99, model.truth.length * 1.01);
        assert_true(model.loses_evidence || model.exact > SAFEPOINTS / 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sums_are_those_of_the_counters_whatever_is_missing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
