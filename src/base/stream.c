#include "base/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/min_max.h"

enum { BLOCK = 256 * 1024 };

static ssize_t read_descriptor(void *fd, void *bytes, size_t size, Error *error) {
    ssize_t count = TEMP_FAILURE_RETRY(read(*(int *)fd, bytes, size));
    if (count < 0) {
        error_set(error, "%m");
    }
    return count;
}

Stream stream_of_descriptor(const char *name, int *fd) {
    return (Stream){name, read_descriptor, fd, .offset = 0};
}

static void read_block(Stream *stream, size_t size, Buffer *out) {
    ssize_t count = -1;
    if (buffer_reserve(out, size)) {
        count = stream->read(stream->source, out->data + out->size, size, &stream->error);
    } else {
        error_set(&stream->error, "out of memory");
        stream->hit_limit = true;
    }
    out->size += (size_t)MAX(count, 0);
    stream->ended = count <= 0;
}

Text stream_peek(Stream *stream, size_t size) {
    Buffer *ahead = &stream->ahead;
    if (ahead->size - stream->consumed < size && stream->consumed) {
        ahead->size -= stream->consumed;
        memmove(ahead->data, ahead->data + stream->consumed, ahead->size);
        stream->consumed = 0;
    }
    while (ahead->size - stream->consumed < size && !stream->ended) {
        read_block(stream, BLOCK, ahead);
    }
    return (Text){buffer_text(ahead).data + stream->consumed, ahead->size - stream->consumed};
}

void stream_skip(Stream *stream, size_t size) {
    stream->consumed += size;
    stream->offset += size;
}

void stream_take(Stream *stream, uint64_t size, Buffer *out) {
    Text ready = stream_peek(stream, 0);
    ready.size = MIN(ready.size, size);
    buffer_append_text(out, ready);
    stream_skip(stream, ready.size);
    size_t start = out->size;
    for (uint64_t left; (left = size - ready.size - (out->size - start)) > 0 && !stream->ended;) {
        read_block(stream, MIN(left, BLOCK), out);
    }
    stream->offset += out->size - start;
}

static size_t offset_in_page(uint64_t offset) {
    return offset % (size_t)sysconf(_SC_PAGESIZE);
}

bool stream_map(Stream *stream, uint64_t size, Text *mapped) {
    struct stat status;
    int fd = stream->is_mappable ? *(int *)stream->source : -1;
    if (fd < 0 || fstat(fd, &status) != 0 || stream->offset + size > (uint64_t)status.st_size) {
        return false;
    }
    size_t before = offset_in_page(stream->offset);
    const char *pages = mmap(NULL, before + size, PROT_READ, MAP_PRIVATE, fd, (off_t)(stream->offset - before));
    if (pages == MAP_FAILED) {
        return false;
    }
    *mapped = (Text){pages + before, size};
    stream->offset += size;
    stream->ahead.size = stream->consumed = 0;
    lseek(fd, (off_t)stream->offset, SEEK_SET);
    return true;
}

void stream_unmap(Text mapped) {
    size_t before = offset_in_page((uintptr_t)mapped.data);
    munmap((void *)(mapped.data - before), before + mapped.size);
}

void stream_evict(Text part) {
    size_t before = offset_in_page((uintptr_t)part.data);
    madvise((void *)(part.data - before), before + part.size, MADV_DONTNEED);
}

bool stream_conclude(const Stream *stream, bool succeeded, Warnings *warnings, Error *error) {
    if (*stream->error.text) {
        error_set(error, "cannot read %s past offset %" PRIu64 ": %s", stream->name,
                  stream->offset + stream->ahead.size - stream->consumed, stream->error.text);
        warn(warnings, "%s", error->text);
    }
    return succeeded && !stream->hit_limit;
}

void stream_free(Stream *stream) {
    buffer_free(&stream->ahead);
}
