#include "jfr/extract.h"

#include <errno.h>
#include <sys/sendfile.h>

#include "base/min_max.h"
#include "jfr/cursor.h"
#include "jfr/live_object.h"
#include "jfr/schema.h"
#include "os/file.h"

/* A buffer for the source, so that small records cost no system call each. */
typedef struct {
    int fd;
    uint64_t end, offset;
    size_t size;
    uint8_t bytes[16 * 1024];
} ReadBuffer;

typedef struct {
    ReadBuffer *source;
    FILE *out;
    Excerpt excerpt;
    uint64_t metadata;  /* in the source */
    uint64_t start;     /* of the chunk in the output */
    uint64_t size;      /* of what has been copied */
    uint64_t kept_size; /* of the part that stays even if the current flush proves too old */
    uint64_t end_ticks;
    ChunkHeader header;
} ChunkCopy;

/* The bytes from `offset` on: at least a checkpoint's header, if the source has that many. */
static Cursor read_at(ReadBuffer *buffer, uint64_t offset) {
    if (offset < buffer->offset || offset + CHECKPOINT_HEADER_SIZE > buffer->offset + buffer->size) {
        buffer->offset = offset;
        buffer->size = MIN(sizeof buffer->bytes, buffer->end - offset);
        buffer->size = file_read_at(buffer->fd, buffer->bytes, buffer->size, offset) ? buffer->size : 0;
    }
    return cursor_over(buffer->bytes + (offset - buffer->offset), buffer->size - (offset - buffer->offset));
}

/* Lets the kernel copy as much as it will, and returns how much that was. */
static uint64_t copy_directly(ChunkCopy *copy, uint64_t offset, uint64_t size) {
    off_t from = (off_t)offset, to = ftello(copy->out);
    ssize_t count = fflush(copy->out) == 0 ? sendfile(fileno(copy->out), copy->source->fd, &from, size) : 0;
    return count > 0 && fseeko(copy->out, to + count, SEEK_SET) == 0 ? (uint64_t)count : 0;
}

static bool copy_bytes(ChunkCopy *copy, uint64_t offset, uint64_t size) {
    uint64_t copied = size > sizeof copy->source->bytes ? copy_directly(copy, offset, size) : 0;
    copy->size += size;
    offset += copied;
    size -= copied;
    for (size_t count; size > 0; offset += count, size -= count) {
        Cursor bytes = read_at(copy->source, offset);
        count = MIN(size, cursor_left(&bytes));
        if (count == 0 || fwrite(bytes.at, 1, count, copy->out) != count) {
            return false;
        }
    }
    return true;
}

static bool copy_checkpoint(ChunkCopy *copy, uint64_t offset, uint64_t size) {
    uint8_t header[CHECKPOINT_HEADER_SIZE];
    if (size < sizeof header || !file_read_at(copy->source->fd, header, sizeof header, offset)) {
        return false;
    }
    Cursor ticks = cursor_over(header + CHECKPOINT_TICKS, LONGEST_NUMBER);
    copy->end_ticks = cursor_varint(&ticks);
    if (copy->end_ticks < copy->excerpt.since) {
        copy->size = copy->kept_size;
        copy->header.start_time += copy->end_ticks - copy->header.start_ticks;
        copy->header.start_ticks = copy->end_ticks;
        if (fseeko(copy->out, (off_t)(copy->start + copy->size), SEEK_SET) != 0) {
            return false;
        }
    }
    uint64_t previous = copy->header.checkpoint;
    wire_store_padded(header + CHECKPOINT_LINK, previous ? previous - copy->size : 0, LONGEST_NUMBER);
    copy->header.checkpoint = copy->size;
    copy->size += sizeof header;
    return fwrite(header, sizeof header, 1, copy->out) == 1 &&
           copy_bytes(copy, offset + sizeof header, size - sizeof header);
}

