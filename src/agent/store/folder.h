/* The other files that a recording's name pattern matches: those of earlier runs, of other JVMs and of its own
 * rotation. Only recordings by jplumb's agent count, and not their dumps. For the thread that appends. */
#pragma once

#include <sys/stat.h>

#include "base/pattern.h"
#include "base/table.h"
#include "jfr/provenance.h"

enum { MOST_OLDEST_FILES = 16 };

typedef struct {
    struct stat status;
    char name[NAME_MAX + 1];
} FinishedFile;

typedef struct {
    char path[PATH_MAX]; /* empty if the recording has no name */
    NameShape shape;
    JvmIdentity only_of; /* if its pid is not 0, other JVMs' files do not count */

    /* As of the last scan. */
    uint64_t idle_bytes;                    /* in files that nobody is writing */
    uint64_t live_bytes, live_count;        /* of other recordings */
    FinishedFile oldest[MOST_OLDEST_FILES]; /* of those that can be deleted, in order */
    size_t oldest_count;
    bool has_more;
    Table known; /* each file's SiblingState, by a hash of its inode, size and time */
    uint64_t next_scan;
} RecordingFolder;

/* Sets the folder to that of `path`, which is the pattern's latest expansion. */
void folder_set(RecordingFolder *folder, const char *pattern, const char *path);

/* The number with which %n goes on after earlier runs. */
uint64_t folder_next_serial(const RecordingFolder *folder);

/* Whether the pattern matches that path. */
bool folder_covers(const RecordingFolder *folder, const char *path);

/* Scans the folder again. A large one is scanned only so often that it takes a 400th of a core. `own` is the
 * live file, or -1. */
void folder_scan(RecordingFolder *folder, int own);

/* Notes a file that rotation has just finished. */
void folder_add_finished(RecordingFolder *folder, uint64_t size);

/* Deletes the oldest finished files until all but our live one take at most `room` bytes, and none was last
 * written more than `max_age` ago, unless that is 0. */
void folder_trim(RecordingFolder *folder, int own, uint64_t room, uint64_t max_age);

void folder_free(RecordingFolder *folder);
