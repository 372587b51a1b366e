/* Merging profiles gives what reading their inputs in turn does, and any event type can be read as a table. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/min_max.h"
#include "profile/load.h"
#include "profile/merge.h"
#include "report/report.h"

static const char *const released[] = {"alloc", "chunks", "counted", "cpu",   "jfrsync", "killed",
                                       "live",  "lock",   "spans",   "trace", "wall"};

static const EventQuery queries[] = {
    {"jdk.GCPhasePause", 1000, .with_fields = true},
    {"jdk.GarbageCollection", 1000, .with_fields = true},
    {"jdk.CPULoad", 1000, .with_fields = true},
    {"jdk.JVMInformation", 1000, .with_fields = true},
    {"jdk.JavaMonitorEnter", 50, .with_threads = true, .with_stacks = true, .with_fields = true},
};

static Options options;

static void begin(Profile *profile) {
    Detail detail = html_detail();
    detail.requests = REQUESTS_EXPLAINED;
    detail.queries = queries;
    detail.query_count = COUNT_OF(queries);
    assert_true(profile_init(profile, &options, detail, &(Error){""}));
}

static Buffer unpack(const char *name) {
    char command[4096], block[4096];
    Buffer bytes = {0};
    snprintf(command, sizeof command, "gzip -dc '%.*s/../released/%s.jfr.gz'",
             (int)(strrchr(__FILE__, '/') - &__FILE__[0]), __FILE__, name);
    FILE *pipe = popen(command, "r");
    assert_non_null(pipe);
    for (size_t size; (size = fread(block, 1, sizeof block, pipe));) {
        buffer_append(&bytes, block, size);
    }
    assert_int_equal(pclose(pipe), 0);
    return bytes;
}

static ssize_t read_text(void *source, void *bytes, size_t size, Error *error) {
    (void)error;
    Text *text = source;
    size = MIN(size, text->size);
    memcpy(bytes, text->data, size);
    *text = text_after(*text, size);
    return (ssize_t)size;
}

static void load(Profile *profile, Text bytes) {
    Stream stream = {"file", read_text, &bytes, .offset = 0};
    assert_true(profile_read(profile, &stream, &(Error){""}));
    stream_free(&stream);
}

static bool keep(void *target, Text bytes, Error *error) {
    (void)error;
    buffer_append_text(target, bytes);
    return true;
}

static void dump_table(const Profile *profile, const EventTable *table, Buffer *out) {
    buffer_append(out, &table->dropped, sizeof table->dropped);
    buffer_append_text(out, buffer_text(&table->rows));
    for (size_t i = 0; i < event_table_count_columns(table); i++) {
        const EventColumn *column = event_table_column(table, i);
        buffer_append_text(out, profile_string(profile, column->field.name));
        buffer_append_text(out, buffer_text(&column->values));
    }
}

/* Finishes and frees the profile. The page has every bucket, stack, request and finding. */
static Buffer outputs_of(Profile *profile) {
    Buffer all = {0};
    Sink sink = {keep, &all, .text = {0}};
    profile_finish(profile);
    summary_write_json(profile, &sink.text);
    FOR_EACH_SERIES(series, profile) {
        buffer_append(&sink.text, &series->events, sizeof series->events);
        marks_write(series, &sink.text);
        if (series->sum.count) {
            report_headline(profile, series, &sink.text);
            html_write(profile, series, &sink);
        }
    }
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        dump_table(profile, profile_event_table(profile, text_of(queries[i].type)), &sink.text);
    }
    assert_true(sink_finish(&sink, &(Error){""}) && !profile->failed);
    profile_free(profile);
    return all;
}

static void assert_same(Profile *in_turn, Profile *merged) {
    Buffer expected = outputs_of(in_turn), actual = outputs_of(merged);
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
    buffer_free(&expected);
    buffer_free(&actual);
}

