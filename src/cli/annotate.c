#include <stdio.h>
#include <unistd.h>

#include "audit/annotation.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "jfr/reader.h"

enum { COMPILATIONS_SHOWN = 3 };

static bool read_one(void *state, Stream *stream, Error *error) {
    const ChunkVisitor *visitor = state;
    return stream_conclude(stream, reader_read(stream, *visitor, error), visitor->warnings, error);
}

static bool has_found(const Annotation *annotation, const char *typed, Error *error) {
    if (annotation->compilations.size || annotation->failed) {
        return !annotation->failed || fail(error, "out of memory");
    }
    return annotation->with_listing
               ? fail(error,
                      "none of the machine code in the recording has samples in '%s'; "
                      "`jplumb top` lists the hot methods",
                      typed)
               : fail(error, "the recording keeps no machine code; only jplumb records it, for "
                             "hot compiled methods, unless 'codesize' is 0");
}

/* People paste a method from a stack trace, a javadoc link or `top --lines`. */
static void tidy_name(const char *typed, Buffer *out) {
    typed += strspn(typed, " \t");
    typed += text_starts_with(text_of(typed), "at ") ? strlen("at ") : 0;
    for (const char *at = typed; *at && !strchr(" \t\r\n", *at); at++) {
        bool is_reference = at[0] == ':' && at[1] == ':';
        if ((*at == '(' && at > typed && at[-1] != '.' && !strchr(at, '|')) || (*at == ':' && !is_reference)) {
            break;
        }
        buffer_append_byte(out, is_reference || *at == '#' || *at == '/' ? '.' : (uint8_t)*at);
        at += is_reference;
    }
    buffer_printf(out, "%s", "");
}

int annotate_command(Arguments *arguments) {
    const Options *options = &arguments->options;
    Inputs inputs = {arguments->words, arguments->word_count - 1, 0};
    const char *typed = arguments->words[inputs.count];
    Buffer name = {0}, text = {0};
    Matcher matcher;
    Warnings warnings = {0};
    Error error;
    tidy_name(typed, &name);
    Annotation annotation = {&matcher, buffer_text(&name).data, .samples = 0};
    ChunkVisitor visitor = {annotation_add_chunk, &annotation, &warnings};
    AnnotationStyle style = {OPTION_GIVEN(options, rows) ? options->rows : COMPILATIONS_SHOWN, options->cold,
                             wants_colour(STDOUT_FILENO)};
    bool found = matcher_init(&matcher, annotation.suffix, &error) &&
                 inputs_read(&inputs, (InputReader){read_one, &visitor, &warnings}, &error) &&
                 has_found(&annotation, typed, &error);
    if (found && options->json) {
        annotation_write_json(&annotation, style, &warnings, &text);
    } else if (found) {
        annotation_write(&annotation, style, &text);
    }
    if (found) {
        print_warnings(&warnings);
    }
    annotation_free(&annotation);
    matcher_free(&matcher);
    interner_free(&warnings);
    buffer_free(&name);
    return found ? print_result(&text) : failure(&error);
}
