/* A series' weights in words, for all the formats that people read. */
#include <inttypes.h>

#include "base/unicode.h"
#include "report/report.h"

QuantityText report_amount(const Series *series, Weight weight) {
    if (!series_goes_by_total(series)) {
        return quantity_exact(QUANTITY_COUNT, weight.count);
    }
    return weight.total && series->kind->unit != QUANTITY_COUNT
               ? quantity_rounded(series->kind->unit, weight.total)
               : quantity_exact(QUANTITY_COUNT, weight.total);
}

static void write_limits(const Series *series, Buffer *out) {
    if (series->limits.threshold) {
        buffer_printf(out, "  The JDK left out those that took under %s.\n",
                      quantity_rounded(QUANTITY_DURATION, series->limits.threshold).text);
    }
    if (series->limits.has_rate_limit) {
        buffer_printf(out, "  The JDK limited their rate, so the true total can be much higher.\n");
    }
}

void report_headline(const Profile *profile, const Series *series, Buffer *out) {
    const char *noun = series->kind->noun;
    buffer_printf(out, "%s: %" PRIu64 " %.*s, ", series_title(series), series->sum.count,
                  (int)strlen(noun) - (series->sum.count == 1), noun);
    if (series->counted) {
        buffer_printf(out, series->counted_period > 1 ? "one in %" PRIu64 " of " : "of ",
                      series->counted_period);
        unicode_append_printable(out, profile_string(profile, series->counted));
        buffer_printf(out, ", ");
    } else if (series_goes_by_total(series) && series->kind->unit == QUANTITY_COUNT) {
        buffer_printf(out, "%" PRIu64 " %s, ", series->sum.total, series_unit(series));
    } else if (series_goes_by_total(series)) {
        buffer_printf(out, "%s, ", report_amount(series, series->sum).text);
    }
    buffer_printf(out, "from %s\n",
                  series->rule->description ? series->rule->description : series->rule->source);
    write_limits(series, out);
    if (series->kind->is_snapshot) {
        uint64_t heap_used = heaps_latest(&profile->heaps, series->key).heap_used;
        buffer_printf(out, "  This is what was allocated since the start of the recording, and is still %s.",
                      series->key.kind == KIND_LIVE ? "alive" : "held");
        buffer_printf(out, heap_used ? " The whole heap held %s.\n" : "\n",
                      quantity_rounded(QUANTITY_SIZE, heap_used).text);
    }
}
