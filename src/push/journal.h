/* Records what a destination has accepted of one file. Each entry is on disk before the next request is sent.
 *
 * The file is a list of pairs: a key and a number, of 8 bytes each. Numbers only grow, so the highest for a key
 * counts. */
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
    bool failed; /* memory ran out for `used` */
} Journal;

/* Creates the file if need be. Fails while another process has it open. Close it even then. */
bool journal_open(Journal *journal, const char *path, Error *error);

/* 0 if the key is new. */
uint64_t journal_get(Journal *journal, uint64_t key);
bool journal_put(Journal *journal, uint64_t key, uint64_t number, Error *error);

/* Rewrites the journal with `key` set to 1. Drops the keys that were not used, which belong to an earlier
 * recording of the same name. */
bool journal_compact(Journal *journal, uint64_t key, Error *error);
void journal_close(Journal *journal);
