/* Whole files are deleted first. Then old chunks of the live file are blanked: a hole is punched in their
 * place, which frees their disk space and copies nothing. Once they are half of the file, it is copied without
 * them and renamed. So there is always one valid file under its name, and no more is ever copied than was
 * discarded.
 *
 * The copy counts against `maxsize` too: the file grows to two thirds of that, and is then cut to one third. */
#include "agent/store/retention.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/store/live_file.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/file.h"

/* What the live file and its copy may take. Other JVMs' live files need room for their copies too. */
static uint64_t own_limit(const Store *store) {
    const RecordingFolder *folder = &store->folder;
    uint64_t limit = store->max_size, theirs = folder->live_bytes / 2 * 3;
    return MAX(limit / (folder->live_count + 1), limit - MIN(theirs, limit));
}

static bool has_expired(const Store *store, const ChunkHeader *header, uint64_t ticks) {
    return store->max_age && header->start_ticks + header->duration + store->max_age < ticks;
}

/* Where the first chunk to keep starts. */
static uint64_t find_cut(const Store *store, bool too_large, uint64_t ticks) {
    const ChunkFile *file = &store->file;
    uint64_t cut = file->first;
    ChunkHeader header;
    while (cut < file->chunk && chunk_file_read_header(file, cut, &header) &&
           header.size <= file->chunk - cut &&
           ((too_large && file->size - cut > MIN(own_limit(store) / 3, file->size / 2)) ||
            has_expired(store, &header, ticks))) {
        cut += header.size;
    }
    return cut;
}

static bool is_worth_a_copy(const Store *store, uint64_t cut) {
    const ChunkFile *file = &store->file;
    return cut >= file->size - cut && chunk_file_can_start_at(cut) && clock_now() >= store->next_copy &&
           (*store->pattern || !*store->path) && file_disk_has_room(file->fd, file->size - cut);
}

static bool copy_live_file(Store *store, uint64_t cut) {
    Error error;
    TempFile temp = {.fd = -1};
    if (*store->path ? !temp_file_open(&temp, store->path, &error)
                     : (temp.fd = file_open_scratch(&error)) < 0) {
        return false;
    }
    if (!file_copy(store->file.fd, cut, store->file.size - cut, temp.fd)) {
        temp_file_discard(&temp);
        return false;
    }
    store_lock_file(temp.fd);
    if (*store->path && !file_rule_renew(&temp, store->file.fd, &error)) {
        return false;
    }
    store_switch_file(store, chunk_file_copied(&store->file, cut, temp.fd), store->path);
    return true;
}

/* A dump that is under way may be reading those chunks. */
static void blank_old_chunks(Store *store, uint64_t cut) {
    pthread_mutex_lock(&store->lock);
    bool is_free = store->dumps == 0;
    store->extent.first = is_free ? cut : store->extent.first;
    pthread_mutex_unlock(&store->lock);
    if (is_free) {
        chunk_file_blank(&store->file, cut);
    }
}

void retention_make_room(Store *store, uint64_t incoming, uint64_t ticks) {
    ChunkFile *file = &store->file;
    RecordingFolder *folder = &store->folder;
    if (!store_has_limits(store)) {
        return;
    }
    folder_scan(folder, file->fd);
    store->sharers = (unsigned)folder->live_count;
    bool too_large = store->max_size && file->size + incoming > own_limit(store) / 3 * 2;
    uint64_t cut = find_cut(store, too_large, ticks);
    bool copies = cut && is_worth_a_copy(store, cut);

    /* The other JVMs may be appending just now. */
    uint64_t needed = file->size + incoming * (folder->live_count + 1) + (copies ? file->size - cut : 0);
    uint64_t limit = store->max_size;
    folder_trim(folder, file->fd, limit ? limit - MIN(needed, limit) : UINT64_MAX, store->max_age);

    if (cut > file->first) {
        store->has_discarded = true;
    }
    if (copies && !copy_live_file(store, cut)) {
        store->next_copy = clock_now() + STORE_COPY_RETRY_DELAY;
        copies = false;
    }
    if (!copies && cut > file->first) {
        blank_old_chunks(store, cut);
    }
}
