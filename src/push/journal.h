/* What a destination has accepted of one file: numbers that only grow, each on disk before the next request.
 *
 * It is a list of keys and numbers, of 8 bytes each. The highest number for a key counts. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"

typedef struct {
    int fd;
    const char *path;
    uint64_t size;
    Table numbers;
    Table used;  /* the keys that have been asked for or put, and have a number */
    bool failed; /* memory ran out for those */
} Journal;

/* Makes it if need be. It fails while another process has it open. Close it even then. */
bool journal_open(Journal *journal, const char *path, Error *error);

/* 0 if the key is new. */
uint64_t journal_get(Journal *journal, uint64_t key);
bool journal_put(Journal *journal, uint64_t key, uint64_t number, Error *error);

/* Puts 1 under a last key, and forgets those that were not used: they are of an earlier file of the name.
 */
bool journal_compact(Journal *journal, uint64_t key, Error *error);
void journal_close(Journal *journal);
