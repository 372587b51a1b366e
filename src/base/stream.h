/* Input that is read once, front to back, with a look ahead. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/warnings.h"

/* The caller fills in `name`, `read` and `source`; the other fields start as zero. */
typedef struct {
    const char *name;
    ssize_t (*read)(void *source, void *bytes, size_t size, Error *error); /* 0 at the end, -1 on failure */
    void *source;
    bool is_mappable; /* the source is the descriptor of a whole file that nobody changes */

    Buffer ahead;
    size_t consumed; /* of `ahead` */
    uint64_t offset;
    bool ended;
    bool hit_limit; /* as of memory. That is a failure, whereas damaged input gives a partial result */
    Error error;    /* why it ended early, if it did */
} Stream;

/* Reads from the file's current offset. The caller still owns the descriptor. */
Stream stream_of_descriptor(const char *name, int *fd);

/* What comes next: at least `size` bytes, unless the stream ends first. Valid until the next peek or take. */
Text stream_peek(Stream *stream, size_t size);

/* Passes over bytes that a peek has shown. */
void stream_skip(Stream *stream, size_t size);

/* Appends the next `size` bytes, or as many as there are. Memory is taken only as they arrive. */
void stream_take(Stream *stream, uint64_t size, Buffer *out);

/* Like stream_take, but maps the bytes from their file. False if it can't, and then nothing is taken. */
bool stream_map(Stream *stream, uint64_t size, Text *mapped);
void stream_unmap(Text mapped);

/* Gives up the memory of part of a mapping. It can still be read, at the cost of page faults. */
void stream_evict(Text part);

/* Call when a reader is done, with its result, and return what this returns. If the stream ended early, the
 * reason becomes both a warning and the error's text. */
bool stream_conclude(const Stream *stream, bool succeeded, Warnings *warnings, Error *error);

void stream_free(Stream *stream);
