/* The recordings that wait to be sent, and the paths of their journals. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/table.h"
#include "options/options.h"

typedef struct {
    const Options *options;
    uint64_t destination; /* a hash, so that a file can be sent to several */
    char *const *paths;   /* files and folders */
    size_t path_count;
} UploadQueue;

typedef struct {
    char *path;
    struct stat status;
    bool is_in_folder; /* rather than named by the user */
} PendingFile;

/* Changes with the file, but not when it is copied with its time, or seen through another mount. */
uint64_t pending_file_version(const struct stat *status);

/* A hash of its path and version. */
uint64_t pending_file_key(const PendingFile *file);

/* Appends a PendingFile for each recording, oldest first. */
bool upload_queue_list(const UploadQueue *queue, Buffer *files, Error *error);
void upload_queue_free_list(Buffer *files);

void upload_queue_journal_path(const UploadQueue *queue, const char *recording, char path[PATH_MAX]);

/* If a recording was moved aside (os/file_rule.h) and has no journal yet, copies that of its earlier name. */
void upload_queue_inherit_journal(const UploadQueue *queue, const char *recording);

/* Deletes a recording and its journal, unless it has changed or a JVM still holds it. */
bool upload_queue_delete(const UploadQueue *queue, const PendingFile *file);

/* Deletes recordings until the rest fit `--maxsize`: first those in `sent`, by key, and then the oldest.
 * Returns how many of them had not been sent. */
size_t upload_queue_keep_within_limit(const UploadQueue *queue, const Table *sent);

/* Deletes the journals of recordings that are no longer in the folders. */
void upload_queue_prune_journals(const UploadQueue *queue, const Buffer *files);
