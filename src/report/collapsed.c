/* One line for each stack, as in `main;work;sleep 12`, in the order of their names. */
#include <inttypes.h>

#include "base/unicode.h"
#include "report/report.h"

/* Spells each label once. `ends` gets a size_t for each, after a first 0. */
static void spell_labels(const View *view, Buffer *spellings, Buffer *ends) {
    buffer_append(ends, &spellings->size, sizeof(size_t));
    for (uint32_t label = 1; label <= interner_count(&view->labels); label++) {
        Text rest = interner_get(&view->labels, label);
        for (const char *separator; (separator = memchr(rest.data, ';', rest.size));) {
            unicode_append_printable(spellings, (Text){rest.data, (size_t)(separator - rest.data)});
            buffer_printf(spellings, "\\x3b");
            rest = text_after(rest, (size_t)(separator + 1 - rest.data));
        }
        unicode_append_printable(spellings, rest);
        buffer_append(ends, &spellings->size, sizeof(size_t));
    }
}

void collapsed_write(const View *view, Sink *out) {
    const Options *options = view->profile->options;
    Buffer order = {0}, spellings = {0}, ends = {0};
    view_order_by_name(view, &order);
    spell_labels(view, &spellings, &ends);
    bool failed = order.failed || spellings.failed || ends.failed;
    for (size_t i = 0; !failed && i < BUFFER_COUNT(&order, uint32_t); i++) {
        uint32_t number = BUFFER_ITEMS(&order, uint32_t)[i];
        Numbers path = numbers_in(&view->paths, number);
        for (size_t depth = 0; depth < path.count; depth++) {
            const size_t *end =
                BUFFER_ITEMS(&ends, size_t) + path.items[options->reverse ? path.count - 1 - depth : depth];
            buffer_append(&out->text, spellings.data + end[-1], end[0] - end[-1]);
            buffer_append_byte(&out->text, depth + 1 < path.count ? ';' : ' ');
            sink_spill(out);
        }
        Weight weight = view_weight(view, number);
        buffer_printf(&out->text, "%" PRIu64 "\n", options->total ? weight.total : weight.count);
    }
    out->text.failed |= failed;
    buffer_free(&order);
    buffer_free(&spellings);
    buffer_free(&ends);
}
