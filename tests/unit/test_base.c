#include "unit.h"

#include "base/base64.h"
#include "base/group_sort.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/path_order.h"
#include "base/pattern.h"
#include "base/table.h"
#include "base/unicode.h"
#include "jfr/cursor.h"
#include "options/options.h"

TEST(table_agrees_with_an_array) {
    enum { KEYS = 500 };
    uint64_t model[KEYS] = {0};
    Table table = {0};
    for (int step = 0; step < 200000; step++) {
        uint64_t index = random_below(KEYS), key = index << 40;
        assert_int_equal(table_get(&table, key), model[index]);
        model[index] = random_below(3) ? random_number() | 1 : 0;
        if (model[index]) {
            assert_true(table_put(&table, key, model[index]));
        } else {
            table_remove(&table, key);
        }
    }
    table_free(&table);
    assert_int_equal(memory_used(), 0);
}

TEST(interner_gives_one_number_to_one_value) {
    static const char letters[300] = "the same letters, of every length";
    uint32_t model[sizeof letters] = {0};
    Interner interner = {0};
    for (int step = 0; step < 5000; step++) {
        size_t size = random_below(sizeof letters);
        uint32_t expected = model[size] ? model[size] : interner_count(&interner) + 1;
        assert_int_equal(model[size] = interner_add(&interner, letters, size), expected);
        assert_int_equal(text_compare(interner_get(&interner, expected), (Text){letters, size}), 0);
    }
    interner_free(&interner);
}

TEST(a_buffer_stops_at_the_memory_limit) {
    Buffer buffer = {0};
    memory_set_limit(MEGABYTE);
    while (buffer_extend(&buffer, 1000)) {
        assert_true(memory_used() <= MEGABYTE);
    }
    assert_true(buffer.failed && buffer.size > MEGABYTE / 2);
    buffer_free(&buffer);
    memory_set_limit(SIZE_MAX / 2);
}

TEST(quantities_read_back_exactly) {
    for (int step = 0; step < 20000; step++) {
        QuantityKind kind = (QuantityKind)random_below(QUANTITY_LATENCY + 1);
        uint64_t value = (random_number() >> 30) * (random_below(2) ? 1000000 : 1), read = 0;
        assert_true(quantity_parse(kind, quantity_exact(kind, value).text, &read, &(Error){""}));
        assert_int_equal(read, value);
    }
}

TEST(options_as_people_type_them) {
    static const char *const same[] = {"start,interval=1500us,file=a%,b",
                                       " START , Interval = 1.5 ms,file=a%,b,\n",
                                       "file=a%,b,,interval=1500000,start"};
    static Options options;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        Buffer text = {0};
        assert_true(options_parse(&options, same[i], &(Error){""}));
        assert_string_equal(options.file, "a,b");
        options_format(&options, &text);
        assert_string_equal(buffer_text(&text).data, same[0]);
        buffer_free(&text);
    }
}

TEST(any_text_reaches_the_agent_as_it_was_given) {
    static const char *const names[] = {"filter", "trace", "file", "log", "title", "include"};
    static Options given, heard;
    for (int step = 0; step < 5000; step++) {
        Buffer text = {0};
        options_init(&given);
        for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
            char value[7] = "";
            for (size_t length = 1 + random_below(sizeof value - 1); length > 0; length--) {
                value[length - 1] = "%%,=a"[random_below(5)];
            }
            Error error;
            if (!options_assign(&given, names[i / 2], value, &error)) {
                assert_non_null(strstr(error.text, "%% for a percent sign"));
                assert_true(options_assign(&given, names[i / 2], "%%,%p", &error));
            }
        }
        options_format(&given, &text);
        assert_true(options_parse(&heard, buffer_text(&text).data, &(Error){""}));
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            size_t field = option_find(names[i], FOR_ANY_AGENT_STRING, &(Error){""})->field;
            assert_string_equal((char *)&heard + field, (char *)&given + field);
        }
        buffer_free(&text);
    }
}

TEST(a_list_of_events_may_have_blanks) {
    static Options options;
    options_init(&options);
    assert_true(options_assign(&options, "event", "alloc , cpu, lock", &(Error){""}));
    assert_string_equal(options.event, "cpu");
    assert_true(options_name_kind(&options, KIND_ALLOC) && options_name_kind(&options, KIND_LOCK));
}

