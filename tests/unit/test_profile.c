/* A profile is the same with any number of threads, and any event type can be read as a table. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "audit/annotation.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/parallel.h"
#include "profile/load.h"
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
            report_write(profile, series, FORMAT_COLLAPSED, &sink, &(Error){""});
        }
    }
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        dump_table(profile, profile_event_table(profile, text_of(queries[i].type)), &sink.text);
    }
    assert_true(sink_finish(&sink, &(Error){""}) && !profile->failed);
    profile_free(profile);
    return all;
}

static Buffer read_with_threads(size_t threads, const Text *inputs, size_t count) {
    Profile profile;
    Annotation annotation = {.only_hot = true, .range.end = UINT64_MAX};
    parallel_set_threads(threads);
    begin(&profile);
    profile.auditor = &(Auditor){annotation_audit_chunk, &annotation};
    Loading *loading = loading_begin(&profile);
    for (size_t i = 0; i < count; i++) {
        Text rest = inputs[i];
        Stream stream = {"file", read_text, &rest, .offset = 0};
        loading_read(loading, &stream, &(Error){""});
        stream_free(&stream);
    }
    assert_true(loading_end(loading, true, &(Error){""}));
    Buffer outputs = outputs_of(&profile);
    annotation_write_page(&annotation, &(JsonWriter){.out = &outputs});
    annotation_free(&annotation);
    return outputs;
}

static void assert_same_with_any_threads(const Text *inputs, size_t count) {
    Buffer expected = read_with_threads(1, inputs, count), actual = read_with_threads(5, inputs, count);
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
    buffer_free(&expected);
    buffer_free(&actual);
}

/* The order of warnings counts too, so some inputs are cut short. */
TEST(any_number_of_threads_read_the_same) {
    Buffer files[COUNT_OF(released)];
    Text inputs[COUNT_OF(released) + 1];
    for (size_t i = 0; i < COUNT_OF(released); i++) {
        files[i] = unpack(released[i]);
        inputs[i] = buffer_text(&files[i]);
    }
    inputs[COUNT_OF(released)] = text_of("main;work 12\nmain;rest 3\n");
    assert_same_with_any_threads(inputs, COUNT_OF(inputs));
    for (int round = 0; round < 20; round++) {
        Text some[4];
        for (size_t i = 0; i < COUNT_OF(some); i++) {
            some[i] = inputs[random_below(COUNT_OF(inputs))];
            some[i].size -= random_below(3) ? 0 : random_below(some[i].size);
        }
        snprintf(options.exclude, sizeof options.exclude, "%s", round % 3 ? "" : "*.main");
        assert_same_with_any_threads(some, 2 + random_below(3));
    }
    *options.exclude = '\0';
    for (size_t i = 0; i < COUNT_OF(released); i++) {
        buffer_free(&files[i]);
    }
    assert_int_equal(memory_used(), 0);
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
        cmocka_unit_test(any_number_of_threads_read_the_same),
        cmocka_unit_test(a_table_has_fields_with_types_and_units),
        cmocka_unit_test(a_column_is_a_series_over_time),
        cmocka_unit_test(a_table_keeps_to_its_rows_and_to_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