static bool copy_live_object(ChunkCopy *copy, uint64_t body, uint64_t end) {
    uint8_t bytes[sizeof(LiveObjectEvent) / sizeof(uint64_t) * LONGEST_NUMBER];
    size_t size = MIN(sizeof bytes, end - body);
    Cursor in = cursor_over(bytes, file_read_at(copy->source->fd, bytes, size, body) ? size : 0);
    LiveObjectEvent event;
    uint64_t *fields[] = {&event.ticks, &event.thread, &event.stack,
                          &event.class, &event.bytes,  &event.allocation_ticks};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        *fields[i] = cursor_varint(&in);
    }
    Buffer records = {0};
    live_object_write(&event, event.ticks == copy->excerpt.census, &records);
    copy->size += records.size;
    bool copied = !in.failed && !records.failed && fwrite(records.data, records.size, 1, copy->out) == 1;
    buffer_free(&records);
    return copied;
}

static bool copy_records(ChunkCopy *copy, uint64_t offset, uint64_t end) {
    bool copied = true, is_ours = !chunk_is_foreign(&copy->header);
    for (uint64_t size; copied && offset < end; offset += size) {
        Cursor record = read_at(copy->source, offset);
        const uint8_t *start = record.at;
        size = cursor_varint(&record);
        uint64_t type = cursor_varint(&record);
        if (record.failed || size < 2 || size > end - offset) {
            errno = EBADMSG;
            return false;
        }
        if (offset == copy->metadata) {
            copy->header.metadata = copy->size;
        } else if (type == JFR_METADATA || (is_ours && type == TYPE_OLD_OBJECT_SAMPLE)) {
            continue; /* a pad, or what copy_live_object writes again if it is wanted */
        }
        copied = type == JFR_CHECKPOINT ? copy_checkpoint(copy, offset, size)
                 : is_ours && (type == TYPE_LIVE_OBJECT || type == TYPE_SURVIVOR)
                     ? copy_live_object(copy, offset + (uint64_t)(record.at - start), offset + size)
                     : copy_bytes(copy, offset, size);
        copy->kept_size = type <= TYPE_JVM_INFORMATION ? copy->size : copy->kept_size;
    }
    return copied;
}

static bool copy_chunk(ChunkCopy *copy, uint64_t offset, uint64_t end) {
    uint8_t bytes[JFR_HEADER_SIZE] = {0};
    copy->metadata = offset + copy->header.metadata;
    copy->header.checkpoint = 0;
    copy->start = (uint64_t)ftello(copy->out);
    copy->size = copy->kept_size = sizeof bytes;
    if (fwrite(bytes, sizeof bytes, 1, copy->out) != 1 || !copy_records(copy, offset + sizeof bytes, end)) {
        return false;
    }
    copy->header.size = copy->size;
    copy->header.duration = copy->end_ticks - copy->header.start_ticks;
    wire_store_header(bytes, &copy->header);
    return fseeko(copy->out, (off_t)copy->start, SEEK_SET) == 0 &&
           fwrite(bytes, sizeof bytes, 1, copy->out) == 1 &&
           fseeko(copy->out, (off_t)(copy->start + copy->size), SEEK_SET) == 0;
}

bool extract_since(const ChunkFile *file, Excerpt excerpt, FILE *out) {
    ReadBuffer buffer = {.fd = file->fd, .end = file->pad};
    for (uint64_t offset = file->first, end; offset < file->pad; offset = end) {
        ChunkCopy copy = {.source = &buffer, .out = out, .excerpt = excerpt};
        errno = EBADMSG;
        if (!chunk_file_read_header(file, offset, &copy.header)) {
            return false;
        }
        /* The live chunk's size and duration change as we read. It is copied even if old, for its settings. */
        bool live = offset == file->chunk;
        end = live ? file->pad : offset + copy.header.size;
        if ((live || copy.header.start_ticks + copy.header.duration >= excerpt.since) &&
            !copy_chunk(&copy, offset, end)) {
            return false;
        }
    }
    return true;
}
