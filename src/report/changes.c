/* A difference, for a terminal or as JSON. Only the command writes these, so the locale is always "C". */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/unicode.h"
#include "report/report.h"

static QuantityText format_rate(const Difference *difference, double rate) {
    const View *view = difference->views[AFTER];
    const char *per = difference->by_amount || difference->by_request ? "" : "/s";
    QuantityText text;
    if (difference->by_share) {
        snprintf(text.text, sizeof text.text, "%.1f%%", 100 * rate);
    } else if (view->series->kind->unit == QUANTITY_COUNT && rate > 0 && rate < 100 && !difference->by_amount) {
        snprintf(text.text, sizeof text.text, "%.2f%s", rate, per);
    } else {
        Weight weight = {.total = (uint64_t)fmin(rate, 0x1p62)};
        snprintf(text.text, sizeof text.text, "%.20s%s", report_amount(view->series, weight).text,
                 rate >= 1 ? per : "");
    }
    return text;
}

static void write_rate_change(const Difference *difference, RateChange rates, bool colour, Buffer *out) {
    double growth = rate_change_growth(rates);
    char change[32] = "new";
    if (__builtin_isfinite(growth)) {
        snprintf(change, sizeof change, "%+.0f%%", fmin(100 * growth, 99999));
    }
    const char *escape = !colour ? "" : !rates.significant ? "\033[2m" : growth > 0 ? "\033[31m" : "\033[32m";
    buffer_printf(out, "%s%11s %11s %7s%c%s  ", escape, format_rate(difference, rates.rates[BEFORE]).text,
                  format_rate(difference, rates.rates[AFTER]).text, change, rates.significant ? '*' : ' ',
                  colour ? "\033[0m" : "");
}

static size_t rows_to_show(const Difference *difference, uint64_t rows) {
    size_t count = BUFFER_COUNT(&difference->changes, MethodChange);
    return rows && rows < count ? rows : count;
}

static void write_latency_change(const RequestChange *change, size_t percent, Buffer *out) {
    uint64_t before = request_group_percentile(&change->groups[BEFORE], percent);
    uint64_t after = request_group_percentile(&change->groups[AFTER], percent);
    buffer_printf(out, "%13s %9s %+6.0f%%  ", quantity_rounded(QUANTITY_DURATION, before).text,
                  quantity_rounded(QUANTITY_DURATION, after).text,
                  fmin(100 * ((double)after / fmax((double)before, 1) - 1), 99999));
}

static void write_requests(const Difference *difference, uint64_t rows, Buffer *out) {
    for (size_t i = 0; i < BUFFER_COUNT(&difference->requests, RequestChange) && (!rows || i < rows); i++) {
        const RequestChange *change = BUFFER_ITEMS(&difference->requests, RequestChange) + i;
        if (!i) {
            buffer_printf(out, "\n%12s %9s  %13s %9s %7s  %13s %9s %7s  Request\n", "Count before", "after",
                          "Median before", "after", "change", "p99 before", "after", "change");
        }
        buffer_printf(out, "%12zu %9zu  ", change->groups[BEFORE].count, change->groups[AFTER].count);
        write_latency_change(change, 50, out);
        write_latency_change(change, 99, out);
        unicode_append_printable(
            out, profile_string(difference->views[AFTER]->profile, change->groups[AFTER].requests->name));
        buffer_printf(out, "\n");
    }
    if (difference->by_request) {
        buffer_printf(out, "\nCosts are per request, of %" PRIu64 " before and %" PRIu64 " after.\n",
                      difference->spans[BEFORE], difference->spans[AFTER]);
    }
}

