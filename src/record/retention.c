/* Whole files go first. The live file loses its oldest chunks by being copied without them and renamed, so
 * there is always one valid file under its name. The copy counts against `maxsize` too: the file grows to three
 * fifths of it, and is then cut to two. */
#include "record/retention.h"

#include <unistd.h>

#include "base/memory.h"
#include "os/file.h"

static PastFile *past_files(const Store *store) {
    return BUFFER_ITEMS(&store->past, PastFile);
}

static void forget_file(Store *store, size_t index) {
    pthread_mutex_lock(&store->lock);
    PastFile *file = past_files(store) + index;
    memory_free(file->path, strlen(file->path) + 1);
    store->past.size -= sizeof *file;
    memmove(file, file + 1, store->past.size - index * sizeof *file);
    pthread_mutex_unlock(&store->lock);
}

void retention_forget_past(Store *store) {
    while (store->past.size) {
        forget_file(store, BUFFER_COUNT(&store->past, PastFile) - 1);
    }
    buffer_free(&store->past);
}

void retention_add_past(Store *store) {
    if (BUFFER_COUNT(&store->past, PastFile) == MOST_PAST_FILES) {
        if (store_has_limits(store)) {
            unlink(past_files(store)->path);
        }
        forget_file(store, 0);
    }
    const ChunkHeader *header = &store->file.header;
    PastFile file = {memory_allocate(strlen(store->path) + 1), store->file.size,
                     header->start_ticks + header->duration};
    pthread_mutex_lock(&store->lock);
    if (file.path && buffer_reserve(&store->past, sizeof file)) {
        memcpy(file.path, store->path, strlen(store->path) + 1);
        buffer_append(&store->past, &file, sizeof file);
    } else {
        memory_free(file.path, strlen(store->path) + 1);
    }
    pthread_mutex_unlock(&store->lock);
}

void retention_note_replaced(Store *store, const char *path) {
    for (size_t i = BUFFER_COUNT(&store->past, PastFile); i-- > 0;) {
        if (strcmp(past_files(store)[i].path, path) == 0) {
            forget_file(store, i);
        }
    }
}

static bool has_expired(const Store *store, uint64_t end_ticks, uint64_t now) {
    return store->max_age && end_ticks + store->max_age < now;
}

static void delete_past_files(Store *store, uint64_t needed, uint64_t ticks) {
    for (size_t i = 0; i < BUFFER_COUNT(&store->past, PastFile); i++) {
        needed += past_files(store)[i].size;
    }
    while (store->past.size && ((store->max_size && needed > store->max_size) ||
                                has_expired(store, past_files(store)->end_ticks, ticks))) {
        needed -= past_files(store)->size;
        unlink(past_files(store)->path);
        forget_file(store, 0);
    }
}

/* Where the first chunk to keep starts. */
static uint64_t find_cut(const Store *store, uint64_t incoming, uint64_t ticks) {
    const ChunkFile *file = &store->file;
    bool too_large = store->max_size && file->size + incoming > store->max_size / 5 * 3;
    uint64_t cut = 0;
    uint8_t bytes[JFR_HEADER_SIZE];
    ChunkHeader header;
    while ((too_large || store->max_age) && cut < file->chunk &&
           file_read_at(file->fd, bytes, sizeof bytes, cut) && wire_load_header(bytes, &header) &&
           header.size >= sizeof bytes && header.size <= file->chunk - cut &&
           ((too_large && file->size - cut > store->max_size / 5 * 2) ||
            has_expired(store, header.start_ticks + header.duration, ticks))) {
        cut += header.size;
    }
    return cut;
}

static bool cut_live_file(Store *store, uint64_t cut, Error *error) {
    ChunkFile *file = &store->file;
    Draft draft = {.fd = -1};
    if (*store->pattern ? !draft_open(&draft, store->path, error) : (draft.fd = file_open_scratch(error)) < 0) {
        return false;
    }
    if (!file_copy(file->fd, cut, file->size - cut, draft.fd)) {
        error_set(error, "%m");
        draft_discard(&draft);
        return false;
    }
    store_claim(draft.fd);
    if (*store->pattern && !draft_publish(&draft, error)) {
        return false;
    }
    int old = file->fd;
    store->has_discarded = true;
    file->fd = draft.fd;
    file->size -= cut;
    file->chunk -= cut;
    file->pad -= cut;
    store_show(store);
    close(old);
    return true;
}

bool retention_make_room(Store *store, uint64_t incoming, uint64_t ticks, Error *error) {
    uint64_t cut = find_cut(store, incoming, ticks);
    delete_past_files(store, store->file.size + incoming + (cut ? store->file.size - cut : 0), ticks);
    return !cut || cut_live_file(store, cut, error) || fail(error, "cannot discard old data: %s", error->text);
}
