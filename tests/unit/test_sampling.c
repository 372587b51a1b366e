#include "unit.h"

#include <math.h>

#include "agent/buffer/throttle.h"
#include "agent/threads/thread_filter.h"
#include "agent/writer/stack_trie.h"
#include "base/quantity.h"

enum { VALUES = 64, LONGEST = 12 * TRIE_PIECE };

/* Against plain copies, with few enough nodes that it is often full. */
TEST(stack_trie_keeps_values_until_they_are_dropped) {
    struct {
        uint8_t bytes[LONGEST];
        size_t size;
        uint32_t number;
    } model[VALUES] = {0};
    StackTrie trie;
    Buffer found = {0};
    size_t refused = 0;
    assert_true(stack_trie_init(&trie, 6000));
    for (int turn = 0; turn < 50000; turn++) {
        size_t i = random_below(VALUES);
        if (model[i].number) {
            stack_trie_get(&trie, model[i].number, &found);
            assert_in_range(found.size, model[i].size, model[i].size + TRIE_PIECE - 1);
            assert_memory_equal(found.data, model[i].bytes, found.size);
            stack_trie_drop(&trie, model[i].number);
        }
        memset(model[i].bytes, 0, LONGEST);
        model[i].size = 1 + random_below(LONGEST);
        for (size_t at = 0; at < model[i].size; at += TRIE_PIECE) {
            model[i].bytes[at] = (uint8_t)random_below(2);
        }
        model[i].number = stack_trie_put(&trie, model[i].bytes, model[i].size);
        refused += !model[i].number;
    }
    for (size_t i = 0; i < VALUES; i++) {
        stack_trie_drop(&trie, model[i].number);
    }
    assert_int_equal(trie.count, 0);
    assert_in_range(refused, 100, 25000);
    buffer_free(&found);
    stack_trie_free(&trie);
}

/* Two sites take turns, a million events in a second, and one is a hundred times the heavier. */
TEST(throttle_bounds_a_flood_and_keeps_each_total) {
    Throttle throttle = {0};
    double offered[2] = {0}, recorded[2] = {0};
    size_t kept = 0;
    for (uint64_t now = 0; now < 20 * SECOND; now += MICROSECOND) {
        size_t site = now / MICROSECOND % 2;
        uint64_t weight = site ? 50000 : 500;
        offered[site] += (double)weight;
        if ((weight = throttle_weigh(&throttle, weight, 1, now))) {
            recorded[site] += (double)weight;
            throttle_charge(&throttle, 60, now);
            kept++;
        }
    }
    assert_in_range(kept, 30000, 60000);
    assert_true(fabs(recorded[0] / offered[0] - 1) < 0.15 && fabs(recorded[1] / offered[1] - 1) < 0.02);
}

TEST(filter_takes_ids_ranges_and_names) {
    const char *filter = " 120-127 ,132;;worker-*; Reference Handler ;a[1]";
    assert_true(thread_filter_passes("", 1, "any"));
    assert_true(thread_filter_passes(filter, 127, "") && thread_filter_passes(filter, 132, ""));
    assert_true(thread_filter_passes(filter, 1, "worker-7") &&
                thread_filter_passes(filter, 1, "Reference Handler"));
    assert_true(thread_filter_passes(filter, 1, "a[1]"));
    assert_false(thread_filter_passes(filter, 128, "main") || thread_filter_passes(filter, 0, ""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stack_trie_keeps_values_until_they_are_dropped),
        cmocka_unit_test(throttle_bounds_a_flood_and_keeps_each_total),
        cmocka_unit_test(filter_takes_ids_ranges_and_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
