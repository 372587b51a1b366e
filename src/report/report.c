#include "report/report.h"

Detail report_detail(Format format, const Options *options) {
    if (format == FORMAT_HTML) {
        return html_detail();
    }
    return (Detail){
        .threads = options->by_thread,
        .lines = options->by_line || format == FORMAT_PPROF || format == FORMAT_OTLP,
        .slashes = format == FORMAT_COLLAPSED && !options->dotted,
        .spans = format == FORMAT_PPROF || format == FORMAT_OTLP,
        .requests = format == FORMAT_FLAT ? REQUESTS_TIMED : REQUESTS_IGNORED,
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
