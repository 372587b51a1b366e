#include "profile/series.h"

#include <stdio.h>

#include "base/unicode.h"
#include "jfr/type_names.h"

static const EventRule *rule_in(const SeriesRule *series, Text event) {
    for (size_t i = 0; i < COUNT_OF(series->events) && series->events[i].event; i++) {
        if (text_is(event, series->events[i].event)) {
            return &series->events[i];
        }
    }
    return NULL;
}

const EventRule *series_rule_for(Text event, SeriesKey *key) {
    FOR_EACH_KIND(kind) {
        for (unsigned rank = 0; rank < MOST_SERIES_OF_A_KIND && kind_table[kind].series[rank].source; rank++) {
            const EventRule *rule = rule_in(&kind_table[kind].series[rank], event);
            if (rule && key) {
                *key = (SeriesKey){kind, rank};
            }
            if (rule) {
                return rule;
            }
        }
    }
    return NULL;
}

SeriesKey series_key_of(const char *source) {
    SeriesKey key = {KIND_NONE, 0};
    if (series_rule_for(text_of(source), &key)) {
        return key;
    }
    FOR_EACH_KIND(kind) {
        for (unsigned rank = 0; rank < MOST_SERIES_OF_A_KIND && kind_table[kind].series[rank].source; rank++) {
            if (strcmp(kind_table[kind].series[rank].source, source) == 0) {
                return (SeriesKey){kind, rank};
            }
        }
    }
    return key;
}

bool series_is_from(const Series *series, const char *source) {
    const SeriesRule *rule = series->rule;
    if (rule == &series->narrowed) {
        return true; /* only the type that --source names is narrowed to */
    }
    for (size_t i = 0; i < COUNT_OF(rule->events) && rule->events[i].event; i++) {
        if (type_name_matches(text_of(rule->events[i].event), source)) {
            return true;
        }
    }
    return type_name_matches(text_of(rule->source), source);
}

void series_narrow(Series *series, Text type) {
    Buffer name = {0};
    unicode_append_printable(&name, type);
    snprintf(series->type_name, sizeof series->type_name, "%.*s", (int)name.size, buffer_text(&name).data);
    buffer_free(&name);
    series->narrowed =
        (SeriesRule){series->type_name, .title = series->key.kind == KIND_OTHER ? series->type_name : NULL};
    series->rule = &series->narrowed;
}

const char *series_unit(const Series *series) {
    return !series_goes_by_total(series)          ? "samples"
           : series->kind->unit == QUANTITY_SIZE  ? "bytes"
           : series->kind->unit == QUANTITY_COUNT ? series->kind->unit_name
                                                  : "nanoseconds";
}

uint64_t series_common_weight(const Series *series) {
    uint64_t each = series->sum.total / series->sum.count;
    for (uint32_t number = 1; each && number <= interner_count(&series->buckets); number++) {
        Weight weight = series_weight(series, number);
        each = weight.total == weight.count * each ? each : 0;
    }
    return each;
}

uint64_t series_count_marks(const Series *series, uint64_t counts[MARK_COUNT]) {
    uint64_t marked = 0;
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        counts[basis_facts[basis].mark] += series->bases[basis];
        marked += series->bases[basis];
    }
    return marked;
}
