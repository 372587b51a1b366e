/* The data of `jplumb annotate`: each compilation in which a method has samples, instruction by instruction,
 * summed over any number of chunks. */
#pragma once

#include "jfr/chunk.h"
#include "profile/confidence.h"
#include "profile/matcher.h"

typedef struct {
    uint32_t offset;
    uint32_t text, callee; /* numbers in Annotation.strings; `callee` may be 0 */
    uint32_t frames;       /* a string, with "method:line" on each line, innermost first */
    Basis basis;
    uint32_t loop, depth; /* the offset of the innermost loop's head, if the depth is not 0 */
    uint64_t samples, samples_in_call;
} CodeLine;

typedef struct {
    uint32_t name; /* a string */
    uint32_t compile_id, level, size;
    bool is_osr;
    Basis basis;
    uint64_t samples; /* including those in the stubs and native code that it calls */
    Buffer lines;     /* CodeLine */
} Compilation;

/* The caller sets `matcher` and `suffix`. The other fields start as zero. */
typedef struct {
    Matcher *matcher;
    const char *suffix; /* a method also matches if its name ends in this, after a dot or dollar */

    Interner strings;
    Buffer compilations;
    Interner identities;            /* numbered as the compilations are, until those are sorted */
    uint64_t samples, with_listing; /* all CPU samples, and those whose machine code was recorded */
    bool failed;                    /* memory ran out */
} Annotation;

/* A ChunkVisitor's function. */
bool annotation_add_chunk(void *annotation, const Chunk *chunk, Error *error);
void annotation_free(Annotation *annotation);

/* These sort the compilations, and show the hottest `most`, or all if that is 0. */
typedef struct {
    uint64_t most;
    bool cold, colour;
} AnnotationStyle;

void annotation_write(Annotation *annotation, AnnotationStyle style, Buffer *out);
void annotation_write_json(Annotation *annotation, AnnotationStyle style, const Warnings *warnings,
                           Buffer *out);