/* Splits the inputs at random, so that merged profiles are merged again. */
static void load_by_merging(Profile *profile, const Text *inputs, size_t count) {
    if (count == 1) {
        load(profile, *inputs);
        return;
    }
    size_t cuts[] = {0, 1 + random_below(count - 1), count};
    for (size_t i = 0; i < 2; i++) {
        Profile part;
        begin(&part);
        load_by_merging(&part, inputs + cuts[i], cuts[i + 1] - cuts[i]);
        assert_true(profile_merge(profile, &part));
        profile_free(&part);
    }
}

static void assert_merging_equals_reading(const Text *inputs, size_t count) {
    Profile in_turn, merged;
    begin(&in_turn);
    begin(&merged);
    for (size_t i = 0; i < count; i++) {
        load(&in_turn, inputs[i]);
    }
    load_by_merging(&merged, inputs, count);
    assert_same(&in_turn, &merged);
}

TEST(recordings_merge_in_any_order) {
    Buffer files[COUNT_OF(released)];
    Text inputs[COUNT_OF(released) + 1];
    for (size_t i = 0; i < COUNT_OF(released); i++) {
        files[i] = unpack(released[i]);
        inputs[i] = buffer_text(&files[i]);
    }
    inputs[COUNT_OF(released)] = text_of("main;work 12\nmain;rest 3\n");
    assert_merging_equals_reading(inputs, COUNT_OF(inputs));
    for (int round = 0; round < 30; round++) {
        Text some[4];
        for (size_t i = 0; i < COUNT_OF(some); i++) {
            some[i] = inputs[random_below(COUNT_OF(inputs))];
        }
        snprintf(options.exclude, sizeof options.exclude, "%s", round % 3 ? "" : "*.main");
        assert_merging_equals_reading(some, 2 + random_below(3));
    }
    *options.exclude = '\0';
    for (size_t i = 0; i < COUNT_OF(released); i++) {
        buffer_free(&files[i]);
    }
    assert_int_equal(memory_used(), 0);
}

TEST(the_chunks_of_a_recording_merge) {
    Buffer file = unpack("chunks");
    Text chunks[64];
    size_t count = 0;
    ChunkHeader header;
    for (size_t at = 0; at < file.size && wire_load_header(file.data + at, &header); at += header.size) {
        chunks[count++] = (Text){(const char *)file.data + at, header.size};
    }
    assert_true(count > 2);
    assert_merging_equals_reading(chunks, count);
    buffer_free(&file);
}

/* What a loader might add to a profile, as numbers. */
typedef struct {
    enum { A_SAMPLE, A_LIVE_OBJECT, A_SNAPSHOT_END, A_DEADLOCK } what;
    uint64_t time, amount, frames, thread;
} Addition;

static uint32_t add_name(Profile *profile, const char *prefix, uint64_t number) {
    char name[40];
    snprintf(name, sizeof name, "%s%u", prefix, (unsigned)number);
    return profile_add_string(profile, text_of(name));
}

static uint32_t add_stack(Profile *profile, uint64_t frames) {
    Buffer sites = {0};
    for (frames += 4; frames; frames /= 4) {
        uint32_t site =
            profile_add_site(profile, (Site){add_name(profile, "A.m", frames % 4), .type = FRAME_TYPE_JIT});
        buffer_append(&sites, &site, sizeof site);
    }
    uint32_t stack = profile_add_stack(profile, &sites);
    buffer_free(&sites);
    return stack;
}

static void apply(Profile *profile, Addition addition) {
    uint32_t stack = add_stack(profile, addition.frames),
             lock = profile_site(profile, numbers_in(&profile->stacks, stack).items[0])->name;
    uint32_t thread = addition.thread % 2
                          ? profile_add_thread(profile, text_of("worker"), addition.thread, addition.thread)
                          : profile_add_virtual_thread(profile, text_of("virtual"), addition.thread);
    ProcessHeap *heap = heaps_of(&profile->heaps, 1);
    if (addition.what == A_SAMPLE) {
        Series *series = profile_add_series(
            profile, series_key_of(addition.amount % 2 ? "jdk.ExecutionSample" : "jdk.ThreadPark"));
        series->events++;
        profile_add_sample(profile, series, (Bucket){stack, thread, 0}, addition.time,
                           (Weight){1, addition.amount});
    } else if (addition.what == A_LIVE_OBJECT) {
        heap_add_object(heap, (LiveObject){addition.time, SECOND, addition.amount, stack, thread, 1});
    } else if (addition.what == A_SNAPSHOT_END) {
        heap_end_snapshot(
            heap, (HeapSnapshot){series_key_of("profiler.LiveObject"), addition.time, addition.amount, 0});
    } else {
        deadlocked_add(&profile->deadlocked,
                       (DeadlockedThread){addition.thread / 4, addition.thread, addition.thread + 1,
                                          addition.time, addition.time + 5, thread, lock, stack});
    }
}

