/* Each sample and each nanosecond is counted once, however threads and flushes come and go. */
#include "unit.h"

#include "agent/buffer/event.h"
#include "agent/writer/emit_context.h"
#include "agent/writer/ledger.h"

enum { THREADS = 20, FIRST_TID = 5000 };

typedef struct {
    RingSet rings;
    ThreadTable threads;
    Pools pools;
    Ledger ledger;
    SampleLedger written;
} Books;

/* A closed thread table reads no clock, so the test sets the threads' times. */
static void open_books(Books *books) {
    *books =
        (Books){.ledger = {&books->threads, &books->pools, &books->rings, .interval = MILLISECOND, KIND_CPU}};
    assert_true(thread_table_init(&books->threads, 64 * KILOBYTE, 0));
    books->threads.closing_cpu = 1;
}

static void close_books(Books *books) {
    thread_table_free(&books->threads);
    pools_free(&books->pools);
}

static ThreadSlot *add_thread(Books *books, pid_t tid, bool has_clock) {
    ThreadSlot *slot = &books->threads.slots[thread_table_add(&books->threads, tid, "worker", 0)];
    slot->wants_clock = true;
    slot->has_clock = has_clock;
    return slot;
}

static LedgerPeriod flush(Books *books, bool is_lost) {
    LedgerPeriod period = {0};
    Buffer records = {0};
    ledger_free_threads(&books->ledger, ledger_take_ended(&books->ledger), true);
    ledger_write(&books->ledger, random_below(2), &period, &records);
    if (is_lost) {
        ledger_mark_lost(&books->ledger, LOSS_MEMORY);
    } else {
        ledger_commit(&books->ledger, &period);
        sample_ledger_add(&books->written, &period.ledger);
    }
    buffer_free(&records);
    return period;
}

static void record_and_flush(void *state, const void *record) {
    Books *books = state;
    const Event *event = record;
    ThreadSlot *slot = &books->threads.slots[event->slot];
    for (uint64_t unwritten = event->weight; unwritten > 0; unwritten--) {
        if (random_below(8) == 0) {
            books->ledger.in_progress = (SampleInProgress){record, unwritten};
            SampleLedger period = flush(books, false).ledger;
            books->ledger.in_progress = (SampleInProgress){0};
            assert_int_equal(period.cpu, period.recorded * MILLISECOND);
            assert_int_equal(slot->cpu_counted, books->written.cpu);
        }
        slot->ledger.recorded++;
    }
}

static void publish_sample(Books *books, ThreadSlot *slot, uint64_t weight) {
    Claim claim = rings_claim(&books->rings);
    Event event = {KIND_CPU, .slot = (uint32_t)(slot - books->threads.slots), .weight = weight};
    memcpy(claim.record, &event, sizeof event);
    rings_publish(&books->rings, claim, sizeof event);
    slot->cpu += weight * MILLISECOND;
    books->threads.closing_cpu += weight * MILLISECOND;
}

TEST(cpu_time_is_in_the_flush_that_has_its_samples) {
    static Books books;
    open_books(&books);
    assert_true(rings_init(&books.rings, 64 * KILOBYTE, sizeof(Event), 2));
    ThreadSlot *slot = add_thread(&books, FIRST_TID, true);
    books.ledger.process_cpu = books.threads.closing_cpu;
    for (int round = 0; round < 200; round++) {
        for (uint64_t left = random_below(300); left > 0; left--) {
            publish_sample(&books, slot, 1 + random_below(3));
        }
        rings_drain(&books.rings, record_and_flush, &books);
    }
    flush(&books, false);
    assert_int_equal(books.written.cpu, slot->cpu);
    rings_free(&books.rings);
    close_books(&books);
}

TEST(flushes_add_up_to_what_happened) {
    static Books books;
    SampleLedger truth = {0};
    uint64_t threads = 0, new_threads = 0;
    open_books(&books);
    for (int step = 0; step < 20000; step++) {
        pid_t tid = FIRST_TID + (pid_t)random_below(THREADS);
        uint32_t number = thread_table_find(&books.threads, tid);
        ThreadSlot *slot = number ? &books.threads.slots[number] : add_thread(&books, tid, true);
        uint64_t amount = random_below(5), choice = random_below(40);
        threads += !number;
        truth.cpu += amount * MILLISECOND;
        books.threads.closing_cpu += amount * MILLISECOND;
        slot->cpu += amount * MILLISECOND;
        if (choice < 3) {
            slot->ring_full += amount;
            truth.lost[LOSS_RING_FULL] += amount;
        } else {
            slot->ledger.recorded += amount;
            truth.recorded += amount;
        }
        if (choice == 3 || choice == 4) {
            thread_table_mark_dead(&books.threads, (uint32_t)(slot - books.threads.slots));
        } else if (choice == 5) {
            flush(&books, true);
        } else if (choice > 36) {
            new_threads += flush(&books, false).new_threads;
        }
    }
    new_threads += flush(&books, false).new_threads;
    assert_int_equal(new_threads, threads);
    assert_int_equal(books.written.cpu, truth.cpu + 1);
    assert_int_equal(books.written.lost[LOSS_RING_FULL], truth.lost[LOSS_RING_FULL]);
    assert_int_equal(books.written.recorded + books.written.lost[LOSS_MEMORY], truth.recorded);
    assert_in_range(books.written.lost[LOSS_MEMORY], 1, truth.recorded / 2);
    assert_true(books.threads.used < 4 * THREADS); /* the slots of ended threads were used again */
    close_books(&books);
}

