/* A JFR file that is valid between any two writes, and so after kill -9 at any instant.
 *
 * Readers refuse even one byte after the last chunk, so "append, then update the header" leaves a gap. We rely
 * on a write within one page being all or nothing, and on two tricks:
 *
 *   A pad is a record that readers skip. The live chunk ends in one. New records are written inside it, unseen,
 *   and appear when its size is cut.
 *
 *   A filler is a page that is a valid empty chunk, and also a valid run of records. The file grows by fillers,
 *   which the live chunk and then its pad take over. */
#pragma once

#include "jfr/wire.h"

typedef struct {
    int fd;
    uint64_t size;
    uint64_t chunk; /* where the live chunk starts */
    uint64_t pad;   /* where its pad starts: the end of what is recorded */
    ChunkHeader header;
    bool has_metadata;   /* whether the live chunk has the full metadata yet */
    bool is_dirty;       /* the header or the pad's size on disk may differ from this struct */
    uint64_t first;      /* where the first chunk starts that is not blank */
    uint64_t last_blank; /* where the blank chunk before `first` starts */
} ChunkFile;

/* Events, then one checkpoint with the constants that they add. */
typedef struct {
    Buffer records;
    size_t checkpoint;
    uint64_t origin;                 /* nanoseconds since 1970 at tick 0. It counts only where a chunk begins */
    uint64_t start_ticks, end_ticks; /* nanoseconds */
    bool begins_chunk;
    bool is_foreign;    /* a whole chunk of another writer's, whose records begin with its metadata */
    bool is_beside_jdk; /* the file also gets the chunks of the JDK's recorder */
} Flush;

/* In our files, only the chunks of other writers have a minor version. */
static inline bool chunk_is_foreign(const ChunkHeader *header) {
    return header->minor != 0;
}

/* What every append leaves free, so that a last small flush fits on a full disk. */
enum { CHUNK_FILE_RESERVE = 512 };

/* The most that an append adds beyond its records: the metadata, the reserve, and the rest of a page. */
enum { CHUNK_FILE_OVERHEAD = 20 * 1024 };

/* To begin, zero a ChunkFile and set `fd`, which must be an empty file.
 * On failure errno says why, the file is valid, and the same flush can be tried again. */
bool chunk_file_append(ChunkFile *file, Flush *flush);

/* Appends within the reserve, without growing the file. */
bool chunk_file_append_last(ChunkFile *file, Flush *flush);

/* Cuts off the unused end. Appending can go on with a new chunk, which changes no earlier byte. */
void chunk_file_finish(ChunkFile *file);

/* False if no chunk starts there. */
bool chunk_file_read_header(const ChunkFile *file, uint64_t chunk, ChunkHeader *header);

enum { CHUNK_FILE_LARGEST_BLANK = 64 * 1024 * 1024 };

/* Discards the chunks before `end`, in place. They become fillers with long pads, whose disk space is given
 * back where the file system can. */
void chunk_file_blank(ChunkFile *file, uint64_t end);

/* Whether a copy that starts at this chunk would keep its fillers aligned to pages. */
bool chunk_file_can_start_at(uint64_t chunk);

/* The state of such a copy in the file `fd`. */
ChunkFile chunk_file_copied(const ChunkFile *file, uint64_t from, int fd);
