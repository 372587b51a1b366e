/* Any bytes, as a recording or as collapsed stacks, through the reader and the audit, and into every output. */
#include <stdlib.h>

#include "analysis/choice.h"
#include "audit/annotation.h"
#include "audit/audit.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "jfr/reader.h"
#include "profile/load.h"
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
    bool ready = profile_init(&profile, &options, report_detail(format, &options), &error);
    profile.auditor = &auditor;
    if (ready && profile_read(&profile, &stream, &error)) {
        profile_finish(&profile);
        summary_write(&profile, &sink->text);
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text input = {(const char *)data, size};
    Format format = (Format)(FORMAT_JFR + (size ? data[size - 1] : 0) % (FORMAT_COUNT - FORMAT_JFR));
    Sink sink = {.write = discard};
    if (format == FORMAT_JFR) {
        rewrite(input, &sink);
        annotate(input, &sink);
    } else {
        report(input, format, &sink);
    }
    sink_finish(&sink, &(Error){""});
    if (memory_used() != 0) {
        abort(); /* also catches a block that was freed with the wrong size */
    }
    return 0;
}
