/* The hot methods, for a terminal or as JSON. */
#include "base/unicode.h"
#include "report/report.h"

static void write_weight(const View *view, Weight weight, uint64_t whole, Buffer *out) {
    buffer_printf(out, "%6s %9s  ", quantity_share(view_measure(view, weight), whole).text,
                  report_amount(view->series, weight).text);
}

static size_t rows_to_show(const Buffer *methods, uint64_t rows) {
    size_t count = BUFFER_COUNT(methods, HotMethod);
    return rows && rows < count ? rows : count;
}

/* The Basis with the most doubtful weight, if all such weight is at least a tenth of the method's own; else 0.
 */
static Basis main_doubt(const View *view, const HotMethod *method, uint64_t *sum) {
    Basis main_basis = 0;
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        *sum += method->doubts[basis];
        main_basis = method->doubts[basis] > method->doubts[main_basis] ? basis : main_basis;
    }
    return *sum >= view_measure(view, method->self) / 10 ? main_basis : 0;
}

typedef struct {
    uint8_t numbers[BASIS_COUNT], count;
} Footnotes;

static void write_doubt(const View *view, const HotMethod *method, Footnotes *notes, Buffer *out) {
    uint64_t sum = 0, whole = view_measure(view, view->series->sum);
    Basis doubt = main_doubt(view, method, &sum);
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
    Buffer methods = {0};
    Footnotes notes = {0};
    const Options *options = view->profile->options;
    const Series *series = view->series;
    bool hides_idle = view->blames_methods && series->kind->has_thread_states && series->idle[IDLE_NOT] &&
                      !OPTION_GIVEN(options, hide_idle);
    uint64_t whole = view_measure(view, view_find_hot_methods(view, hides_idle, &methods));
    report_headline(view->profile, view->series, out);
    buffer_printf(out, "\n%s%16s  %16s  %s%s\n", bold, "Self", "Total",
                  options->by == BY_PACKAGE ? "Package"
                  : options->by_line        ? "Line"
                                            : "Method",
                  plain);
    for (size_t i = 0; i < rows_to_show(&methods, style.rows); i++) {
        const HotMethod *method = BUFFER_ITEMS(&methods, HotMethod) + i;
        write_weight(view, method->self, whole, out);
        buffer_printf(out, "%s", dim);
        write_weight(view, method->total, whole, out);
        buffer_printf(out, "%s", plain);
        unicode_append_printable(out, interner_get(&view->labels, method->label));
        if (method->callee) {
            buffer_printf(out, "%s, in ", dim);
            unicode_append_printable(out, profile_string(view->profile, method->callee));
            buffer_printf(out, "%s", plain);
        }
        if (method->thread) {
            buffer_printf(out, "  ");
            unicode_append_printable(out, interner_get(&view->labels, method->thread));
        }
        write_doubt(view, method, &notes, out);
        buffer_printf(out, "\n");
    }
    write_footnotes(&notes, out);
    notes_write(view, hides_idle, out);
    out->failed |= methods.failed;
    buffer_free(&methods);
}

static void write_method_json(const View *view, const HotMethod *method, JsonWriter *json) {
    json_begin_object(json, NULL);
    json_text(json, "name", interner_get(&view->labels, method->label));
    if (method->thread) {
        Text bracketed = interner_get(&view->labels, method->thread);
        json_text(json, "thread", (Text){bracketed.data + 1, bracketed.size - 2});
    }
    if (view->blames_methods) {
        json_text(json, "callee", profile_string(view->profile, method->callee));
    }
    json_uint(json, "self_samples", method->self.count);
    json_uint(json, "total_samples", method->total.count);
    json_uint(json, "self", view_measure(view, method->self));
    json_uint(json, "total", view_measure(view, method->total));
    json_begin_object(json, "doubts");
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        if (method->doubts[basis]) {
            json_uint(json, basis_facts[basis].name, method->doubts[basis]);
        }
    }
    json_end_object(json);
    json_end_object(json);
}

void table_write_json(const View *view, uint64_t rows, Buffer *out) {
    const Series *series = view->series;
    JsonWriter json = {.out = out};
    Buffer methods = {0};
    view_find_hot_methods(view, false, &methods);
    json_begin_object(&json, NULL);
    json_string(&json, "kind", series->kind->name);
    json_string(&json, "source", series->rule->source);
    json_string(&json, "unit", series_unit(series));
    json_uint(&json, "samples", series->sum.count);
    json_uint(&json, "total", view_measure(view, series->sum));
    json_string_array(&json, "warnings", &view->profile->warnings);
    own_code_write_json(view->profile, &json);
    marks_write_json(series, &json);
    notes_write_json(view->profile, series, &json);
    json_begin_array(&json, "methods");
    for (size_t i = 0; i < rows_to_show(&methods, rows); i++) {
        json_newline(&json, 2);
        write_method_json(view, BUFFER_ITEMS(&methods, HotMethod) + i, &json);
    }
    json_newline(&json, 0);
    json_end_array(&json);
    json_end_object(&json);
    buffer_printf(out, "\n");
    out->failed |= methods.failed;
    buffer_free(&methods);
}
