/* Any bytes, as a recording or as collapsed stacks, through the reader and the audit, and into every output. */
#include "analysis/choice.h"
#include "audit/annotation.h"
#include "audit/audit.h"
#include "base/hash.h"
#include "base/memory.h"
#include "harness.h"
#include "jfr/reader.h"
#include "profile/load.h"
#include "report/events.h"
#include "report/jfr_rewrite.h"
#include "report/report.h"

static bool discard(void *target, Text bytes, Error *error) {
    (void)target, (void)bytes, (void)error;
    return true;
}

/* The input's hash makes the choices. So each mutation tries other options, and a crash can be repeated. */
static size_t pick(uint64_t *choices, size_t count) {
    *choices = hash_word(*choices, count);
    return (*choices >> 32) % count;
}

/* The names are those in the seeds of scripts/fuzz.sh. */
static void pick_options(uint64_t *choices, Options *options) {
    static const struct {
        const char *name, *value;
        unsigned one_in;
    } rows[] = {{"threads", NULL, 3},
                {"lines", NULL, 3},
                {"norm", NULL, 3},
                {"simple", NULL, 6},
                {"reverse", NULL, 6},
                {"total", NULL, 6},
                {"raw", NULL, 12},
                {"source", "ThreadSleep", 16},
                {"source", "jdk.ThreadPark", 16},
                {"from", "-80ms", 10},
                {"from", "20ms", 10},
                {"to", "-20ms", 10},
                {"latency", "1ms", 16},
                {"span", "GET /order", 16},
                {"include", "*.main", 16},
                {"include", "java/.*", 16},
                {"exclude", "*Thread.*", 12},
                {"state", "sleeping", 24},
                {"mine", "java.util,Service", 8}};
    const unsigned scope = FOR_VIEW | FOR_FILES | FOR_AUDIT | FOR_KIND | FOR_WINDOW | FOR_TOP;
    options_init(options);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (pick(choices, rows[i].one_in) == 0) {
            const Option *option = option_find(rows[i].name, scope, &(Error){""});
            require(option && options_set(options, option, rows[i].value, &(Error){""}), rows[i].name);
        }
    }
    const Option *kind = &option_table()->rows[pick(choices, option_table()->count)];
    if (kind->scope == FOR_KIND && !*options->source) {
        options_set(options, kind, NULL, &(Error){""});
    }
}

static bool find_window(Text input, Profile *profile) {
    Stream stream = stream_of_text(&input);
    WindowScan scan = {.options = profile->options};
    bool found = window_scan_read(&scan, &stream, &(Error){""}) &&
                 window_from_scan(&scan, &profile->window, &(Error){""});
    window_scan_free(&scan);
    stream_free(&stream);
    return found;
}

/* Free the profile even if this fails. */
static bool load(Text input, const Options *options, Detail detail, const Auditor *with, Profile *profile) {
    Stream stream = stream_of_text(&input);
    bool loaded = profile_init(profile, options, detail, &(Error){""}) &&
                  (!window_is_asked_for(options) || find_window(input, profile));
    profile->auditor = with;
    loaded = loaded && profile_read(profile, &stream, &(Error){""});
    if (loaded) {
        profile_finish(profile);
    }
    stream_free(&stream);
    return loaded;
}

/* Few inputs have machine code, so every format gets the page's auditor. */
static void report(Text input, const Options *options, Format format, Sink *sink) {
    static Profile profile;
    Annotation annotation = {.only_hot = true, .range.end = UINT64_MAX};
    const Auditor annotator = {annotation_audit_chunk, &annotation};
    const Series *series;
    if (load(input, options, report_detail(format, options), &annotator, &profile)) {
        annotation_write_page(&annotation, &(JsonWriter){.out = &sink->text});
        summary_write(&profile, &sink->text);
        summary_write_json(&profile, &sink->text);
        explanation_write(&profile, (ExplanationStyle){0}, &sink->text);
        if (profile_choose(&profile, &series, &(Error){""})) {
            report_write(&profile, series, format, sink, &(Error){""});
        }
    }
    annotation_free(&annotation);
    profile_free(&profile);
}

static void explain_requests(Text input, const Options *options, Sink *sink) {
    static Profile profile;
    if (load(input, options, (Detail){.requests = REQUESTS_EXPLAINED}, &auditor, &profile) &&
        profile.requests.all.size) {
        slow_write(&profile, 0, &sink->text);
        slow_write_json(&profile, 0, true, NULL, &(JsonWriter){.out = &sink->text});
    }
    profile_free(&profile);
}

