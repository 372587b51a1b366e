/* Finds the source files in what --sources names: a folder, a jar or zip, or one file.
 *
 * It lists what is there, and never builds a path from a recording, so no name in one can lead outside. It
 * follows no link inside a folder either. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum { LANGUAGE_NONE, LANGUAGE_JAVA, LANGUAGE_KOTLIN, LANGUAGE_SCALA } Language;

typedef struct {
    const char *path; /* within the folder or archive */
    Language language;
    bool is_in_archive;
    Text bytes; /* empty for `wants` */
} SourceFile;

typedef struct {
    bool (*wants)(void *state, const SourceFile *file);
    void (*take)(void *state, const SourceFile *file);
    void *state;
} SourceVisitor;

/* Fails if it is missing, or is none of those things. */
bool source_files_check(const char *root, Error *error);

/* Visits a folder's files in the order of their names. What can't be read is logged, and left out. */
void source_files_read(const char *root, SourceVisitor visitor);