/* Snapshots grow, and a few lack an object. Cuts fall anywhere, also within a snapshot. */
TEST(random_additions_merge_wherever_they_are_cut) {
    for (int round = 0; round < 60; round++) {
        Profile in_turn, merged, part;
        begin(&in_turn);
        begin(&merged);
        begin(&part);
        uint64_t length = UINT64_C(1) << (20 + random_below(25)), snapshot = 1, objects = 0;
        for (int left = 1500; left >= 0; left--) {
            uint64_t choice = random_below(100);
            Addition addition = {choice < 1 ? A_DEADLOCK : A_SAMPLE, 1000 * SECOND + random_below(length),
                                 1 + random_below(1000), random_below(40), 1 + random_below(12)};
            if (choice >= 60) {
                bool is_end = objects == 5 * snapshot;
                addition.what = is_end ? A_SNAPSHOT_END : A_LIVE_OBJECT;
                addition.time = (1000 + snapshot) * SECOND;
                addition.frames %= 2;
                addition.amount = is_end ? objects + (random_below(8) == 0) : 1000;
                objects = is_end ? 0 : objects + 1;
                snapshot += is_end;
            }
            apply(&in_turn, addition);
            apply(&part, addition);
            if (!left || random_below(10 + 10 * (uint64_t)round) == 0) {
                assert_true(profile_merge(&merged, &part));
                profile_free(&part);
                begin(&part);
            }
        }
        profile_free(&part);
        assert_same(&in_turn, &merged);
    }
}

TEST(a_wait_that_goes_on_in_the_next_profile_counts_once) {
    SeriesKey waits = series_key_of("jdk.ThreadPark");
    for (uint64_t start = 500; start <= 900; start += 400) {
        Profile profiles[2];
        for (Profile *profile = profiles; profile < profiles + 2; profile++) {
            begin(profile);
            profile_add_sample(profile, profile_add_series(profile, waits),
                               (Bucket){add_stack(profile, 1), 0, 0}, SECOND, (Weight){1, 100});
            profile->summary.chunks = 1;
        }
        table_put(&profiles[0].open_waits, 7, 500);
        buffer_append(&profiles[1].inherited_waits, &(InheritedWait){7, start, SECOND, 1, waits, .stack = 1},
                      sizeof(InheritedWait));
        assert_true(profile_merge(&profiles[0], &profiles[1]));
        Weight weight = series_weight(profile_series(profiles, waits), 1);
        assert_int_equal(weight.count, start == 500 ? 1 : 2);
        assert_int_equal(weight.total, 200);
        assert_int_equal(profile_series(profiles, waits)->sum.count, weight.count);
        profile_free(&profiles[0]);
        profile_free(&profiles[1]);
    }
}

static const EventTable *table_from(Profile *profile, const char *name, const char *type) {
    Buffer file = unpack(name);
    load(profile, buffer_text(&file));
    buffer_free(&file);
    return profile_event_table(profile, text_of(type));
}

static const EventColumn *column_of(const Profile *profile, const EventTable *table, const char *name,
                                    ColumnType type, ColumnUnit unit) {
    const EventColumn *column = profile_event_column(profile, table, name);
    assert_non_null(column);
    assert_int_equal(column->field.type, type);
    assert_int_equal(column->field.unit, unit);
    return column;
}