static void compare_with_itself(Text input, Options *options, Sink *sink) {
    static Profile profiles[2];
    const Detail detail = {.lines = true, .times = true, .requests = REQUESTS_LISTED};
    View views[2] = {0};
    Difference difference = {0};
    bool ready = true;
    options->by_thread = false; /* `diff` refuses it */
    for (int side = BEFORE; ready && side <= AFTER; side++) {
        const Series *series;
        ready = load(input, options, detail, &auditor, &profiles[side]) &&
                profile_choose(&profiles[side], &series, &(Error){""}) &&
                view_build(&views[side], &profiles[side], series, &(Error){""});
    }
    if (ready && difference_find(&difference, &views[BEFORE], &views[AFTER], &(Error){""})) {
        REQUIRE(difference.significant == 0);
        changes_write(&difference, (TableStyle){0}, &sink->text);
        changes_write_json(&difference, 0, &sink->text);
        html_write_difference(&difference, sink);
    }
    difference_free(&difference);
    for (int side = BEFORE; side <= AFTER; side++) {
        view_free(&views[side]);
        profile_free(&profiles[side]);
        profiles[side] = (Profile){0};
    }
}

static void rewrite(Text input, Sink *sink) {
    Stream stream = stream_of_text(&input);
    Rewriter rewriter = {sink, .to = UINT64_MAX, .auditor = &auditor};
    reader_read(&stream, (ChunkVisitor){rewriter_add_chunk, &rewriter, NULL}, &(Error){""});
    rewriter_free(&rewriter);
    stream_free(&stream);
}

static void annotate(Text input, Sink *sink) {
    Stream stream = stream_of_text(&input);
    Matcher matcher;
    Annotation annotation = {&matcher, "*", .samples = 0};
    matcher_init(&matcher, annotation.suffix, &(Error){""});
    reader_read(&stream, (ChunkVisitor){annotation_add_chunk, &annotation, NULL}, &(Error){""});
    annotation_write(&annotation, (AnnotationStyle){0}, &sink->text);
    annotation_write_json(&annotation, (AnnotationStyle){0}, &(Warnings){0}, &sink->text);
    annotation_free(&annotation);
    matcher_free(&matcher);
    stream_free(&stream);
}

/* A few bytes can rightly stand for gigabytes of stacks, so the output ends early, as under `| head`. */
static bool take_little(void *left, Text bytes, Error *error) {
    *(size_t *)left -= MIN(bytes.size, *(size_t *)left);
    return *(size_t *)left || fail(error, "enough");
}

static void print_events(Text input, const char *types, EventFormat format) {
    Stream stream = stream_of_text(&input);
    Sink sink = {take_little, &(size_t){MEGABYTE}, .text = {0}};
    EventPrinter printer;
    event_printer_init(&printer, (EventRequest){types, format, {0, UINT64_MAX}, .most_frames = input.size % 7},
                       &sink, NULL);
    reader_read(&stream, (ChunkVisitor){event_printer_add_chunk, &printer, NULL}, &(Error){""});
    event_printer_finish(&printer, &(Error){""});
    event_printer_free(&printer);
    sink_finish(&sink, &(Error){""});
    stream_free(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { SLOW = FORMAT_COUNT, DIFF, OUTPUT_END };
    static const char *const types[] = {NULL, "*", "*Sample", "*Summary,jplumb.*", "misspelt"};
    static Options options;
    Text input = {(const char *)data, size};
    uint64_t choices = hash_bytes(data, size);
    size_t output = FORMAT_JFR + pick(&choices, OUTPUT_END - FORMAT_JFR);
    Sink sink = {.write = discard};
    pick_options(&choices, &options);
    if (output == FORMAT_JFR) {
        rewrite(input, &sink);
    } else if (output == SLOW) {
        explain_requests(input, &options, &sink);
    } else if (output == DIFF) {
        compare_with_itself(input, &options, &sink);
    } else {
        report(input, &options, (Format)output, &sink);
    }
    if (pick(&choices, 3) == 0) {
        annotate(input, &sink);
    }
    const char *chosen = types[pick(&choices, COUNT_OF(types))];
    print_events(input, chosen, (EventFormat)pick(&choices, EVENTS_AS_JSON + 1));
    sink_finish(&sink, &(Error){""});
    REQUIRE(memory_used() == 0); /* also catches a block that was freed with the wrong size */
    return 0;
}
