#include "report/format.h"

#include <strings.h>

static bool has_suffix(Text path, const char *suffix) {
    size_t size = strlen(suffix);
    return path.size >= size && strncasecmp(path.data + path.size - size, suffix, size) == 0;
}

bool format_is_packed(const char *path) {
    return has_suffix(text_of(path), ".gz");
}

bool format_of(const Options *options, const char *path, Format fallback, Format *format, Error *error) {
    static const struct {
        const char *suffix;
        Format format;
    } suffixes[] = {
        {".jfr", FORMAT_JFR},          {".collapsed", FORMAT_COLLAPSED},
        {".folded", FORMAT_COLLAPSED}, {".html", FORMAT_HTML},
        {".htm", FORMAT_HTML},         {".pb", FORMAT_PPROF},
        {".pprof", FORMAT_PPROF},      {".otlp", FORMAT_OTLP},
        {".txt", FORMAT_FLAT},         {".svg", FORMAT_BY_SUFFIX},
        {".json", FORMAT_BY_SUFFIX},   {".csv", FORMAT_BY_SUFFIX},
    };
    Text name = {path, strlen(path) - (format_is_packed(path) ? 3 : 0)};
    *format = fallback;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        *format = has_suffix(name, suffixes[i].suffix) ? suffixes[i].format : *format;
    }
    *format = options->format ? (Format)options->format : *format;
    return *format != FORMAT_BY_SUFFIX || fail(error,
                                               "the name %s picks no format; end it in .html, .collapsed, "
                                               ".pb.gz, .otlp, .txt or .jfr, or use -o",
                                               path);
}

bool format_of_recording(const Options *options, Format *format, Error *error) {
    if (!format_of(options, options->file, FORMAT_JFR, format, error)) {
        return false;
    }
    return !options->loop || (*format == FORMAT_JFR && !format_is_packed(options->file)) ||
           fail(error, "'loop' writes plain JFR files; `jplumb convert` makes other formats from them, or from "
                       "their folder");
}

const char *format_suffix(Format format) {
    static const char *const suffixes[] = {
        [FORMAT_JFR] = ".jfr",   [FORMAT_COLLAPSED] = ".collapsed", [FORMAT_HTML] = ".html",
        [FORMAT_FLAT] = ".txt",  [FORMAT_TRACES] = ".txt",          [FORMAT_PPROF] = ".pb",
        [FORMAT_OTLP] = ".otlp", [FORMAT_TREE] = ".html",
    };
    return suffixes[format];
}
