/* Input that is read once, front to back, with a look ahead. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/warnings.h"

/* Set the first three and zero the rest. */
typedef struct {
    const char *name;
    ssize_t (*read)(void *source, void *bytes, size_t size, Error *error); /* 0 at the end, -1 on failure */
    void *source;

    Buffer ahead;
    size_t consumed; /* of `ahead` */
    uint64_t offset;
    bool ended;
    bool hit_limit; /* it met a limit, so what came before is no good part of a damaged whole */
    Error error;    /* why it ended early, if it did */
} Stream;

/* From where the file stands. The descriptor stays the caller's. */
Stream stream_of_descriptor(const char *name, int *fd);

/* What comes next: at least `size` bytes, unless the stream ends first. Valid until the next peek or take. */
Text stream_peek(Stream *stream, size_t size);

/* Passes over bytes that a peek has shown. */
void stream_skip(Stream *stream, size_t size);

/* Appends the next `size` bytes, or as many as there are. Memory is taken only as they arrive. */
void stream_take(Stream *stream, uint64_t size, Buffer *out);

/* Call when a reader is done, with its result. Trouble is a warning after a success, and explains a failure. */
bool stream_conclude(const Stream *stream, bool succeeded, Warnings *warnings, Error *error);

void stream_free(Stream *stream);