void changes_write(const Difference *difference, TableStyle style, Buffer *out) {
    for (int side = BEFORE; side <= AFTER; side++) {
        buffer_printf(out, side == BEFORE ? "Before  " : "After   ");
        report_headline(difference->views[side]->profile, difference->views[side]->series, out);
    }
    write_requests(difference, style.rows, out);
    buffer_printf(out, "\n%11s %11s %7s   %11s %11s %7s   Method\n", "Self before", "after", "change",
                  "Total before", "after", "change");
    if (!difference->by_share) {
        buffer_printf(out, "%34s", "");
        write_rate_change(difference, difference->whole, style.colour, out);
        buffer_printf(out, "(all)\n");
    }
    for (size_t i = 0; i < rows_to_show(difference, style.rows); i++) {
        const MethodChange *change = BUFFER_ITEMS(&difference->changes, MethodChange) + i;
        write_rate_change(difference, change->self, style.colour, out);
        write_rate_change(difference, change->total, style.colour, out);
        unicode_append_printable(out, change->name);
        buffer_printf(out, "\n");
    }
    if (difference->significant) {
        buffer_printf(out, "\n* Beyond sampling noise: %zu method%s.\n", difference->significant,
                      difference->significant == 1 ? "" : "s");
    } else {
        buffer_printf(out, "\nNo change exceeds sampling noise.\n");
    }
}

static void write_rate_change_json(JsonWriter *json, const char *key, RateChange change) {
    json_begin_object(json, key);
    json_double(json, "before", change.rates[BEFORE], 6);
    json_double(json, "after", change.rates[AFTER], 6);
    json_bool(json, "significant", change.significant);
    json_end_object(json);
}

static void write_pair_json(JsonWriter *json, const char *key, uint64_t before, uint64_t after) {
    json_begin_object(json, key);
    json_uint(json, "before", before);
    json_uint(json, "after", after);
    json_end_object(json);
}

static void write_requests_json(const Difference *difference, JsonWriter *json) {
    write_pair_json(json, "spans", difference->spans[BEFORE], difference->spans[AFTER]);
    write_pair_json(json, "duration_ns", profile_duration(difference->views[BEFORE]->profile),
                    profile_duration(difference->views[AFTER]->profile));
    json_begin_array(json, "requests");
    for (size_t i = 0; i < BUFFER_COUNT(&difference->requests, RequestChange); i++) {
        const RequestGroup *groups = BUFFER_ITEMS(&difference->requests, RequestChange)[i].groups;
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "name",
                  profile_string(difference->views[AFTER]->profile, groups[AFTER].requests->name));
        write_pair_json(json, "count", groups[BEFORE].count, groups[AFTER].count);
        write_pair_json(json, "median_ns", request_group_percentile(&groups[BEFORE], 50),
                        request_group_percentile(&groups[AFTER], 50));
        write_pair_json(json, "p99_ns", request_group_percentile(&groups[BEFORE], 99),
                        request_group_percentile(&groups[AFTER], 99));
        json_end_object(json);
    }
    json_end_array(json);
}

void changes_write_json_object(const Difference *difference, uint64_t rows, const char *key, JsonWriter *json) {
    const Series *series = difference->views[AFTER]->series;
    char unit[64];
    snprintf(unit, sizeof unit, "%s%s", difference->by_share ? "share" : series_unit(series),
             difference->by_share || difference->by_amount ? ""
             : difference->by_request                      ? "/request"
                                                           : "/s");
    json_begin_object(json, key);
    json_string(json, "kind", series->kind->name);
    json_string(json, "unit", unit);
    json_uint(json, "significant", difference->significant);
    write_rate_change_json(json, "all", difference->whole);
    write_requests_json(difference, json);
    json_begin_array(json, "methods");
    for (size_t i = 0; i < rows_to_show(difference, rows); i++) {
        const MethodChange *change = BUFFER_ITEMS(&difference->changes, MethodChange) + i;
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "name", change->name);
        write_rate_change_json(json, "self", change->self);
        write_rate_change_json(json, "total", change->total);
        json_end_object(json);
    }
    json_newline(json, 0);
    json_end_array(json);
    json_end_object(json);
}

void changes_write_json(const Difference *difference, uint64_t rows, Buffer *out) {
    changes_write_json_object(difference, rows, NULL, &(JsonWriter){.out = out});
    buffer_printf(out, "\n");
}
