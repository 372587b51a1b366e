/* One line for each stack, as in `main;work;sleep 12`, in the order of their names. */
#include "base/min_max.h"
#include "base/parallel.h"
#include "base/path_order.h"
#include "base/unicode.h"
#include "report/report.h"

/* Escapes each label once, and ends it with a semicolon. */
static void escape_labels(const View *view, TextList *escaped) {
    for (uint32_t label = 1; label <= interner_count(&view->labels); label++) {
        Text rest = interner_get(&view->labels, label);
        for (const char *separator; (separator = memchr(rest.data, ';', rest.size));) {
            unicode_append_printable(&escaped->bytes, (Text){rest.data, (size_t)(separator - rest.data)});
            buffer_printf(&escaped->bytes, "\\x3b");
            rest = text_after(rest, (size_t)(separator + 1 - rest.data));
        }
        unicode_append_printable(&escaped->bytes, rest);
        buffer_append_byte(&escaped->bytes, ';');
        text_list_end(escaped);
    }
}

typedef struct {
    const View *view;
    Buffer order; /* SortedPath */
    size_t done;
    TextList labels;
    TextList line; /* the labels of the last one. Most of them are the same in the next */
    Buffer text;
} Lines;

static void append_count(Buffer *out, uint64_t count) {
    char digits[24], *end = digits + sizeof digits, *start = end;
    *--start = '\n';
    do {
        *--start = (char)('0' + count % 10);
    } while (count /= 10);
    *--start = ' ';
    buffer_append(out, start, (size_t)(end - start));
}

static void append_line(Lines *lines, SortedPath sorted) {
    const View *view = lines->view;
    const Options *options = view->profile->options;
    TextList *line = &lines->line;
    Numbers path = numbers_in(&view->paths, sorted.number);
    size_t depth = options->reverse ? 0 : sorted.shared;
    line->ends.size = depth * sizeof(size_t);
    line->bytes.size = depth ? BUFFER_ITEMS(&line->ends, size_t)[depth - 1] : 0;
    for (; depth < path.count; depth++) {
        buffer_append_text(
            &line->bytes,
            text_list_at(&lines->labels, path.items[options->reverse ? path.count - 1 - depth : depth] - 1));
        text_list_end(line);
    }
    lines->text.failed |= text_list_has_failed(line);
    buffer_append(&lines->text, line->bytes.data, line->bytes.size - (line->bytes.size > 0));
    /* Where totals are counts, people would mistake the number of samples for the true count. */
    bool writes_totals = options->total || view->series->kind->unit == QUANTITY_COUNT;
    Weight weight = view_weight(view, sorted.number);
    append_count(&lines->text, writes_totals ? weight.total : weight.count);
}

static void append_block(void *state, size_t item) {
    enum { BLOCK = MEGABYTE, PATHS_AHEAD = 4 };
    (void)item;
    Lines *lines = state;
    const SortedPath *order = BUFFER_ITEMS(&lines->order, SortedPath);
    size_t count = BUFFER_COUNT(&lines->order, SortedPath);
    for (; lines->done < count && lines->text.size < BLOCK && !lines->text.failed; lines->done++) {
        text_prefetch(
            interner_get(&lines->view->paths, order[MIN(lines->done + PATHS_AHEAD, count - 1)].number));
        append_line(lines, order[lines->done]);
    }
}

/* The text is many times the size of the recording, so one block is made while the one before is written. */
void collapsed_write(const View *view, Sink *out) {
    Lines lines = {.view = view};
    Buffer ready = {0};
    view_order_by_name(view, &lines.order);
    escape_labels(view, &lines.labels);
    lines.text.failed = lines.order.failed || text_list_has_failed(&lines.labels);
    do {
        Work work = {append_block, &lines, .count = 1};
        parallel_start(&work);
        sink_write(out, buffer_text(&ready));
        parallel_finish(&work);
        Buffer written = ready;
        ready = lines.text;
        lines.text = written;
        lines.text.size = 0;
    } while (ready.size && !ready.failed && !*out->error.text);
    out->text.failed |= ready.failed;
    buffer_free(&ready);
    buffer_free(&lines.text);
    buffer_free(&lines.order);
    text_list_free(&lines.labels);
    text_list_free(&lines.line);
}
