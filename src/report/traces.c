/* The heaviest whole stacks, innermost frame first. */
#include <inttypes.h>

#include "base/unicode.h"
#include "report/report.h"

void traces_write(const View *view, uint64_t rows, Sink *out) {
    uint64_t whole = view_measure(view, view->series->sum);
    Buffer order = {0};
    view_order_by_weight(view, &order);
    report_headline(view->profile, view->series, &out->text);
    for (size_t i = 0; i < BUFFER_COUNT(&order, uint32_t) && (!rows || i < rows); i++) {
        uint32_t number = BUFFER_ITEMS(&order, uint32_t)[i];
        Weight weight = view_weight(view, number);
        Numbers path = numbers_in(&view->paths, number);
        buffer_printf(&out->text, "\n--- %s (%s), %" PRIu64 " %s\n", report_amount(view->series, weight).text,
                      quantity_share(view_measure(view, weight), whole).text, weight.count,
                      view->series->kind->noun);
        for (size_t depth = 0; depth < path.count; depth++) {
            buffer_printf(&out->text, "  [%2zu] ", depth);
            unicode_append_printable(&out->text,
                                     interner_get(&view->labels, path.items[path.count - 1 - depth]));
            buffer_append_byte(&out->text, '\n');
            sink_spill(out);
        }
    }
    out->text.failed |= order.failed;
    buffer_free(&order);
}
