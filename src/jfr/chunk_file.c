#include "jfr/chunk_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/schema.h"
#include "os/file.h"

enum {
    PAGE = 4096,
    SMALLEST_PAD = 5, /* a four-byte size and a type */
    LARGEST_PAD = (1 << 28) - 1,
    SMALLEST_FILLER = 1280, /* room for the minimal metadata */
    ALIGNMENT_SLACK = 4,    /* see append_pad */
};

static const uint8_t empty_record[] = {2, JFR_METADATA};

static bool write_buffer(const ChunkFile *file, const Buffer *bytes, uint64_t offset) {
    errno = ENOMEM;
    return !bytes->failed && file_write_at(file->fd, bytes->data, bytes->size, offset);
}

static bool write_header(const ChunkFile *file, const ChunkHeader *header) {
    uint8_t bytes[JFR_HEADER_SIZE];
    wire_store_header(bytes, header);
    return file_write_at(file->fd, bytes, sizeof bytes, file->chunk);
}

static bool resize_pad(const ChunkFile *file, uint64_t size) {
    uint8_t bytes[SMALLEST_PAD - 1];
    wire_store_padded(bytes, size, sizeof bytes);
    return file_write_at(file->fd, bytes, sizeof bytes, file->pad);
}

/* Makes the live chunk and its pad reach the end of the file, with a header that points at nothing in the pad.
 * Only then is it safe to write there. */
static bool sync_header(ChunkFile *file) {
    if (file->is_dirty) {
        file->header.size = file->size - file->chunk;
        file->is_dirty = !write_header(file, &file->header) || !resize_pad(file, file->size - file->pad);
    }
    return !file->is_dirty;
}

/* Ends `out`, which will lie at `offset`, with the start of a pad that reaches `end`. Returns the pad's offset.
 */
static uint64_t append_pad(Buffer *out, uint64_t offset, uint64_t end) {
    while (!out->failed && (offset + out->size) % PAGE > PAGE - (SMALLEST_PAD - 1)) {
        buffer_append(out, empty_record, sizeof empty_record); /* its size must not straddle two pages */
    }
    uint64_t pad = offset + out->size;
    uint8_t bytes[SMALLEST_PAD] = {[SMALLEST_PAD - 1] = JFR_METADATA};
    wire_store_padded(bytes, end - pad, SMALLEST_PAD - 1);
    buffer_append(out, bytes, sizeof bytes);
    return pad;
}

static uint64_t page_end(uint64_t offset) {
    return offset / PAGE * PAGE + PAGE;
}

/* Writes the first page of a filler from `offset` to `end`, and makes `filler` a file whose live chunk it is.
 * It is dated by the clock of the header that `filler` had. */
static bool write_filler_with(const Buffer *metadata, ChunkFile *filler, uint64_t offset, uint64_t end,
                              uint64_t ticks) {
    Buffer bytes = {.failed = metadata->failed};
    buffer_extend(&bytes, JFR_HEADER_SIZE);
    /* Read as a record, the magic number has size 70, and this makes a record start there. */
    buffer_append(&bytes, empty_record, sizeof empty_record);
    ChunkHeader header = {.major = 2,
                          .size = end - offset,
                          .metadata = bytes.size,
                          .start_time = filler->header.start_time - filler->header.start_ticks + ticks,
                          .start_ticks = ticks,
                          .ticks_per_second = SECOND,
                          .flags = JFR_FLAG_VARINTS};
    buffer_append(&bytes, metadata->data, metadata->size);
    header.checkpoint = wire_begin_checkpoint(&bytes, ticks);
    wire_number(&bytes, 0); /* no pools */
    wire_end_checkpoint(&bytes, header.checkpoint);
    uint64_t pad = append_pad(&bytes, offset, end);
    *filler = (ChunkFile){filler->fd, end, offset, pad, header, .first = filler->first, filler->last_blank};
    if (buffer_extend(&bytes, MIN(end, page_end(offset)) - offset - bytes.size)) {
        wire_store_header(bytes.data, &header);
    }
    bool written = write_buffer(filler, &bytes, offset);
    buffer_free(&bytes);
    return written;
}

static bool write_filler(ChunkFile *filler, uint64_t offset, uint64_t end, uint64_t ticks) {
    Buffer metadata = {0};
    schema_write_minimal(&metadata);
    bool written = write_filler_with(&metadata, filler, offset, end, ticks);
    buffer_free(&metadata);
    return written;
}

/* Adds fillers after the live chunk until the file reaches `least`. Encoding their metadata costs more than
 * writing a page, so they share it. */
static bool append_fillers(ChunkFile *file, uint64_t least, uint64_t ticks) {
    ChunkFile filler = *file;
    Buffer metadata = {0};
    bool written = true;
    while (written && filler.size < least) {
        if (!metadata.size) {
            schema_write_minimal(&metadata);
        }
        written = write_filler_with(&metadata, &filler, filler.size, page_end(filler.size), ++ticks);
    }
    buffer_free(&metadata);
    file->size = written ? filler.size : file->size;
    return written;
}