TEST(threads_without_a_timer_lose_samples_by_their_time) {
    static Books books;
    open_books(&books);
    ThreadSlot *slots[] = {add_thread(&books, FIRST_TID, false), add_thread(&books, FIRST_TID + 1, false)};
    for (int i = 0; i < 100; i++) {
        slots[i % 2]->cpu += 300 * MICROSECOND;
        flush(&books, false);
    }
    assert_int_equal(books.written.lost[LOSS_NO_TIMER], 30);
    close_books(&books);
}

TEST(the_time_before_a_thread_lost_its_timer_is_not_lost) {
    static Books books;
    open_books(&books);
    ThreadSlot *slot = add_thread(&books, FIRST_TID, false);
    slot->clock_lost_at = 8 * MILLISECOND;
    for (slot->cpu = slot->clock_lost_at; slot->cpu <= 11 * MILLISECOND; slot->cpu += MILLISECOND) {
        flush(&books, false);
    }
    assert_int_equal(books.written.lost[LOSS_NO_TIMER], 3);
    close_books(&books);
}

static void record_only(void *slot, const void *record) {
    ((ThreadSlot *)slot)->ledger.recorded += ((const Event *)record)->weight;
}

TEST(samples_that_waited_are_not_lost_with_a_timer) {
    static Books books;
    open_books(&books);
    assert_true(rings_init(&books.rings, 64 * KILOBYTE, sizeof(Event), 2));
    ThreadSlot *slot = add_thread(&books, FIRST_TID, false);
    publish_sample(&books, slot, 100);
    slot->clock_lost_at = slot->cpu;
    slot->cpu += 50 * MILLISECOND;
    flush(&books, false);
    rings_drain(&books.rings, record_only, slot);
    flush(&books, false);
    assert_int_equal(books.written.recorded, 100);
    assert_int_equal(books.written.lost[LOSS_NO_TIMER], 50);
    rings_free(&books.rings);
    close_books(&books);
}

TEST(other_kinds_are_written_off_and_start_afresh) {
    static Books books;
    open_books(&books);
    KindLedger *alloc = &books.ledger.kind_ledgers.of[KIND_ALLOC];
    *alloc = (KindLedger){true, .recorded = 100};
    flush(&books, true);
    alloc->recorded += 7;
    KindLedger written = flush(&books, false).kind_ledgers.of[KIND_ALLOC];
    assert_int_equal(written.recorded, 7);
    assert_int_equal(written.lost[LOSS_MEMORY], 100);
    assert_true(alloc->is_enabled && !alloc->recorded && !kind_ledger_lost(alloc));
    close_books(&books);
}

static bool always_has_room(void *writer, bool is_urgent) {
    (void)writer;
    (void)is_urgent;
    return true;
}

/* A kind's first events can arrive during a drain, and a flush can come before its producers' counts are read.
 */
TEST(a_recorded_event_gives_its_kind_a_line) {
    static Books books;
    static EmitContext context = {.ledger = &books.ledger, .make_room = always_has_room};
    open_books(&books);
    FOR_EACH_KIND(id) {
        assert_true(emit_admit(&context, id, 3));
        KindLedger written = flush(&books, false).kind_ledgers.of[id];
        assert_int_equal(written.recorded, 3);
        assert_int_equal(written.is_enabled, kind_table[id].ledger.title != NULL);
    }
    close_books(&books);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flushes_add_up_to_what_happened),
        cmocka_unit_test(cpu_time_is_in_the_flush_that_has_its_samples),
        cmocka_unit_test(threads_without_a_timer_lose_samples_by_their_time),
        cmocka_unit_test(the_time_before_a_thread_lost_its_timer_is_not_lost),
        cmocka_unit_test(samples_that_waited_are_not_lost_with_a_timer),
        cmocka_unit_test(a_recorded_event_gives_its_kind_a_line),
        cmocka_unit_test(other_kinds_are_written_off_and_start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
