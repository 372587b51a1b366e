#include "profile/settings.h"

#include <stdio.h>

#include "base/min_max.h"

#define AT_START_UP "-XX:StartFlightRecording"
enum { START_UP_MILLISECONDS = 5000 };

typedef struct {
    Settings settings;
    bool any, is_ours, has_event, counts_time, is_datadog;
    uint64_t interval, wall_interval;
} SettingsParser;

static uint64_t parse_interval(QuantityKind kind, const char *text) {
    uint64_t interval = 0;
    return quantity_parse(kind, text, &interval, &(Error){""}) ? interval : 0;
}

static void set_interval(Settings *settings, SeriesKey series, uint64_t interval) {
    settings->intervals[series.kind][series.rank] = interval;
}

static void set_period(SettingsParser *parser, const Row *setting, uint64_t period) {
    const Types *types = &setting->chunk->types;
    const Type *type = types_find(types, row_named(setting, "id"));
    SeriesKey series;
    if (period && type && series_rule_for(type_name(types, type), &series)) {
        set_interval(&parser->settings, series, period);
    }
}

/* NULL unless the setting is of waits or calls, or of a kind that is counted. The weights of other samples make
 * up for a limit.
 */
static JdkLimits *limits_for(SettingsParser *parser, const Row *setting) {
    const Types *types = &setting->chunk->types;
    const Type *type = types_find(types, row_named(setting, "id"));
    SeriesKey series;
    const EventRule *rule = type ? series_rule_for(type_name(types, type), &series) : NULL;
    return rule && type->events &&
                   (rule_is_of_intervals(rule) || kind_table[series.kind].unit == QUANTITY_COUNT)
               ? &parser->settings.limits[series.kind][series.rank]
               : NULL;
}

static void apply(SettingsParser *parser, const Row *setting, Text name, const char *value) {
    JdkLimits *limits;
    if (chunk_is_legacy(setting->chunk)) {
        int64_t milliseconds = (int64_t)row_named(setting, "period");
        set_period(parser, setting, milliseconds > 0 ? (uint64_t)milliseconds * MILLISECOND : 0);
    } else if (text_is(name, "period")) {
        set_period(parser, setting, parse_interval(QUANTITY_INTERVAL, value));
    } else if (text_is(name, "threshold") && (limits = limits_for(parser, setting))) {
        limits->threshold = MAX(limits->threshold, parse_interval(QUANTITY_INTERVAL, value));
    } else if (text_is(name, "throttle") && (limits = limits_for(parser, setting))) {
        limits->has_rate_limit |= strchr(value, '/') != NULL;
    } else if (text_is(name, "profiler")) {
        parser->is_ours = strcmp(value, "jplumb") == 0;
    } else if (text_is(name, "event")) {
        parser->has_event = true;
        parser->settings.all_are_wall = strcmp(value, "wall") == 0;
        parser->counts_time = strcmp(value, "cpu") == 0 || strcmp(value, "ctimer") == 0 ||
                              strcmp(value, "itimer") == 0 || strstr(value, "-clock");
        bool is_counted = !parser->counts_time && !parser->settings.all_are_wall;
        snprintf(parser->settings.counted, sizeof parser->settings.counted, "%s", is_counted ? value : "");
    } else if (text_is(name, "ttsp")) {
        parser->settings.is_for_ttsp = strcmp(value, "true") == 0;
    } else if (text_is(name, "nativemem")) {
        parser->settings.samples_native_memory = parse_interval(QUANTITY_SIZE, value) > 1;
    } else if (text_is(name, "interval")) {
        parser->interval = parse_interval(QUANTITY_INTERVAL, value);
    } else if (text_is(name, "wall")) {
        parser->wall_interval = parse_interval(QUANTITY_INTERVAL, value);
        parser->settings.stated_are_wall = *value && *value != '-';
    }
}

static void apply_datadog(SettingsParser *parser, const Row *configuration) {
    set_interval(&parser->settings, series_key_of("datadog.ExecutionSample"),
                 (uint64_t)row_amount(configuration, row_find(configuration, "cpuInterval")) * MILLISECOND);
    set_interval(&parser->settings, series_key_of("datadog.MethodSample"),
                 (uint64_t)row_amount(configuration, row_find(configuration, "wallInterval")) * MILLISECOND);
}

/* async-profiler writes 0 for its defaults. */
static void apply_defaults(SettingsParser *parser) {
    Settings *settings = &parser->settings;
    if (parser->has_event && !parser->is_datadog) {
        uint64_t wall =
            parser->wall_interval || settings->stated_are_wall ? parser->wall_interval : parser->interval;
        uint64_t cpu = parser->interval ? parser->interval : 10 * MILLISECOND;
        set_interval(settings, series_key_of("jdk.ExecutionSample"), parser->counts_time ? cpu : 0);
        set_interval(settings, series_key_of("profiler.WallClockSample"), wall ? wall : 50 * MILLISECOND);
    }
    settings->every = parser->interval;
    *settings->counted = (char)(parser->is_datadog ? 0 : *settings->counted);
    settings->writer = parser->is_ours      ? "jplumb"
                       : parser->is_datadog ? "Datadog"
                       : parser->has_event  ? "async-profiler"
                                            : "JDK";
}

void settings_read(Settings *settings, const Chunk *chunk) {
    const Type *active = types_named(&chunk->types, "jdk.ActiveSetting");
    const Type *datadog = types_named(&chunk->types, "datadog.DatadogProfilerConfig");
    const Type *jvm = types_named(&chunk->types, "jdk.JVMInformation");
    uint64_t process = settings->process;
    bool began_with_jvm = false;
    SettingsParser parser = {.is_datadog = types_named(&chunk->types, "datadog.ExecutionSample") != NULL};
    Buffer name = {0}, value = {0};
    EventRecord event;
    Row row;
    for (Cursor records = CHUNK_RECORDS_OF(active, datadog, jvm); chunk_next_event(chunk, &records, &event);) {
        if (event.type == jvm && row_read(&row, chunk, jvm, &event.body)) {
            process = hash_word(row_named(&row, "jvmStartTime"), row_named(&row, "pid") << 44);
            buffer_clear(&value);
            row_text(&row, row_find(&row, "jvmArguments"), &value);
            began_with_jvm = memmem(buffer_text(&value).data, value.size, AT_START_UP, strlen(AT_START_UP)) &&
                             chunk->header.start_time / MILLISECOND <
                                 row_named(&row, "jvmStartTime") + START_UP_MILLISECONDS;
        }
        if ((event.type != active && event.type != datadog) ||
            !row_read(&row, chunk, event.type, &event.body)) {
            continue;
        }
        parser.any = true;
        if (event.type == datadog) {
            apply_datadog(&parser, &row);
            continue;
        }
        buffer_clear(&name);
        buffer_clear(&value);
        row_text(&row, row_find(&row, "name"), &name);
        row_text(&row, row_find(&row, "value"), &value);
        buffer_append_byte(&value, '\0');
        apply(&parser, &row, buffer_text(&name), value.failed ? "" : buffer_text(&value).data);
    }
    buffer_free(&name);
    buffer_free(&value);
    if (parser.any) {
        apply_defaults(&parser);
        *settings = parser.settings;
    }
    settings->process = process;
    settings->began_with_jvm = began_with_jvm;
}
