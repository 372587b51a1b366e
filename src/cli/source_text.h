/* A source file's lines, and the classes that it declares. A recording names classes and lines, but no files.
 */
#pragma once

#include "cli/source_files.h"

/* A zeroed one is empty. */
typedef struct {
    Buffer text;   /* UTF-8, with a newline after each line, and no blanks before it */
    Buffer starts; /* uint32_t: where each line starts, and then the end */
} SourceText;

/* Replaces the content. The file is UTF-16 if it has that mark, UTF-8 if it is valid as such, and else Latin-1.
 */
void source_text_decode(SourceText *source, Text bytes);
void source_text_free(SourceText *source);

static inline uint32_t source_text_count(const SourceText *source) {
    return source->starts.size && !source->starts.failed && !source->text.failed
               ? (uint32_t)BUFFER_COUNT(&source->starts, uint32_t) - 1
               : 0;
}

/* Lines are numbered from 1. */
static inline Text source_text_line(const SourceText *source, uint32_t number) {
    const uint32_t *start = BUFFER_ITEMS(&source->starts, uint32_t) + number - 1;
    return (Text){(const char *)source->text.data + start[0], start[1] - start[0] - 1};
}

/* Calls `found` with the full name of each top-level class that the file is compiled to. It goes by what the
 * file declares, as Kotlin and Scala tie neither a package to a folder nor a class to a file's name. */
void source_text_find_classes(const SourceText *source, const SourceFile *file,
                              void (*found)(void *state, Text name), void *state);
