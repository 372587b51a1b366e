/* Java methods as people name them: pkg.Class.method, with stars for any text, perhaps with a descriptor after
 * it, and perhaps with a colon and a threshold after that. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { MOST_TRACED_PATTERNS = 64 };

/* Views of the text that was parsed. */
typedef struct {
    Text whole; /* without the threshold */
    Text class_name, name, descriptor;
    uint64_t threshold;
} MethodPattern;

bool method_pattern_parse(Text text, MethodPattern *pattern, Error *error);

/* Parses one from each line. */
bool method_patterns_parse(const char *lines, MethodPattern patterns[MOST_TRACED_PATTERNS], size_t *count,
                           Error *error);

/* The class's name is in the JVM's internal form, as in java/util/Map$Entry. */
bool method_pattern_has_class(const MethodPattern *pattern, Text class_name);
bool method_pattern_has_member(const MethodPattern *pattern, Text name, Text descriptor);

/* Whether an `event` that is no kind's name means a Java method, and not a native function or a perf event. */
static inline bool method_pattern_is_meant(const char *event) {
    return strpbrk(event, ".#") != NULL;
}
