/* Any bytes, as a recording or as collapsed stacks, through the reader and the audit, and into every output. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/choice.h"
#include "audit/annotation.h"
#include "audit/audit.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "jfr/reader.h"
#include "profile/load.h"
#include "report/events.h"
#include "report/jfr_rewrite.h"
#include "report/report.h"

static ssize_t read_text(void *source, void *bytes, size_t size, Error *error) {
    (void)error;
    Text *text = source;
    size = MIN(size, text->size);
    memcpy(bytes, text->data, size);
    *text = text_after(*text, size);
    return (ssize_t)size;
}

static bool discard(void *target, Text bytes, Error *error) {
    (void)target, (void)bytes, (void)error;
    return true;
}

static void report(Text input, Format format, Sink *sink) {
    static Options options;
    static Profile profile;
    Stream stream = {"input", read_text, &input, .offset = 0};
    const Series *series;
    Error error;
    options.by_thread = options.by_line = options.normalize = input.size % 2;
    snprintf(options.source, sizeof options.source, "%s",
             input.size % 5   ? ""
             : input.size % 3 ? "ThreadSleep"
                              : "jdk.ThreadPark");
    bool ready = profile_init(&profile, &options, report_detail(format, &options), &error);
    profile.auditor = &auditor;
    if (ready && profile_read(&profile, &stream, &error)) {
        profile_finish(&profile);
        summary_write(&profile, &sink->text);
        explanation_write(&profile, (ExplanationStyle){0}, &sink->text);
        if (profile_choose(&profile, &series, &error)) {
            report_write(&profile, series, format, sink, &error);
        }
    }
    profile_free(&profile);
    stream_free(&stream);
}

static void rewrite(Text input, Sink *sink) {
    Stream stream = {"input", read_text, &input, .offset = 0};
    Rewriter rewriter = {sink, .to = UINT64_MAX, .auditor = &auditor};
    reader_read(&stream, (ChunkVisitor){rewriter_add_chunk, &rewriter, NULL}, &(Error){""});
    rewriter_free(&rewriter);
    stream_free(&stream);
}

static void annotate(Text input, Sink *sink) {
    Stream stream = {"input", read_text, &input, .offset = 0};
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

static void write_machine_code(Text input, Sink *sink) {
    Stream stream = {"input", read_text, &input, .offset = 0};
    Annotation annotation = {.only_hot = true, .range.end = UINT64_MAX};
    reader_read(&stream, (ChunkVisitor){annotation_add_chunk, &annotation, NULL}, &(Error){""});
    annotation_write_page(&annotation, &(JsonWriter){.out = &sink->text});
    annotation_free(&annotation);
    stream_free(&stream);
}

/* A few bytes can rightly stand for gigabytes of stacks, so the output ends early, as under `| head`. */
static bool take_little(void *left, Text bytes, Error *error) {
    *(size_t *)left -= MIN(bytes.size, *(size_t *)left);
    return *(size_t *)left || fail(error, "enough");
}

static void print_events(Text input, const char *types, EventFormat format) {
    Stream stream = {"input", read_text, &input, .offset = 0};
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
    Text input = {(const char *)data, size};
    Format format = (Format)(FORMAT_JFR + (size ? data[size - 1] : 0) % (FORMAT_COUNT - FORMAT_JFR));
    Sink sink = {.write = discard};
    if (format == FORMAT_JFR) {
        rewrite(input, &sink);
        annotate(input, &sink);
        write_machine_code(input, &sink);
    } else {
        report(input, format, &sink);
    }
    static const char *const types[] = {NULL, "*", "*Sample", "*Summary,jplumb.*", "misspelt"};
    print_events(input, types[size % COUNT_OF(types)], (EventFormat)(size % (EVENTS_AS_JSON + 1)));
    sink_finish(&sink, &(Error){""});
    if (memory_used() != 0) {
        abort(); /* also catches a block that was freed with the wrong size */
    }
    return 0;
}
