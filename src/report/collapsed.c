/* One line for each stack, as in `main;work;sleep 12`, in the order of their names. */
#include <inttypes.h>

#include "base/path_order.h"
#include "base/unicode.h"
#include "report/report.h"

/* Escapes each label once. `ends` gets a 0, and then a size_t for the end of each label. */
static void escape_labels(const View *view, Buffer *escaped, Buffer *ends) {
    buffer_append(ends, &escaped->size, sizeof(size_t));
    for (uint32_t label = 1; label <= interner_count(&view->labels); label++) {
        Text rest = interner_get(&view->labels, label);
        for (const char *separator; (separator = memchr(rest.data, ';', rest.size));) {
            unicode_append_printable(escaped, (Text){rest.data, (size_t)(separator - rest.data)});
            buffer_printf(escaped, "\\x3b");
            rest = text_after(rest, (size_t)(separator + 1 - rest.data));
        }
        unicode_append_printable(escaped, rest);
        buffer_append(ends, &escaped->size, sizeof(size_t));
    }
}

/* The current line. Most of it is the same in the next. */
typedef struct {
    Buffer text;
    Buffer starts; /* size_t: where each label begins, and then the end */
} CollapsedLine;

static void cut_back(CollapsedLine *line, size_t labels) {
    line->starts.size = (labels + 1) * sizeof(size_t);
    line->text.size = BUFFER_ITEMS(&line->starts, size_t)[labels];
}

static void add_label(CollapsedLine *line, const Buffer *escaped, const size_t *end) {
    buffer_append(&line->text, escaped->data + end[-1], end[0] - end[-1]);
    buffer_append_byte(&line->text, ';');
    buffer_append(&line->starts, &line->text.size, sizeof(size_t));
}

void collapsed_write(const View *view, Sink *out) {
    const Options *options = view->profile->options;
    Buffer order = {0}, escaped = {0}, ends = {0};
    CollapsedLine line = {0};
    /* Where totals are counts, people would mistake the number of samples for the true count. */
    bool writes_totals = options->total || view->series->kind->unit == QUANTITY_COUNT;
    view_order_by_name(view, &order);
    escape_labels(view, &escaped, &ends);
    bool failed = !buffer_extend(&line.starts, sizeof(size_t)) || order.failed || escaped.failed || ends.failed;
    for (size_t i = 0; !failed && i < BUFFER_COUNT(&order, SortedPath); i++) {
        SortedPath sorted = BUFFER_ITEMS(&order, SortedPath)[i];
        Numbers path = numbers_in(&view->paths, sorted.number);
        size_t depth = options->reverse ? 0 : sorted.shared;
        for (cut_back(&line, depth); depth < path.count; depth++) {
            uint32_t label = path.items[options->reverse ? path.count - 1 - depth : depth];
            add_label(&line, &escaped, BUFFER_ITEMS(&ends, size_t) + label);
        }
        failed = line.text.failed || line.starts.failed;
        Weight weight = view_weight(view, sorted.number);
        buffer_append(&out->text, line.text.data, line.text.size - (line.text.size > 0));
        buffer_printf(&out->text, " %" PRIu64 "\n", writes_totals ? weight.total : weight.count);
        sink_spill(out);
    }
    out->text.failed |= failed;
    Buffer *buffers[] = {&order, &escaped, &ends, &line.text, &line.starts};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffer_free(buffers[i]);
    }
}
