/* Recordings that wait to be sent, and the places of their journals. */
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
} Outbox;

typedef struct {
    char *path;
    struct stat status;
    bool is_in_folder; /* rather than named by the user */
} Parcel;

/* Changes with the file, but not when it is copied with its time, or seen through another mount. */
uint64_t parcel_version(const struct stat *status);

/* Of its path and version. */
uint64_t parcel_key(const Parcel *parcel);

/* Appends a Parcel for each recording, oldest first. */
bool outbox_list(const Outbox *outbox, Buffer *parcels, Error *error);
void outbox_free_list(Buffer *parcels);

void outbox_journal_path(const Outbox *outbox, const char *recording, char path[PATH_MAX]);

/* Gives a recording that was moved aside what its earlier name's journal knows, unless it has one of its own.
 */
void outbox_inherit_journal(const Outbox *outbox, const char *recording);

/* Deletes a recording and its journal, unless it has changed or a JVM still holds it. */
bool outbox_delete(const Outbox *outbox, const Parcel *parcel);

/* Deletes recordings until the rest fit `--maxsize`: first those in `sent`, by key, and then the oldest.
 * Returns how many of them had not been sent. */
size_t outbox_keep_within_limit(const Outbox *outbox, const Table *sent);

/* Deletes the journals of those that are gone from the folders. */
void outbox_forget_the_gone(const Outbox *outbox, const Buffer *parcels);
