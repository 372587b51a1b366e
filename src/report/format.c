#include "report/format.h"

#include <strings.h>

/* A suffix picks the first format that has it. */
static const struct {
    const char *suffix, *other_suffix;
    bool is_for_people;
} formats[] = {
    [FORMAT_JFR] = {.suffix = ".jfr"},
    [FORMAT_COLLAPSED] = {.suffix = ".collapsed", .other_suffix = ".folded"},
    [FORMAT_HTML] = {.suffix = ".html", .other_suffix = ".htm", .is_for_people = true},
    [FORMAT_FLAT] = {.suffix = ".txt", .is_for_people = true},
    [FORMAT_TRACES] = {.suffix = ".txt", .is_for_people = true},
    [FORMAT_PPROF] = {.suffix = ".pb", .other_suffix = ".pprof"},
    [FORMAT_OTLP] = {.suffix = ".otlp"},
    [FORMAT_TREE] = {.suffix = ".html", .is_for_people = true},
};
_Static_assert(COUNT_OF(formats) == FORMAT_COUNT, "each format has a row");

/* These promise a format that we do not write, so they are refused even where there is a fallback. */
static const char *const refused_suffixes[] = {".svg", ".json", ".csv"};

static bool has_suffix(Text path, const char *suffix) {
    size_t size = strlen(suffix);
    return path.size >= size && strncasecmp(path.data + path.size - size, suffix, size) == 0;
}

bool format_is_packed(const char *path) {
    return has_suffix(text_of(path), ".gz");
}

static Format format_by_name(const char *path, Format fallback) {
    Text name = {path, strlen(path) - (format_is_packed(path) ? 3 : 0)};
    for (Format format = FORMAT_JFR; format < FORMAT_COUNT; format++) {
        const char *other = formats[format].other_suffix;
        if (has_suffix(name, formats[format].suffix) || (other && has_suffix(name, other))) {
            return format;
        }
    }
    for (size_t i = 0; i < COUNT_OF(refused_suffixes); i++) {
        if (has_suffix(name, refused_suffixes[i])) {
            return FORMAT_BY_SUFFIX;
        }
    }
    return fallback;
}

bool format_of(const Options *options, const char *path, Format fallback, Format *format, Error *error) {
    *format = options->format ? (Format)options->format : format_by_name(path, fallback);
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
    return formats[format].suffix;
}

bool format_is_for_people(Format format) {
    return formats[format].is_for_people;
}
