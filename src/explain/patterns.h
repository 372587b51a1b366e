/* Uses of libraries that are often costly, and have a known cure. */
#pragma once

#include "explain/rule.h"

typedef struct {
    const char *name;  /* of its findings' rule */
    const char *words; /* as in "the time goes to WORDS" */
    const char *frames;
    /* It is a wrapper, so it counts only as the innermost Java frame, and not with what it calls. */
    bool is_wrapper;
    const char *advice;
} Pattern;

/* The outermost pattern that the blamed method has called, or NULL. */
const Pattern *pattern_of(Explainer *explainer, uint32_t stack);