static Text text_in(const Profile *profile, const EventTable *table, const char *field) {
    const EventColumn *column = column_of(profile, table, field, COLUMN_TEXT, COLUMN_UNIT_NONE);
    return profile_string(profile, event_column_value(column, 0).string);
}

/* The expected values are those that `jfr print --json` gives. */
TEST(a_table_has_fields_with_types_and_units) {
    Profile profile;
    begin(&profile);
    const EventTable *collections = table_from(&profile, "jfrsync", "jdk.GarbageCollection");
    const EventTable *pauses = profile_event_table(&profile, text_of("jdk.GCPhasePause"));
    const EventTable *jvm = profile_event_table(&profile, text_of("jdk.JVMInformation"));
    assert_int_equal(event_table_count(collections), 4);
    assert_true(text_is(text_in(&profile, collections, "cause"), "G1 Evacuation Pause"));
    const EventColumn *sum =
        column_of(&profile, collections, "sumOfPauses", COLUMN_INTEGER, COLUMN_UNIT_NANOSECONDS);
    assert_in_range(event_column_value(sum, 0).integer, 20534845 - 1, 20534845 + 1);
    TimeRange pause = event_table_row(pauses, 0).time;
    assert_in_range(pause.end - pause.start, 20534845 - 1, 20534845 + 1);
    const EventColumn *start = column_of(&profile, jvm, "jvmStartTime", COLUMN_INTEGER, COLUMN_UNIT_TIMESTAMP);
    assert_in_range(event_column_value(start, 0).integer, pause.start - 60 * SECOND, pause.start);
    assert_null(profile_event_column(&profile, collections, "startTime"));
    assert_null(profile_event_table(&profile, text_of("jdk.ExecutionSample")));
    profile_free(&profile);
}

TEST(a_column_is_a_series_over_time) {
    Profile profile;
    Buffer points = {0};
    begin(&profile);
    table_from(&profile, "chunks", "jdk.CPULoad");
    const EventTable *loads = table_from(&profile, "cpu", "jdk.CPULoad"); /* an earlier recording */
    event_table_points(loads, column_of(&profile, loads, "jvmUser", COLUMN_REAL, COLUMN_UNIT_FRACTION),
                       &points);
    assert_int_equal(BUFFER_COUNT(&points, EventPoint), 4);
    for (const EventPoint *point = BUFFER_ITEMS(&points, EventPoint) + 1;
         point < BUFFER_ITEMS(&points, EventPoint) + 4; point++) {
        assert_true(point->time > point[-1].time && point[-1].value > 0 && point[-1].value <= 1);
    }
    buffer_free(&points);
    profile_free(&profile);
}

TEST(a_table_keeps_to_its_rows_and_to_the_window) {
    Profile profile;
    begin(&profile);
    table_from(&profile, "lock", "jdk.JavaMonitorEnter");
    const EventTable *waits = table_from(&profile, "lock", "jdk.JavaMonitorEnter");
    assert_int_equal(event_table_count(waits), 50);
    assert_int_equal(waits->dropped, 30);
    EventRow first = event_table_row(waits, 0);
    assert_true(first.thread && first.stack && first.time.end > first.time.start);
    assert_true(text_is(text_in(&profile, waits, "monitorClass"), "Contention$Vault"));
    profile_finish(&profile);
    assert_true(text_starts_with(interner_get(&profile.warnings, 1), "only the first 50 of the 80 "));
    profile_free(&profile);

    begin(&profile);
    profile.window.range.end = first.time.start;
    assert_int_equal(event_table_count(table_from(&profile, "lock", "jdk.JavaMonitorEnter")), 1);
    profile_free(&profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recordings_merge_in_any_order),
        cmocka_unit_test(the_chunks_of_a_recording_merge),
        cmocka_unit_test(random_additions_merge_wherever_they_are_cut),
        cmocka_unit_test(a_wait_that_goes_on_in_the_next_profile_counts_once),
        cmocka_unit_test(a_table_has_fields_with_types_and_units),
        cmocka_unit_test(a_column_is_a_series_over_time),
        cmocka_unit_test(a_table_keeps_to_its_rows_and_to_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