/* Makes room for `size` bytes of records, in a new chunk if asked. */
static bool make_room(ChunkFile *file, const Flush *flush, bool new_chunk, uint64_t size) {
    ChunkFile grown = *file;
    if (new_chunk) {
        grown.header = (ChunkHeader){.start_time = flush->origin};
    }
    uint64_t needed =
        size + 2 * (uint64_t)(SMALLEST_PAD + ALIGNMENT_SLACK) + CHUNK_FILE_RESERVE + SMALLEST_FILLER;
    if ((new_chunk && !write_filler(&grown, file->size, page_end(file->size), flush->start_ticks)) ||
        !append_fillers(&grown, grown.pad + needed, flush->end_ticks)) {
        int cause = errno;
        TEMP_FAILURE_RETRY(ftruncate(file->fd, (off_t)file->size));
        errno = cause;
        return false;
    }
    *file = grown;
    file->is_dirty = file->header.size != file->size - file->chunk;
    return sync_header(file);
}

/* Writes inside the pad, points the header at the new checkpoint, then shrinks the pad so that readers see
 * it. */
static bool commit(ChunkFile *file, const Buffer *metadata, Flush *flush) {
    uint64_t start = file->pad + SMALLEST_PAD;
    uint64_t records = start + metadata->size;
    ChunkHeader header = file->header;
    header.minor = flush->is_foreign;
    header.metadata = file->has_metadata ? header.metadata : start - file->chunk;
    header.checkpoint = records + flush->checkpoint - file->chunk;
    header.duration = flush->end_ticks - header.start_ticks;
    wire_store_padded(flush->records.data + flush->checkpoint + CHECKPOINT_LINK,
                      file->header.checkpoint - header.checkpoint, LONGEST_NUMBER);
    Buffer tail = {0};
    uint64_t pad = append_pad(&tail, records + flush->records.size, file->size);
    bool committed = write_buffer(file, metadata, start) && write_buffer(file, &flush->records, records) &&
                     write_buffer(file, &tail, records + flush->records.size) && write_header(file, &header) &&
                     resize_pad(file, SMALLEST_PAD);
    buffer_free(&tail);
    if (committed) {
        file->pad = pad;
        file->header = header;
        file->has_metadata = true;
    }
    file->is_dirty = !committed;
    return committed;
}

bool chunk_file_append(ChunkFile *file, Flush *flush) {
    bool new_chunk = file->size == 0 || (flush->begins_chunk && file->has_metadata);
    Buffer metadata = {0};
    if ((new_chunk || !file->has_metadata) && !flush->is_foreign) {
        schema_write_full(&metadata, flush->is_beside_jdk);
    }
    bool appended = sync_header(file) &&
                    make_room(file, flush, new_chunk, metadata.size + flush->records.size) &&
                    commit(file, &metadata, flush);
    buffer_free(&metadata);
    return appended;
}

bool chunk_file_append_last(ChunkFile *file, Flush *flush) {
    return file->has_metadata && !chunk_is_foreign(&file->header) &&
           flush->records.size <= CHUNK_FILE_RESERVE && sync_header(file) && commit(file, &(Buffer){0}, flush);
}

void chunk_file_finish(ChunkFile *file) {
    uint64_t end = file->pad + SMALLEST_PAD;
    if (page_end(end) - end < SMALLEST_FILLER) {
        end = page_end(end); /* a later chunk has to begin with a filler inside one page */
    }
    if (!sync_header(file) || end + SMALLEST_FILLER > file->size) {
        return;
    }
    ChunkFile filler = *file;
    ChunkHeader header = file->header;
    header.size = end - file->chunk;
    /* Split the pad's end off as a chunk of its own, and then drop that chunk. */
    bool is_cut = write_filler(&filler, end, file->size, header.start_ticks + header.duration + 1) &&
                  resize_pad(file, end - file->pad) && write_header(file, &header) &&
                  ftruncate(file->fd, (off_t)end) == 0;
    if (is_cut) {
        file->size = end;
        file->header = header;
    }
    file->is_dirty = !is_cut;
}

bool chunk_file_read_header(const ChunkFile *file, uint64_t chunk, ChunkHeader *header) {
    uint8_t bytes[JFR_HEADER_SIZE];
    return file_read_at(file->fd, bytes, sizeof bytes, chunk) && wire_load_header(bytes, header) &&
           header->size >= sizeof bytes && header->size <= UINT64_MAX - chunk;
}

/* Blank chunks are merged, since each keeps its first page on disk. They are dated just before the next
 * chunk. */
void chunk_file_blank(ChunkFile *file, uint64_t end) {
    ChunkHeader header;
    while (file->first < end && chunk_file_read_header(file, file->first, &header)) {
        uint64_t next = file->first + header.size;
        uint64_t start = next - file->last_blank <= CHUNK_FILE_LARGEST_BLANK ? file->last_blank : file->first;
        ChunkFile filler = {.fd = file->fd, .header = header};
        if (next - start > LARGEST_PAD ||
            !write_filler(&filler, start, next, header.start_ticks + header.duration - (header.duration > 0))) {
            return;
        }
        uint64_t hole = page_end(start), hole_end = next / PAGE * PAGE;
        if (hole_end > hole) {
            fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)hole,
                      (off_t)(hole_end - hole));
        }
        file->last_blank = start;
        file->first = next;
    }
}

bool chunk_file_can_start_at(uint64_t chunk) {
    return chunk % PAGE == 0;
}

ChunkFile chunk_file_copied(const ChunkFile *file, uint64_t from, int fd) {
    ChunkFile copy = *file;
    copy.fd = fd;
    copy.size -= from;
    copy.chunk -= from;
    copy.pad -= from;
    copy.first -= MIN(from, copy.first);
    copy.last_blank -= MIN(from, copy.last_blank);
    return copy;
}
