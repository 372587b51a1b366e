#include "agent/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/store/live_file.h"
#include "agent/store/restore.h"
#include "agent/store/retention.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "jfr/provenance.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/file_lock.h"

enum { CHUNKS_IN_A_LIMIT = 8, MOST_PAST_FILES = 4096 };

/* `jplumb run` learns the name of each file from a list that its JVMs append to. Returns whether this entry is
 * the list's first, or there is no list. */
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

/* `jplumb run` holds a lock on its list, which is released even if it is killed. */
static bool run_command_is_alive(const Store *store) {
    int list = open(store->run_list, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool goes_on = list < 0 ? errno != ENOENT : file_lock_is_held(list, FILE_LOCK_IN_USE);
    close(list);
    return goes_on;
}

/* The user has set no size limit, so this one must not delete the files of another JVM. */
static void set_default_limit(Store *store) {
    store->has_default_limit = true;
    store->max_size = STORE_DEFAULT_LIMIT;
    store->folder.only_of = store->max_age ? (JvmIdentity){0} : store->policy.jvm;
}

Store *store_create(const Options *options, StoreSetup setup, Error *error) {
    Store *store = memory_allocate(sizeof *store);
    bool is_given = setup.given_file >= 0;
    if (!store) {
        error_set(error, "out of memory");
        close(setup.given_file);
        return NULL;
    }
    pthread_mutex_init(&store->lock, NULL);
    store->users = 1;
    store->created = clock_now();
    store->file = (ChunkFile){.fd = setup.given_file};
    store->policy =
        (ReplacePolicy){provenance_of, WRITES_RECORDING, options->force, setup.jvm, .warn = setup.warn};
    store->max_age = options->max_age;
    store->max_size = options->max_size;
    if (!options->max_size && !is_given && (!*setup.pattern || setup.is_interim)) {
        set_default_limit(store);
    }
    snprintf(is_given ? store->path : store->pattern, PATH_MAX, "%s", setup.pattern);
    memcpy(store->run_list, options->run_list, PATH_MAX);
    store->add_pid = !add_to_run_list(store, "") && !strstr(store->pattern, "%p");
    bool ready = *store->pattern ? pattern_make_absolute(store->pattern, error)
                                 : is_given || (store->file.fd = file_open_scratch(error)) >= 0;
    if (!ready) {
        store_release(store);
    }
    return ready ? store : NULL;
}

Store *store_share(Store *store) {
    store->users++;
    return store;
}

static void forget_oldest_file(Store *store) {
    pthread_mutex_lock(&store->lock);
    PastFile *file = BUFFER_ITEMS(&store->past, PastFile);
    memory_free(file->path, strlen(file->path) + 1);
    store->past.size -= sizeof *file;
    memmove(file, file + 1, store->past.size);
    pthread_mutex_unlock(&store->lock);
}

void store_release(Store *store) {
    if (store && --store->users == 0) {
        if (store->file.fd >= 0) {
            close(store->file.fd);
        }
        while (store->past.size) {
            forget_oldest_file(store);
        }
        buffer_free(&store->past);
        folder_free(&store->folder);
        pthread_mutex_destroy(&store->lock);
        memory_free(store, sizeof *store);
    }
}

void store_path(Store *store, char path[PATH_MAX]) {
    pthread_mutex_lock(&store->lock);
    memcpy(path, store->path, PATH_MAX);
    pthread_mutex_unlock(&store->lock);
}

bool store_is_in_place(Store *store, Error *error) {
    pthread_mutex_lock(&store->lock);
    bool is_in_place =
        store->awaits_chunk
            ? fail(error, "%s was truncated or overwritten, and what it held is lost", store->path)
            : !*store->name_error.text || fail(error, "%s", store->name_error.text);
    pthread_mutex_unlock(&store->lock);
    return is_in_place;
}

static bool is_still_there(const PastFile *file) {
    struct stat status;
    return stat(file->path, &status) == 0 && status.st_ino == file->inode;
}

/* Remembers the live file for dumps, and forgets those that have gone. */
static void add_to_past(Store *store) {
    struct stat status = {0};
    while (store->past.size && (BUFFER_COUNT(&store->past, PastFile) == MOST_PAST_FILES ||
                                !is_still_there(BUFFER_ITEMS(&store->past, PastFile)))) {
        forget_oldest_file(store);
    }
    fstat(store->file.fd, &status);
    const ChunkHeader *header = &store->file.header;
    size_t size = strlen(store->path) + 1;
    PastFile file = {memory_allocate(size), status.st_ino, header->start_ticks + header->duration};
    pthread_mutex_lock(&store->lock);
    if (file.path && buffer_reserve(&store->past, sizeof file)) {
        memcpy(file.path, store->path, size);
        buffer_append(&store->past, &file, sizeof file);
    } else {
        memory_free(file.path, size);
    }
    pthread_mutex_unlock(&store->lock);
}

static bool expand_name(const Store *store, char path[PATH_MAX], Error *error) {
    return pattern_expand(store->pattern, getpid(), store->serial, path, error) &&
           (!store->add_pid || pattern_insert_number(path, "-", (uint64_t)getpid(), error));
}

/* Before the first file: finds the folder, the first serial number, and which existing files may be
 * replaced. */
static bool prepare_folder(Store *store, Error *error) {
    char path[PATH_MAX], target[PATH_MAX];
    const NameShape *shape = &store->folder.shape;
    if (!pattern_expand(store->pattern, getpid(), 0, path, error) ||
        !follow_trusted_links(path, target, error)) {
        return false;
    }
    folder_set(&store->folder, store->pattern, target);
    store->serial = shape->has_serial ? folder_next_serial(&store->folder) : 0;
    if (shape->has_time || (shape->has_serial && !shape->modulus)) {
        store->policy.purpose = WRITES_NEXT_RECORDING;
    } else if (shape->modulus > 1) {
        store->policy.force = true; /* the user has asked for the names to be used again */
    }
    return true;
}

/* Another JVM may be counting in the same folder. */
static bool name_next_file(Store *store, char path[PATH_MAX], Error *error) {
    const NameShape *shape = &store->folder.shape;
    bool named = expand_name(store, path, error);
    while (named && shape->has_serial && !shape->modulus && access(path, F_OK) == 0) {
        store->serial++;
        named = expand_name(store, path, error);
    }
    return named;
}

/* The old file stays live until the new one holds its first flush and has its name. */
static bool begin_file(Store *store, Flush *flush, Error *error) {
    char path[PATH_MAX];
    TempFile temp;
    if (!name_next_file(store, path, error) || !temp_file_open(&temp, path, error)) {
        return false;
    }
    ChunkFile fresh = {.fd = temp.fd};
    if (!chunk_file_append(&fresh, flush)) {
        error_set(error, "cannot write %s: %m", path);
        temp_file_discard(&temp);
        return false;
    }
    store_lock_file(temp.fd);
    memcpy(path, temp.path, sizeof path);
    bool reuses_name = strcmp(temp.path, store->path) == 0 && store->folder.shape.modulus; /* as with %n{1} */
    if (reuses_name ? !file_rule_renew(&temp, store->file.fd, error)
                    : !file_rule_publish(&temp, &store->policy, error)) {
        return false;
    }
    if (strcmp(path, temp.path) != 0) {
        store->has_other_name = true;
        store->add_pid |= store->folder.shape.modulus >
                          0; /* gives this JVM its own cycle of names, or each round would add files */
    }
    if (store->file.size) {
        chunk_file_finish(&store->file);
        add_to_past(store);
        folder_add_finished(&store->folder, store->file.size);
    }
    store_switch_file(store, fresh, temp.path);
    store->serial++;
    add_to_run_list(store, temp.path);
    return true;
}

bool store_append(Store *store, Flush *flush, bool begins_file, Error *error) {
    if (*store->pattern && store->file.fd < 0 && !prepare_folder(store, error)) {
        return false;
    }
    if (*store->run_list && !store_has_limits(store) && !run_command_is_alive(store)) {
        set_default_limit(store); /* `jplumb run` has ended, and nobody may ever stop this recording */
    }
    restore_if_needed(store);
    if (store->awaits_chunk && (!flush->begins_chunk || flush->is_foreign)) {
        return true;
    }
    /* Ages are measured from now, not from the flush: while one waits for a full disk, what expires makes room
     * for it. */
    retention_make_room(store, flush->records.size + CHUNK_FILE_OVERHEAD,
                        MAX(flush->end_ticks, clock_now() - store->created));
    if (*store->pattern && (begins_file || store->file.fd < 0)) {
        if (!begin_file(store, flush, error)) {
            return false;
        }
    } else {
        store_lock_file(store->file.fd);
        if (!chunk_file_append(&store->file, flush)) {
            return fail(error, "cannot write %s: %m", *store->path ? store->path : "the recording in /tmp");
        }
        store_update_extent(store);
    }
    store->awaits_chunk = false;
    return true;
}

void store_finish(Store *store, Flush *last) {
    if (last) {
        chunk_file_append_last(&store->file, last);
    }
    /* Old chunks can only be cut off at a page boundary, so a file with limits keeps the padding at its end. */
    if (!store_has_limits(store) && store->file.size) {
        chunk_file_finish(&store->file);
    }
    file_lock_release(store->file.fd, FILE_LOCK_WRITING);
    store_update_extent(store);
}

void store_remove(Store *store) {
    char path[PATH_MAX];
    struct stat status;
    store_path(store, path);
    file_lock_release(store->extent.fd, FILE_LOCK_IN_USE);
    store->was_removed = fstat(store->extent.fd, &status) == 0 && file_rule_delete(path, &status);
}

uint64_t store_chunk_size(const Store *store, uint64_t wanted) {
    uint64_t share = store->max_size / (store->sharers + 1);
    return !store_has_limits(store)
               ? wanted
               : MIN(MIN(wanted, CHUNK_FILE_LARGEST_BLANK), share ? share / 2 / CHUNKS_IN_A_LIMIT : wanted);
}

uint64_t store_chunk_time(const Store *store, uint64_t wanted) {
    return store->max_age ? MIN(wanted, MAX(store->max_age / CHUNKS_IN_A_LIMIT, SECOND)) : wanted;
}
