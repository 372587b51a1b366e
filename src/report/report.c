#include "report/report.h"

#include <inttypes.h>

#include "base/unicode.h"
#include "profile/heaps.h"

Detail report_detail(Format format, const Options *options) {
    bool html = format == FORMAT_HTML;
    return (Detail){
        .threads = html || options->by_thread,
        .lines = html || options->by_line || format == FORMAT_PPROF || format == FORMAT_OTLP,
        .times = html,
        .slashes = format == FORMAT_COLLAPSED && !options->dotted,
        .all_kinds = html,
        .idle = html,
        .requests = html                    ? REQUESTS_EXPLAINED_IF_ANY
                    : format == FORMAT_FLAT ? REQUESTS_TIMED
                                            : REQUESTS_IGNORED,
    };
}

/* How many rows to write, or 0 for all. */
static uint64_t rows_of(const Options *options, uint64_t own) {
    return own ? own : OPTION_GIVEN(options, rows) ? options->rows : 0;
}

static bool write_view(const Profile *profile, const Series *series, Format format, Sink *out, Error *error) {
    const Options *options = profile->options;
    View view;
    bool built = view_build(&view, profile, series, error);
    if (built && format == FORMAT_COLLAPSED) {
        collapsed_write(&view, out);
    } else if (built && format == FORMAT_TREE) {
        tree_write(&view, out);
    } else if (built && format == FORMAT_TRACES) {
        traces_write(&view, rows_of(options, options->trace_rows), out);
    }
    if (built && (format == FORMAT_FLAT || (format == FORMAT_TRACES && OPTION_GIVEN(options, flat_rows)))) {
        buffer_append_text(&out->text, text_of(format == FORMAT_TRACES ? "\n" : ""));
        table_write(&view, (TableStyle){.rows = rows_of(options, options->flat_rows)}, &out->text);
    }
    view_free(&view);
    return built;
}

bool report_write(const Profile *profile, const Series *series, Format format, Sink *out, Error *error) {
    if (profile->options->total && series->lacks_total) {
        return fail(error, series->counted
                               ? "--total is for times and bytes, and these samples count events"
                               : "--total needs the time between samples, which the input does not give");
    }
    switch (format) {
    case FORMAT_HTML: html_write(profile, series, out); return true;
    case FORMAT_PPROF: pprof_write(profile, series, out); return true;
    case FORMAT_OTLP: otlp_write(profile, series, out); return true;
    default: return write_view(profile, series, format, out, error);
    }
}

QuantityText report_amount(const Series *series, Weight weight) {
    if (!series_goes_by_total(series)) {
        return quantity_exact(QUANTITY_COUNT, weight.count);
    }
    return weight.total && series->kind->unit != QUANTITY_COUNT
               ? quantity_rounded(series->kind->unit, weight.total)
               : quantity_exact(QUANTITY_COUNT, weight.total);
}

void report_headline(const Profile *profile, const Series *series, Buffer *out) {
    buffer_printf(out, "%s: %" PRIu64 " %s, ", series_title(series), series->sum.count, series->kind->noun);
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
    if (series->kind->is_snapshot) {
        uint64_t heap_used = heaps_latest(profile, series).heap_used;
        buffer_printf(out,
                      "  That is what was allocated since the start of the recording, and is still alive.");
        buffer_printf(out, heap_used ? " The whole heap held %s.\n" : "\n",
                      quantity_rounded(QUANTITY_SIZE, heap_used).text);
    }
}
