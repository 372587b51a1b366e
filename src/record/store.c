#include "record/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "os/claim.h"
#include "os/file.h"
#include "record/retention.h"

enum { SCRATCH_LIMIT = 256 * MEGABYTE, CHUNK_OVERHEAD = 12 * KILOBYTE, CHUNKS_IN_A_LIMIT = 8 };

/* `jplumb run` learns each file's name from its list. Returns whether this line came first. */
static bool add_to_run_list(const Store *store, const char *line) {
    int list = *store->run_list ? open(store->run_list, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (list < 0) {
        return !*store->run_list;
    }
    ssize_t size = write(list, line, strlen(line) + 1);
    bool first = lseek(list, 0, SEEK_CUR) == size;
    close(list);
    return first;
}

Store *store_create(const Options *options, const char *file, uint64_t origin, int handed_file, Error *error) {
    Store *store = memory_allocate(sizeof *store);
    if (!store) {
        error_set(error, "out of memory");
        close(handed_file);
        return NULL;
    }
    pthread_mutex_init(&store->lock, NULL);
    store->users = 1;
    store->file = (ChunkFile){.fd = handed_file, .origin = origin};
    store->max_age = options->max_age;
    store->has_default_limit = !options->max_size && !*file && handed_file < 0;
    store->max_size = store->has_default_limit ? SCRATCH_LIMIT : options->max_size;
    snprintf(handed_file >= 0 ? store->path : store->pattern, PATH_MAX, "%s", file);
    memcpy(store->run_list, options->run_list, PATH_MAX);
    store->add_pid = !add_to_run_list(store, "") && !strstr(store->pattern, "%p");
    bool ready = *store->pattern ? pattern_make_absolute(store->pattern, error)
                                 : handed_file >= 0 || (store->file.fd = file_open_scratch(error)) >= 0;
    if (!ready) {
        store_release(store);
    }
    return ready ? store : NULL;
}

Store *store_share(Store *store) {
    store->users++;
    return store;
}

void store_release(Store *store) {
    if (store && --store->users == 0) {
        if (store->file.fd >= 0) {
            close(store->file.fd);
        }
        retention_forget_past(store);
        pthread_mutex_destroy(&store->lock);
        memory_free(store, sizeof *store);
    }
}

void store_show(Store *store) {
    pthread_mutex_lock(&store->lock);
    store->shown = store->file;
    pthread_mutex_unlock(&store->lock);
}

void store_claim(int fd) {
    claim_take(fd, CLAIM_KEEPING);
    claim_take(fd, CLAIM_WRITING);
}

void store_path(Store *store, char path[PATH_MAX]) {
    pthread_mutex_lock(&store->lock);
    memcpy(path, store->path, PATH_MAX);
    pthread_mutex_unlock(&store->lock);
}

static bool name_next_file(const Store *store, char path[PATH_MAX], Error *error) {
    if (!pattern_expand(store->pattern, getpid(), store->serial, path, error) ||
        (store->add_pid && !pattern_insert_number(path, (uint64_t)getpid(), error))) {
        return false;
    }
    /* %t gives one name twice within a second, and when the clocks go back. */
    bool repeats = store->serial > 0 && !strstr(store->pattern, "%n") && access(path, F_OK) == 0;
    return !repeats || pattern_insert_number(path, store->serial, error);
}

/* The old file stays live until the new one holds its first flush and has its name. */
static bool begin_file(Store *store, Flush *flush, Error *error) {
    char path[PATH_MAX];
    Draft draft;
    if (!name_next_file(store, path, error) || !draft_open(&draft, path, error)) {
        return false;
    }
    ChunkFile fresh = {.fd = draft.fd, .origin = store->file.origin};
    if (!chunk_file_append(&fresh, flush)) {
        error_set(error, "cannot write %s: %m", path);
        draft_discard(&draft);
        return false;
    }
    store_claim(draft.fd);
    if (!draft_publish(&draft, error)) {
        return false;
    }
    int old = store->file.fd;
    if (old >= 0) {
        chunk_file_finish(&store->file);
        retention_add_past(store);
        retention_note_replaced(store, path);
    }
    pthread_mutex_lock(&store->lock);
    store->shown = store->file = fresh;
    memcpy(store->path, path, PATH_MAX);
    pthread_mutex_unlock(&store->lock);
    if (old >= 0) {
        close(old);
    }
    store->serial++;
    add_to_run_list(store, path);
    return true;
}

bool store_append(Store *store, Flush *flush, bool begins_file, Error *error) {
    if (!retention_make_room(store, flush->records.size + CHUNK_OVERHEAD, flush->end_ticks, error)) {
        return false;
    }
    if (*store->pattern && (begins_file || store->file.fd < 0)) {
        return begin_file(store, flush, error);
    }
    store_claim(store->file.fd);
    if (!chunk_file_append(&store->file, flush)) {
        return fail(error, "cannot write %s: %m", *store->path ? store->path : "the recording in /tmp");
    }
    store_show(store);
    return true;
}

void store_finish(Store *store, Flush *last) {
    if (last) {
        chunk_file_append_last(&store->file, last);
    }
    /* Old chunks can only be cut off where a page begins, so a file with limits keeps its pad. */
    if (!store_has_limits(store)) {
        chunk_file_finish(&store->file);
    }
    claim_release(store->file.fd, CLAIM_WRITING);
    store_show(store);
}

uint64_t store_chunk_size(const Store *store, uint64_t wanted) {
    return store->max_size ? MIN(wanted, store->max_size / 2 / CHUNKS_IN_A_LIMIT) : wanted;
}

uint64_t store_chunk_time(const Store *store, uint64_t wanted) {
    return store->max_age ? MIN(wanted, MAX(store->max_age / CHUNKS_IN_A_LIMIT, SECOND)) : wanted;
}
