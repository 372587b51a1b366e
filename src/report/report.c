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

static bool write_view(const Profile *profile, SeriesId series, Format format, Sink *out, Error *error) {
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

bool report_write(const Profile *profile, SeriesId series, Format format, Sink *out, Error *error) {
    if (profile->options->total && profile->series[series].lacks_total) {
        return fail(error, series == SERIES_COUNTED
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

QuantityText report_amount(const Profile *profile, SeriesId series, Weight weight) {
    if (!series_goes_by_total(profile, series)) {
        return quantity_exact(QUANTITY_COUNT, weight.count);
    }
    return weight.total ? quantity_rounded(series_kind(series)->unit == QUANTITY_SIZE ? QUANTITY_SIZE
                                                                                      : QUANTITY_DURATION,
                                           weight.total)
                        : (QuantityText){"0"};
}

void report_headline(const Profile *profile, SeriesId series, Buffer *out) {
    Weight sum = profile->series[series].sum;
    const char *title = series == SERIES_COLLAPSED ? "Stacks" : series_kind(series)->title;
    buffer_printf(out, "%s: %" PRIu64 " %s, ", title, sum.count, series_kind(series)->noun);
    if (series == SERIES_COUNTED) {
        buffer_printf(out, profile->summary.every > 1 ? "one in %" PRIu64 " of " : "of ",
                      profile->summary.every);
        unicode_append_printable(out, profile_string(profile, profile->summary.counted));
        buffer_printf(out, ", ");
    } else if (series_goes_by_total(profile, series)) {
        buffer_printf(out, "%s, ", report_amount(profile, series, sum).text);
    }
    buffer_printf(out, "from %s\n",
                  series == SERIES_COLLAPSED ? "collapsed text" : series_facts[series].source);
    if (series_facts[series].kind == KIND_LIVE) {
        uint64_t heap_used = heaps_latest(profile, series).heap_used;
        buffer_printf(out,
                      "  That is what was allocated since the start of the recording, and is still alive.");
        buffer_printf(out, heap_used ? " The whole heap held %s.\n" : "\n",
                      quantity_rounded(QUANTITY_SIZE, heap_used).text);
    }
}
