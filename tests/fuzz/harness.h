/* What several fuzz targets share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "base/stream.h"

/* Like assert, which the build type turns off. */
#define REQUIRE(condition) require(condition, #condition)

static inline void require(bool holds, const char *condition) {
    if (!holds) {
        fprintf(stderr, "This does not hold: %s\n", condition);
        abort();
    }
}

static inline ssize_t read_text(void *source, void *bytes, size_t size, Error *error) {
    (void)error;
    Text *text = source;
    size = MIN(size, text->size);
    memcpy(bytes, text->data, size);
    *text = text_after(*text, size);
    return (ssize_t)size;
}

/* Reading it uses the text up. */
static inline Stream stream_of_text(Text *text) {
    return (Stream){"input", read_text, text, .offset = 0};
}
