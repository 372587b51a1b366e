/* Runs under ThreadSanitizer as well. */
#include "unit.h"

#include <pthread.h>
#include <sched.h>

#include "agent/buffer/ring.h"

enum { PRODUCERS = 4, RECORDS = 30000, MOST_WORDS = 40 };

static RingSet rings;
static atomic_int finished;
static uint8_t refused[PRODUCERS * RECORDS], received[PRODUCERS * RECORDS];

static size_t words_in(uint64_t number) {
    return 1 + number * 7 % MOST_WORDS;
}

static void *produce(void *argument) {
    uint64_t first = (uintptr_t)argument * RECORDS;
    for (uint64_t number = first; number < first + RECORDS; number++) {
        Claim claim = rings_claim(&rings);
        for (size_t i = 0; claim.ring && i < words_in(number); i++) {
            ((uint64_t *)claim.record)[i] = number + i;
        }
        refused[number] = !claim.ring;
        if (!claim.ring || rings_publish(&rings, claim, words_in(number) * sizeof number)) {
            sched_yield();
        }
    }
    finished++;
    return NULL;
}

static void consume(void *reader, const void *record) {
    const uint64_t *words = record;
    for (size_t i = 0; i < words_in(words[0]); i++) {
        assert_int_equal(words[i], words[0] + i);
    }
    received[words[0]]++;
    ++*(size_t *)reader;
}

TEST(each_record_arrives_whole_and_once_or_is_refused) {
    pthread_t producers[PRODUCERS];
    size_t count = 0;
    assert_true(rings_init(&rings, 8192, MOST_WORDS * sizeof(uint64_t), 2));
    for (uintptr_t i = 0; i < PRODUCERS; i++) {
        pthread_create(&producers[i], NULL, produce, (void *)i);
    }
    for (bool last = false; !last; sched_yield()) {
        last = finished == PRODUCERS;
        rings_drain(&rings, consume, &count);
    }
    for (size_t i = 0; i < PRODUCERS; i++) {
        pthread_join(producers[i], NULL);
    }
    for (size_t number = 0; number < COUNT_OF(received); number++) {
        assert_int_equal(received[number] + refused[number], 1);
    }
    assert_true(count > 1000);
    rings_free(&rings);
}

TEST(a_producer_that_has_met_another_keeps_to_its_own_ring) {
    static RingSet set;
    assert_true(rings_init(&set, 8192, sizeof(uint64_t), 2));
    Claim first = rings_claim(&set), second = rings_claim(&set);
    assert_ptr_equal(first.ring, set.rings);
    rings_cancel(first);
    rings_cancel(second);
    assert_ptr_equal(rings_claim(&set).ring, second.ring);
    for (size_t left = set.count - 1; left > 0; left--) { /* and it can still use all the others */
        assert_non_null(rings_claim(&set).ring);
    }
    assert_null(rings_claim(&set).ring);
    rings_free(&set);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_record_arrives_whole_and_once_or_is_refused),
                                       cmocka_unit_test(a_producer_that_has_met_another_keeps_to_its_own_ring)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
