#include "profile/folded.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/unicode.h"
#include "profile/java_names.h"

enum { LONGEST_LINE = 16 * MEGABYTE };

typedef struct {
    Profile *profile;
    Series *series;
    Interner seen; /* frames as they are written */
    Buffer sites_seen, sites, name, clean;
    Buffer counts;             /* double, by the profile's stack */
    uint64_t doubled, grouped; /* lines with a second number: of any kind, and like the 1 of "1 200" */
} FoldedParser;

static bool is_blank(char character) {
    return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

static Text trimmed(Text text) {
    while (text.size && is_blank(text.data[text.size - 1])) {
        text.size--;
    }
    while (text.size && is_blank(*text.data)) {
        text = text_after(text, 1);
    }
    return text;
}

static bool has(Text text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* Cuts off a suffix such as `_[j]`, which gives the frame's type. Without one, the type is guessed from the
 * name. */
static uint32_t take_type(Text *frame) {
    static const struct {
        const char *mark;
        FrameType type;
    } marks[] = {{"_[j]", FRAME_TYPE_JIT},
                 {"_[i]", FRAME_TYPE_INLINED},
                 {"_[k]", FRAME_TYPE_KERNEL},
                 {"_[1]", FRAME_TYPE_C1},
                 {"_[0]", FRAME_TYPE_INTERPRETED}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (frame->size > strlen(marks[i].mark) && text_ends_with(*frame, marks[i].mark)) {
            frame->size -= strlen(marks[i].mark);
            return marks[i].type;
        }
    }
    bool is_java = has(*frame, ".") && !has(*frame, " ") && !has(*frame, ".so") && !has(*frame, "(") &&
                   *frame->data != '/';
    return *frame->data == '[' ? FRAME_TYPE_LABEL
           : has(*frame, "::") ? FRAME_TYPE_CPP
           : is_java           ? FRAME_TYPE_JIT
                               : FRAME_TYPE_NATIVE;
}

static uint32_t site_of(FoldedParser *parser, Text frame) {
    uint32_t number = interner_add_text(&parser->seen, frame);
    if (number > BUFFER_COUNT(&parser->sites_seen, uint32_t)) {
        Site site = {.type = take_type(&frame)};
        buffer_clear(&parser->name);
        buffer_clear(&parser->clean);
        if (site.type <= FRAME_TYPE_INLINED || site.type == FRAME_TYPE_C1) {
            site.full_name = parser->profile->options->simple ? profile_add_string(parser->profile, frame) : 0;
            java_append_method(parser->profile, frame, &parser->name);
            frame = buffer_text(&parser->name);
        }
        unicode_append_standard(&parser->clean, frame);
        site.name = profile_add_string(parser->profile, buffer_text(&parser->clean));
        uint32_t added = profile_add_site(parser->profile, site);
        buffer_append(&parser->sites_seen, &added, sizeof added);
    }
    parser->profile->failed |=
        !number || parser->sites_seen.failed || parser->clean.failed || parser->name.failed;
    return parser->profile->failed ? 0 : BUFFER_ITEMS(&parser->sites_seen, uint32_t)[number - 1];
}

/* Cuts off the number that ends a line, and returns its text. That is empty if there is no number. */
static Text take_count(Text *line, double *count) {
    size_t start = line->size;
    while (start > 0 && !is_blank(line->data[start - 1])) {
        start--;
    }
    char digits[32] = "", *end;
    Text number = text_after(*line, start);
    memcpy(digits, number.data, number.size < sizeof digits ? number.size : 0);
    *line = trimmed((Text){line->data, start});
    *count = strtod(digits, &end);
    bool is_plain = !digits[strspn(digits, "0123456789.eE+-")] && end > digits && !*end;
    return line->size && is_plain && *count >= 0 && *count < 0x1p62 ? number : (Text){0};
}

static bool add_line(FoldedParser *parser, Text line) {
    double count, second;
    Text number = take_count(&line, &count), rest = line, before = take_count(&rest, &second);
    if (!number.size) {
        return false;
    }
    parser->doubled += before.size > 0;
    parser->grouped += before.size && before.size <= 3 && number.size == 3;
    buffer_clear(&parser->sites);
    while (line.size) {
        const char *separator = memrchr(line.data, ';', line.size);
        Text frame = separator ? text_after(line, (size_t)(separator + 1 - line.data)) : line;
        line.size -= frame.size + (separator != NULL);
        if (frame.size) {
            uint32_t site = site_of(parser, frame);
            buffer_append(&parser->sites, &site, sizeof site);
        }
    }
    size_t stack = parser->sites.size ? profile_add_stack(parser->profile, &parser->sites) : 0;
    size_t needed = (stack + 1) * sizeof(double);
    if (stack &&
        (needed <= parser->counts.size || buffer_extend(&parser->counts, needed - parser->counts.size))) {
        BUFFER_ITEMS(&parser->counts, double)[stack] += count;
    }
    parser->series->events++;
    parser->series->lacks_total = true;
    return parser->sites.size > 0;
}

/* The next line, with its line ending. Empty at the end of the stream; longer than LONGEST_LINE if the line is.
 */
static Text peek_line(Stream *stream) {
    for (size_t wanted = 1;; wanted *= 2) {
        Text ahead = stream_peek(stream, wanted);
        for (size_t i = 0; i < ahead.size; i++) {
            if (ahead.data[i] == '\n' ||
                (ahead.data[i] == '\r' && i + 1 < ahead.size && ahead.data[i + 1] != '\n')) {
                return (Text){ahead.data, i + 1};
            }
        }
        if (ahead.size < wanted || ahead.size > LONGEST_LINE) {
            return ahead;
        }
        wanted = ahead.size;
    }
}

static bool check_start(Stream *stream, Error *error) {
    Text start = stream_peek(stream, 64);
    if (start.size == 0) {
        return fail(error, "%s is empty", stream->name);
    }
    if (text_starts_with(start, "\xff\xfe") || text_starts_with(start, "\xfe\xff")) {
        return fail(error, "%s is UTF-16 text; save it as UTF-8", stream->name);
    }
    return !memchr(start.data, '\0', start.size < 64 ? start.size : 64) ||
           fail(
               error,
               "%s is neither a JFR recording nor collapsed stacks: at offset 0 there is no chunk, and no text",
               stream->name);
}

static bool read_lines(FoldedParser *parser, Stream *stream, Error *error) {
    uint64_t good = 0, bad = 0, first_bad = 0, number = 0;
    for (Text whole; !parser->profile->failed && (whole = peek_line(stream)).size;
         stream_skip(stream, whole.size)) {
        number++;
        if (whole.size > LONGEST_LINE) {
            return fail(error, "%s: line %" PRIu64 " is longer than 16 MB", stream->name, number);
        }
        Text line = trimmed(text_after(whole, text_starts_with(whole, "\xef\xbb\xbf") ? 3 : 0));
        if (!line.size || text_starts_with(line, "# ") || text_is(line, "#")) {
            continue;
        }
        if (add_line(parser, line)) {
            good++;
        } else if (good) {
            first_bad = bad++ ? first_bad : number;
        } else {
            return fail(error,
                        "%s is neither a JFR recording nor collapsed stacks: line %" PRIu64
                        " is not like `main;work 12`",
                        stream->name, number);
        }
    }
    if (bad) {
        warn(&parser->profile->warnings,
             "%s: line %" PRIu64 " is not like `main;work 12`; %" PRIu64 " such lines are left out",
             stream->name, first_bad, bad);
    }
    if (good && parser->doubled == good) {
        return fail(error,
                    "%s has two numbers at the end of each line, as difffolded.pl writes them; give "
                    "`jplumb diff` the two files that it was made from",
                    stream->name);
    }
    if (parser->grouped) {
        warn(&parser->profile->warnings,
             "%s: %" PRIu64 " lines end like `work 1 200`, and only the last number is "
             "taken for the count; write it without spaces",
             stream->name, parser->grouped);
    }
    return good || fail(error, "%s holds no stacks", stream->name);
}

/* A profile's counts are whole, so fractions are scaled up until rounding them changes little. */
static uint64_t choose_scale(const double *counts, size_t size) {
    enum { LARGEST_SCALE = 1000000000, TOLERANCE = 1000 };
    uint64_t scale = 1;
    for (; scale < LARGEST_SCALE; scale *= 10) {
        double sum = 0, error = 0;
        for (size_t i = 0; i < size; i++) {
            sum += counts[i] * (double)scale;
            error += fabs(counts[i] * (double)scale - round(counts[i] * (double)scale));
        }
        if (error * TOLERANCE <= sum) {
            break;
        }
    }
    return scale;
}

static void add_counts(FoldedParser *parser, const Stream *stream) {
    Profile *profile = parser->profile;
    const double *counts = BUFFER_ITEMS(&parser->counts, double);
    size_t size = BUFFER_COUNT(&parser->counts, double);
    profile->count_scale = profile->count_scale ? profile->count_scale : choose_scale(counts, size);
    if (profile->count_scale > 1) {
        warn(&profile->warnings, "%s: counts are multiplied by %" PRIu64 ", as some are fractions",
             stream->name, profile->count_scale);
    }
    for (uint32_t stack = 1; stack < size; stack++) {
        uint64_t count = (uint64_t)fmin(round(counts[stack] * (double)profile->count_scale), 0x1p63);
        if (count) {
            profile_add_sample(profile, parser->series, (Bucket){.stack = stack}, 0, (Weight){count, 0});
        }
    }
    profile->failed |= parser->counts.failed;
}

bool folded_read(Profile *profile, Stream *stream, Error *error) {
    FoldedParser parser = {profile, .series = profile_add_series(profile, series_key_of("collapsed"))};
    bool read = parser.series && check_start(stream, error) && read_lines(&parser, stream, error);
    if (read) {
        add_counts(&parser, stream);
    }
    buffer_free(&parser.counts);
    interner_free(&parser.seen);
    buffer_free(&parser.sites_seen);
    buffer_free(&parser.sites);
    buffer_free(&parser.name);
    buffer_free(&parser.clean);
    return profile->failed ? fail(error, "out of memory") : read;
}
