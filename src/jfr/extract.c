#include "jfr/extract.h"

#include <errno.h>
#include <sys/sendfile.h>

#include "base/min_max.h"
#include "jfr/cursor.h"
#include "jfr/live_object.h"
#include "jfr/schema.h"
#include "os/file.h"

/* A window on the source, so that small records cost no system call each. */
typedef struct {
    int fd;
    uint64_t end, offset;
    size_t size;
    uint8_t bytes[16 * 1024];
} Window;

typedef struct {
    Window *source;
    FILE *out;
    Excerpt excerpt;
    uint64_t metadata; /* in the source */
    uint64_t start;    /* of the chunk in the output */
    uint64_t size;     /* of what has been copied, and ... */
    uint64_t settled;  /* ... of the part that stays even if the current flush proves too old */
    uint64_t end_ticks;
    ChunkHeader header;
} Copy;

/* The bytes from `offset` on: at least a checkpoint's header, if the source has that many. */
static Cursor look_at(Window *window, uint64_t offset) {
    if (offset < window->offset || offset + CHECKPOINT_HEADER_SIZE > window->offset + window->size) {
        window->offset = offset;
        window->size = MIN(sizeof window->bytes, window->end - offset);
        window->size = file_read_at(window->fd, window->bytes, window->size, offset) ? window->size : 0;
    }
    return cursor_over(window->bytes + (offset - window->offset), window->size - (offset - window->offset));
}

/* Lets the kernel copy as much as it will, and returns how much that was. */
static uint64_t copy_directly(Copy *copy, uint64_t offset, uint64_t size) {
    off_t from = (off_t)offset, to = ftello(copy->out);
    ssize_t count = fflush(copy->out) == 0 ? sendfile(fileno(copy->out), copy->source->fd, &from, size) : 0;
    return count > 0 && fseeko(copy->out, to + count, SEEK_SET) == 0 ? (uint64_t)count : 0;
}

static bool copy_bytes(Copy *copy, uint64_t offset, uint64_t size) {
    uint64_t copied = size > sizeof copy->source->bytes ? copy_directly(copy, offset, size) : 0;
    copy->size += size;
    offset += copied;
    size -= copied;
    for (size_t count; size > 0; offset += count, size -= count) {
        Cursor bytes = look_at(copy->source, offset);
        count = MIN(size, cursor_left(&bytes));
        if (count == 0 || fwrite(bytes.at, 1, count, copy->out) != count) {
            return false;
        }
    }
    return true;
}

static bool copy_checkpoint(Copy *copy, uint64_t offset, uint64_t size) {
    uint8_t header[CHECKPOINT_HEADER_SIZE];
    if (size < sizeof header || !file_read_at(copy->source->fd, header, sizeof header, offset)) {
        return false;
    }
    Cursor ticks = cursor_over(header + CHECKPOINT_TICKS, LONGEST_NUMBER);
    copy->end_ticks = cursor_varint(&ticks);
    if (copy->end_ticks < copy->excerpt.since) {
        copy->size = copy->settled;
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

static bool copy_survivor(Copy *copy, uint64_t body, uint64_t end) {
    uint8_t bytes[sizeof(SurvivorEvent) / sizeof(uint64_t) * LONGEST_NUMBER];
    size_t size = MIN(sizeof bytes, end - body);
    Cursor in = cursor_over(bytes, file_read_at(copy->source->fd, bytes, size, body) ? size : 0);
    SurvivorEvent event;
    uint64_t *fields[] = {&event.ticks, &event.thread, &event.stack,
                          &event.class, &event.bytes,  &event.allocation_ticks};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        *fields[i] = cursor_varint(&in);
    }
    Buffer records = {0};
    survivor_write(&event, event.ticks == copy->excerpt.census, &records);
    copy->size += records.size;
    bool copied = !in.failed && !records.failed && fwrite(records.data, records.size, 1, copy->out) == 1;
    buffer_free(&records);
    return copied;
}

static bool copy_records(Copy *copy, uint64_t offset, uint64_t end) {
    bool copied = true, is_ours = !chunk_is_foreign(&copy->header);
    for (uint64_t size; copied && offset < end; offset += size) {
        Cursor record = look_at(copy->source, offset);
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
            continue; /* a pad, or what copy_survivor writes again if it is wanted */
        }
        copied = type == JFR_CHECKPOINT ? copy_checkpoint(copy, offset, size)
                 : is_ours && (type == TYPE_LIVE_OBJECT || type == TYPE_SURVIVOR)
                     ? copy_survivor(copy, offset + (uint64_t)(record.at - start), offset + size)
                     : copy_bytes(copy, offset, size);
        copy->settled = type <= TYPE_JVM_INFORMATION ? copy->size : copy->settled;
    }
    return copied;
}

static bool copy_chunk(Copy *copy, uint64_t offset, uint64_t end) {
    uint8_t bytes[JFR_HEADER_SIZE] = {0};
    copy->metadata = offset + copy->header.metadata;
    copy->header.checkpoint = 0;
    copy->start = (uint64_t)ftello(copy->out);
    copy->size = copy->settled = sizeof bytes;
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
    Window window = {.fd = file->fd, .end = file->pad};
    for (uint64_t offset = file->first, end; offset < file->pad; offset = end) {
        Copy copy = {.source = &window, .out = out, .excerpt = excerpt};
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
