/* How far a series' innermost Java frames can be trusted. */
#include "report/report.h"

void marks_write(const Series *series, Buffer *out) {
    uint64_t counts[MARK_COUNT] = {0}, marked = series_count_marks(series, counts);
    if (!marked) {
        return;
    }
    buffer_printf(out, "\n     Share  How sure the innermost Java method is\n");
    for (Mark mark = 0; mark < MARK_COUNT; mark++) {
        buffer_printf(out, "%10s  %s\n", quantity_share(counts[mark], marked).text, mark_names[mark]);
        for (Basis basis = 0; mark >= MARK_INFERRED && basis < BASIS_COUNT; basis++) {
            const BasisFacts *facts = &basis_facts[basis];
            if (facts->mark == mark && series->bases[basis]) {
                buffer_printf(out, "%20s in code %s.\n", quantity_share(series->bases[basis], marked).text,
                              facts->cause);
            }
            if (facts->mark == mark && series->bases[basis] && facts->advice) {
                buffer_printf(out, "%21s%s\n", "", facts->advice);
            }
        }
    }
    if (series->unaudited) {
        buffer_printf(out, "%10s  of all are in compiled code that was not audited\n",
                      quantity_share(series->unaudited, marked).text);
    }
}

static void write_share(JsonWriter *json, const char *key, uint64_t part, uint64_t whole) {
    json_fixed(json, key, (uint64_t)(1e6 * (double)part / (double)whole + 0.5), 6);
}

void marks_write_json(const Series *series, JsonWriter *json) {
    uint64_t counts[MARK_COUNT] = {0}, marked = series_count_marks(series, counts);
    if (!marked) {
        return;
    }
    json_newline(json, 1);
    json_begin_object(json, "marks");
    for (Mark mark = 0; mark < MARK_COUNT; mark++) {
        write_share(json, mark_names[mark], counts[mark], marked);
    }
    json_end_object(json);
    json_newline(json, 1);
    json_begin_object(json, "bases");
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        write_share(json, basis_facts[basis].name, series->bases[basis], marked);
    }
    json_end_object(json);
    json_newline(json, 1);
    write_share(json, "unaudited", series->unaudited, marked);
}
