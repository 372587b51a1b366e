/* How far a series' innermost Java frames can be trusted. */
#include <inttypes.h>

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

static void write_share(const char *before, const char *name, uint64_t part, uint64_t whole, Buffer *out) {
    /* By hand, because in the agent the host's locale may have a decimal comma. */
    uint64_t millionths = (uint64_t)(1e6 * (double)part / (double)whole + 0.5);
    buffer_printf(out, "%s\"%s\": %" PRIu64 ".%06" PRIu64, before, name, millionths / 1000000,
                  millionths % 1000000);
}

void marks_write_json(const Series *series, Buffer *out) {
    uint64_t counts[MARK_COUNT] = {0}, marked = series_count_marks(series, counts);
    if (!marked) {
        return;
    }
    for (Mark mark = 0; mark < MARK_COUNT; mark++) {
        write_share(mark ? ", " : ",\n \"marks\": {", mark_names[mark], counts[mark], marked, out);
    }
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        write_share(basis ? ", " : "},\n \"bases\": {", basis_facts[basis].name, series->bases[basis], marked,
                    out);
    }
    write_share("},\n ", "unaudited", series->unaudited, marked, out);
}
