#include "report/events.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "jfr/reader.h"

static bool write_output(void *is_closed, Text bytes, Error *error) {
    bool written = sink_write_to_descriptor(&(int){STDOUT_FILENO}, bytes, error);
    *(bool *)is_closed = !written && errno == EPIPE;
    return written || fail(error, "cannot write the result: %s", error->text);
}

static bool read_one(void *state, Stream *stream, Error *error) {
    EventPrinter *printer = state;
    if (event_printer_is_done(printer)) {
        return true;
    }
    bool read =
        reader_recognizes(stream)
            ? reader_read(stream, (ChunkVisitor){event_printer_add_chunk, printer, printer->warnings}, error)
            : fail(error, "%s is not a JFR recording, so it has no events", stream->name);
    return event_printer_is_done(printer) || stream_conclude(stream, read, printer->warnings, error);
}

/* The last of several arguments is the type, unless it is a file or is named like one. */
static bool is_type(const char *word) {
    static const char *const suffixes[] = {".jfr", ".gz", ".zip", ".lz4", ".zst"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_ends_with(text_of(word), suffixes[i])) {
            return false;
        }
    }
    return strcmp(word, "-") != 0 && access(word, F_OK) != 0;
}

static bool check(const Options *options, const char *types, Error *error) {
    if (options->json && options->csv) {
        return fail(error, "'--json' and '--csv' each choose the format; give one of them");
    }
    if (types && strpbrk(types, "*,") && !options->json) {
        return fail(error, "a table or CSV has the columns of one type; add --json for several types");
    }
    return window_check(options, error);
}

static bool print_events(Inputs *inputs, const Options *options, const char *types, TimeRange range,
                         Error *error) {
    bool is_closed = false;
    Sink out = {write_output, &is_closed, .text = {0}};
    Warnings warnings = {0};
    EventPrinter printer;
    EventFormat format = options->json ? EVENTS_AS_JSON : options->csv ? EVENTS_AS_CSV : EVENTS_AS_TABLE;
    uint64_t frames = OPTION_GIVEN(options, depth) ? options->depth
                      : format == EVENTS_AS_TABLE  ? 1
                                                   : UINT64_MAX;
    event_printer_init(
        &printer, (EventRequest){types, format, range, OPTION_GIVEN(options, rows) ? options->rows : 0, frames},
        &out, &warnings);
    bool read = inputs_read(inputs, (InputReader){read_one, &printer, &warnings}, error) &&
                event_printer_finish(&printer, error);
    bool is_empty = !printer.printed;
    event_printer_free(&printer);
    bool written = sink_finish(&out, read ? error : &(Error){""});
    if (read && !is_closed) {
        print_warnings(&warnings);
    }
    if (read && is_empty) {
        log_message(LOG_INFO, "the recording has no %s%sevents%s", types ? types : "", types ? " " : "",
                    window_is_asked_for(options) ? " in that time" : "");
    }
    interner_free(&warnings);
    return is_closed || (read && written);
}

int events_command(Arguments *arguments) {
    const Options *options = &arguments->options;
    const char *last = arguments->words[arguments->word_count - 1];
    const char *types = arguments->word_count > 1 && is_type(last) ? last : NULL;
    Inputs inputs = {arguments->words, arguments->word_count - (types != NULL), 0};
    Window window = {.range.end = UINT64_MAX};
    Error error;
    if (!check(options, types, &error)) {
        return usage_error(&error);
    }
    signal(SIGPIPE, SIG_IGN); /* `| head` is no failure, even under pipefail */
    bool printed = (!window_is_asked_for(options) ||
                    inputs_survey(&inputs, options, &window, &(TimeRange){0, 0}, &error)) &&
                   print_events(&inputs, options, types, window.range, &error);
    return printed ? EXIT_SUCCESS : failure(&error);
}
