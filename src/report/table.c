/* The hot methods, for a terminal or as JSON. */
#include <inttypes.h>

#include "base/unicode.h"
#include "report/report.h"

static void write_weight(const View *view, Weight weight, Buffer *out) {
    uint64_t whole = view_measure(view, view->series->sum);
    buffer_printf(out, "%6s %9s  ", quantity_share(view_measure(view, weight), whole).text,
                  report_amount(view->series, weight).text);
}

static size_t rows_to_show(const Buffer *hotspots, uint64_t rows) {
    size_t count = BUFFER_COUNT(hotspots, Hotspot);
    return rows && rows < count ? rows : count;
}

/* The heaviest doubt, if the doubts are at least a tenth of the method's own weight; else 0. */
static Basis chief_doubt(const View *view, const Hotspot *hotspot, uint64_t *sum) {
    Basis chief = 0;
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        *sum += hotspot->doubts[basis];
        chief = hotspot->doubts[basis] > hotspot->doubts[chief] ? basis : chief;
    }
    return *sum >= view_measure(view, hotspot->self) / 10 ? chief : 0;
}

typedef struct {
    uint8_t numbers[BASIS_COUNT], count;
} Footnotes;

static void write_doubt(const View *view, const Hotspot *hotspot, Footnotes *notes, Buffer *out) {
    uint64_t sum = 0, whole = view_measure(view, view->series->sum);
    Basis doubt = chief_doubt(view, hotspot, &sum);
    if (doubt) {
        notes->numbers[doubt] = notes->numbers[doubt] ? notes->numbers[doubt] : ++notes->count;
        buffer_printf(out, "  (%s is %s [%u])", quantity_share(sum, whole).text,
                      mark_names[basis_facts[doubt].mark], notes->numbers[doubt]);
    }
}

static void write_footnotes(const Footnotes *notes, Buffer *out) {
    for (uint8_t number = 1; number <= notes->count; number++) {
        const uint8_t *basis = memchr(notes->numbers, number, BASIS_COUNT);
        const BasisFacts *facts = &basis_facts[basis - notes->numbers];
        buffer_printf(out, "\n[%u] These samples are in code %s.\n    " BASIS_CAVEAT "\n    %s\n", number,
                      facts->cause, facts->advice);
    }
}

void table_write(const View *view, TableStyle style, Buffer *out) {
    const char *bold = style.colour ? "\033[1m" : "", *dim = style.colour ? "\033[2m" : "";
    const char *plain = style.colour ? "\033[0m" : "";
    Buffer hotspots = {0};
    Footnotes notes = {0};
    view_find_hotspots(view, &hotspots);
    report_headline(view->profile, view->series, out);
    buffer_printf(out, "\n%s%16s  %16s  %s%s\n", bold, "Self", "Total",
                  view->profile->options->by_line ? "Line" : "Method", plain);
    for (size_t i = 0; i < rows_to_show(&hotspots, style.rows); i++) {
        const Hotspot *hotspot = BUFFER_ITEMS(&hotspots, Hotspot) + i;
        write_weight(view, hotspot->self, out);
        buffer_printf(out, "%s", dim);
        write_weight(view, hotspot->total, out);
        buffer_printf(out, "%s", plain);
        unicode_append_printable(out, interner_get(&view->labels, hotspot->label));
        if (hotspot->thread) {
            buffer_printf(out, "  ");
            unicode_append_printable(out, interner_get(&view->labels, hotspot->thread));
        }
        write_doubt(view, hotspot, &notes, out);
        buffer_printf(out, "\n");
    }
    write_footnotes(&notes, out);
    findings_write(view->profile, view->series, false, out);
    out->failed |= hotspots.failed;
    buffer_free(&hotspots);
}

static void write_hotspot_json(const View *view, const Hotspot *hotspot, Buffer *out) {
    buffer_printf(out, "{\"name\": ");
    unicode_append_json(out, interner_get(&view->labels, hotspot->label));
    if (hotspot->thread) {
        Text bracketed = interner_get(&view->labels, hotspot->thread);
        buffer_printf(out, ", \"thread\": ");
        unicode_append_json(out, (Text){bracketed.data + 1, bracketed.size - 2});
    }
    buffer_printf(out,
                  ", \"self_samples\": %" PRIu64 ", \"total_samples\": %" PRIu64 ", \"self\": %" PRIu64
                  ", \"total\": %" PRIu64 ", \"doubts\": {",
                  hotspot->self.count, hotspot->total.count, view_measure(view, hotspot->self),
                  view_measure(view, hotspot->total));
    const char *separator = "";
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        if (hotspot->doubts[basis]) {
            buffer_printf(out, "%s\"%s\": %" PRIu64, separator, basis_facts[basis].name,
                          hotspot->doubts[basis]);
            separator = ", ";
        }
    }
    buffer_printf(out, "}}");
}

void table_write_json(const View *view, uint64_t rows, Buffer *out) {
    Weight sum = view->series->sum;
    Buffer hotspots = {0};
    view_find_hotspots(view, &hotspots);
    buffer_printf(out,
                  "{\"kind\": \"%s\", \"source\": \"%s\", \"unit\": \"%s\", \"samples\": %" PRIu64
                  ", \"total\": %" PRIu64 ", \"warnings\": ",
                  view->series->kind->name, view->series->rule->source, series_unit(view->series), sum.count,
                  view_measure(view, sum));
    unicode_append_json_list(out, &view->profile->warnings);
    marks_write_json(view->series, out);
    findings_write(view->profile, view->series, true, out);
    buffer_printf(out, ", \"methods\": [");
    for (size_t i = 0; i < rows_to_show(&hotspots, rows); i++) {
        buffer_printf(out, "%s\n  ", i ? "," : "");
        write_hotspot_json(view, BUFFER_ITEMS(&hotspots, Hotspot) + i, out);
    }
    buffer_printf(out, "\n]}\n");
    out->failed |= hotspots.failed;
    buffer_free(&hotspots);
}