TEST(bad_options_name_their_cause) {
    static const char *const cases[][2] = {
        {"intreval=1ms", "did you mean 'interval'"},
        {"interval", "needs a value"},
        {"interval=1x", "'1x' is not a time"},
        {"interval=99999999999999999999", "is not a time"},
        {"start,stop", "contradicts"},
        {"sched", "'sched' is not supported"},
        {"memlimit=32", "is the unit missing"},
        {"rate=5/s,interval=1ms", "give one of them"},
        {"loop=1s,file=a.jfr", "%t or %n"},
        {"file=100%", "%% for a percent sign"},
        {"output=output=output=flat", "more than one '='"},
    };
    static Options options;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {""};
        assert_false(options_parse(&options, cases[i][0], &error) && options_check(&options, &error));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

TEST(file_patterns) {
    char path[PATH_MAX];
    Error error;
    assert_true(pattern_expand("a-%p-%n-%n{3}-100%%.jfr", 12, 7, path, &error));
    assert_string_equal(path, "a-12-7-1-100%.jfr");
    assert_false(pattern_expand("%{JPLUMB_NOT_SET}", 1, 0, path, &error));
    assert_false(pattern_expand("a%", 1, 0, path, &error));
}

TEST(any_bytes_become_stable_printable_text) {
    Buffer once = {0}, twice = {0};
    unicode_append_standard(&once, text_of("\xed\xa0\xbd\xed\xb8\x80"));
    assert_true(text_is(buffer_text(&once), "😀"));
    for (int step = 0; step < 20000; step++) {
        uint64_t bytes = random_below(UINT64_MAX);
        buffer_clear(&once);
        buffer_clear(&twice);
        unicode_append_printable(&once, (Text){(const char *)&bytes, sizeof bytes});
        unicode_append_printable(&twice, buffer_text(&once));
        assert_int_equal(text_compare(buffer_text(&once), buffer_text(&twice)), 0);
        assert_null(memchr(once.data, '\033', once.size));
    }
    buffer_free(&once);
    buffer_free(&twice);
}

TEST(base64_is_the_standard_one_and_reads_back) {
    Buffer text = {0}, bytes = {0};
    base64_encode(text_of("fooba"), &text);
    base64_encode(text_of("\xfb"), &text);
    assert_true(text_is(buffer_text(&text), "Zm9vYmE=+w=="));
    for (int step = 0; step < 1000; step++) {
        uint64_t word = random_number();
        Text original = {(const char *)&word, random_below(sizeof word + 1)};
        buffer_clear(&text);
        buffer_clear(&bytes);
        base64_encode(original, &text);
        base64_decode(buffer_text(&text), &bytes);
        assert_int_equal(text_compare(buffer_text(&bytes), original), 0);
    }
    buffer_free(&text);
    buffer_free(&bytes);
}

TEST(paths_come_in_order_with_what_they_share) {
    for (int round = 0; round < 200; round++) {
        Interner paths = {0};
        for (uint64_t left = random_below(300); left > 0; left--) {
            uint32_t path[8];
            for (size_t i = 0; i < COUNT_OF(path); i++) {
                path[i] = (uint32_t)random_below(3);
            }
            interner_add(&paths, path, random_below(COUNT_OF(path) + 1) * sizeof *path);
        }
        bool backwards = round % 2;
        Buffer sorted = {0};
        path_order_sort(&(PathOrder){&paths, .begins_at_end = backwards}, &sorted);
        assert_int_equal(BUFFER_COUNT(&sorted, SortedPath), interner_count(&paths));
        char before[9] = "";
        for (size_t i = 0; i < interner_count(&paths); i++) {
            SortedPath path = BUFFER_ITEMS(&sorted, SortedPath)[i];
            size_t count = interner_get(&paths, path.number).size / sizeof(uint32_t), shared = 0;
            char word[9] = "";
            for (size_t j = 0; j < count; j++) {
                word[j] =
                    (char)('a' + INTERNED_START(&paths, uint32_t, path.number)[backwards ? count - 1 - j : j]);
                shared += shared == j && word[j] == before[j];
            }
            assert_true(i == 0 || strcmp(before, word) < 0);
            assert_int_equal(path.shared, shared);
            memcpy(before, word, sizeof word);
        }
        buffer_free(&sorted);
        interner_free(&paths);
    }
}

TEST(varints_end_where_they_do_one_by_one) {
    for (int round = 0; round < 30000; round++) {
        uint8_t bytes[300];
        uint64_t odds = 2 + random_below(12), count = 1 + random_below(150);
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = (uint8_t)(random_below(128) | ((random_below(odds) == 0) == round % 2 ? 0x80 : 0));
        }
        Cursor slow = cursor_over(bytes, random_below(sizeof bytes + 1)), fast = slow;
        for (uint64_t i = 0; i < count; i++) {
            cursor_varint(&slow);
        }
        cursor_skip_varints(&fast, count);
        assert_true(fast.at == slow.at && fast.failed == slow.failed);
    }
}

typedef struct {
    GroupKey key;
    uint64_t time, serial;
} Grouped;

static GroupKey key_of(const void *item) {
    return ((const Grouped *)item)->key;
}

static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const Grouped *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

TEST(groups_are_sorted_from_any_disorder) {
    parallel_set_threads(3);
    for (int round = 0; round < 200; round++) {
        Buffer items = {0};
        uint64_t count = random_below(2000), groups = 1 + random_below(40),
                 disorder = 1 + random_number() % 5000, sum = 0;
        for (uint64_t i = 0; i < count; i++) {
            buffer_append(
                &items,
                &(Grouped){{random_below(3), random_below(groups) << 50}, i + random_below(disorder), i},
                sizeof(Grouped));
        }
        group_sort(&items, sizeof(Grouped), key_of, by_time);
        BUFFER_FOR_EACH(const Grouped, item, &items) {
            const Grouped *before = index ? item - 1 : item;
            assert_true(before->key.major != item->key.major   ? before->key.major < item->key.major
                        : before->key.minor != item->key.minor ? before->key.minor < item->key.minor
                                                               : before->time <= item->time);
            sum += item->serial * item->serial;
        }
        assert_int_equal(sum, count * (count - 1) * (2 * count - 1) / 6);
        buffer_free(&items);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_agrees_with_an_array),
        cmocka_unit_test(interner_gives_one_number_to_one_value),
        cmocka_unit_test(a_buffer_stops_at_the_memory_limit),
        cmocka_unit_test(quantities_read_back_exactly),
        cmocka_unit_test(options_as_people_type_them),
        cmocka_unit_test(any_text_reaches_the_agent_as_it_was_given),
        cmocka_unit_test(a_list_of_events_may_have_blanks),
        cmocka_unit_test(bad_options_name_their_cause),
        cmocka_unit_test(file_patterns),
        cmocka_unit_test(paths_come_in_order_with_what_they_share),
        cmocka_unit_test(groups_are_sorted_from_any_disorder),
        cmocka_unit_test(varints_end_where_they_do_one_by_one),
        cmocka_unit_test(any_bytes_become_stable_printable_text),
        cmocka_unit_test(base64_is_the_standard_one_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
