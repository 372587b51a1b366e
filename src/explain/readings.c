/* Reads the tables of periodic and rare events. */
#include "explain/rule.h"

Events events_of(const Explainer *explainer, const char *type) {
    const EventTable *table = profile_event_table(explainer->profile, text_of(type));
    return (Events){explainer->profile, table, table ? event_table_count(table) : 0};
}

static const EventColumn *column_of(Events events, const char *field) {
    return events.table ? profile_event_column(events.profile, events.table, field) : NULL;
}

double events_number(Events events, size_t row, const char *field) {
    const EventColumn *column = column_of(events, field);
    if (!column || column->field.type == COLUMN_TEXT) {
        return 0;
    }
    EventValue value = event_column_value(column, row);
    return column->field.type == COLUMN_REAL ? value.real : (double)value.integer;
}

uint32_t events_string(Events events, size_t row, const char *field) {
    const EventColumn *column = column_of(events, field);
    return column && column->field.type == COLUMN_TEXT ? event_column_value(column, row).string : 0;
}

Text events_text(Events events, size_t row, const char *field) {
    return profile_string(events.profile, events_string(events, row, field));
}

uint64_t count_events(const Explainer *explainer, const char *type) {
    const Summary *summary = &explainer->profile->summary;
    for (uint32_t i = 0; i < BUFFER_COUNT(&summary->event_counts, uint64_t); i++) {
        if (text_is(interner_get(&summary->event_names, i + 1), type)) {
            return BUFFER_ITEMS(&summary->event_counts, uint64_t)[i];
        }
    }
    return 0;
}

const char several_jvms[] = "It has the readings of several JVMs. Give the files of one.";

bool has_several_jvms(const Explainer *explainer) {
    const Buffer *pauses = &explainer->profile->pauses.all;
    const JvmPause *first = BUFFER_ITEMS(pauses, JvmPause);
    return pauses->size && first->process != first[BUFFER_COUNT(pauses, JvmPause) - 1].process;
}

void events_points(Events events, const char *field, Buffer *points) {
    const EventColumn *column = column_of(events, field);
    if (column) {
        event_table_points(events.table, column, points);
    }
}

static Trend find_trend(const EventPoint *points, size_t count) {
    EventPoint least[QUARTERS] = {{0}};
    bool is_seen[QUARTERS] = {false};
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < count; i++) {
        start = MIN(start, points[i].time);
        end = MAX(end, points[i].time);
    }
    for (size_t i = 0; i < count; i++) {
        size_t quarter = quarter_of(points[i].time, (TimeRange){start, end});
        least[quarter] =
            is_seen[quarter] && least[quarter].value <= points[i].value ? least[quarter] : points[i];
        is_seen[quarter] = true;
    }
    if (!is_seen[QUARTERS - 1]) {
        return (Trend){0};
    }
    Trend trend = {whole_number(least->value), whole_number(least[QUARTERS - 1].value),
                   least[QUARTERS - 1].time - least->time, .is_steady = true};
    for (size_t i = 1; i < QUARTERS; i++) {
        trend.is_steady &= is_seen[i] && whole_number(least[i].value) > whole_number(least[i - 1].value);
    }
    return trend;
}

Trend trend_of(Explainer *explainer, Buffer *points) {
    Trend trend = find_trend(BUFFER_ITEMS(points, EventPoint), BUFFER_COUNT(points, EventPoint));
    explainer->result->failed |= points->failed;
    buffer_free(points);
    return trend;
}
