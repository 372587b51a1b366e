/* The patterns of -I and -X. In async-profiler, the agent takes wildcards and the converter takes regular
 * expressions, so each pattern is tried as both. It must match a whole name. Packages may be written with dots
 * or with slashes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    Buffer patterns, scratch;
} Matcher;

/* One pattern on each line. Free the matcher even if this fails. */
bool matcher_init(Matcher *matcher, const char *patterns, Error *error);
bool matcher_matches(Matcher *matcher, Text name);
void matcher_free(Matcher *matcher);
