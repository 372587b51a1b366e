/* The data of `jplumb annotate`: each compilation in which a method has samples, instruction by instruction,
 * summed over any number of chunks. */
#pragma once

#include "base/json.h"
#include "profile/attribution.h"
#include "profile/matcher.h"
#include "profile/time_range.h"

/* With `only_hot`, a line lacks its strings and basis unless it is shown, or next to one that is. */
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

/* The caller sets `matcher` and `suffix`, or else `only_hot` and `range`. The other fields start as zero. */
typedef struct {
    Matcher *matcher;
    const char *suffix; /* a method also matches if its name ends in this, after a dot or dollar */
    bool only_hot;      /* take any compilation that is hot in a chunk, up to a limit on their size */
    TimeRange range;    /* of the samples that count */

    Interner strings;
    Buffer compilations;
    Interner identities;            /* numbered as the compilations are, until those are sorted */
    uint64_t samples, with_listing; /* all CPU samples, and those whose machine code was recorded */
    Table known_ids;                /* the compilations' compile ids */
    size_t line_count;              /* of all compilations */
    bool failed;                    /* memory ran out */
} Annotation;

/* A ChunkVisitor's function. */
bool annotation_add_chunk(void *annotation, const Chunk *chunk, Error *error);

/* An Auditor's function, which annotates the chunk too. So each compilation is decoded once. */
bool annotation_audit_chunk(void *annotation, const Chunk *chunk, SampledPc *pcs, size_t count);

void annotation_free(Annotation *annotation);

/* Sorts the compilations, hottest first. Returns their number, but no more than `most` unless that is 0. */
size_t annotation_sort(Annotation *annotation, uint64_t most);

static inline uint64_t code_line_samples(const CodeLine *line) {
    return line->samples + line->samples_in_call;
}

/* Whether an instruction has many samples. */
bool compilation_is_hot(const Compilation *compilation, size_t index);

/* A bool for each line: whether it is near enough to a hot one to be shown with it. The caller frees it. */
Buffer compilation_find_shown(const Compilation *compilation);

/* Adds the member `machineCode` to the data of the report's page, with the hottest compilations that fit. */
void annotation_write_page(Annotation *annotation, JsonWriter *json);

/* These sort the compilations, and show the hottest `most`, or all if that is 0. */
typedef struct {
    uint64_t most;
    bool cold, colour;
} AnnotationStyle;

void annotation_write(Annotation *annotation, AnnotationStyle style, Buffer *out);
void annotation_write_json(Annotation *annotation, AnnotationStyle style, const Warnings *warnings,
                           Buffer *out);
