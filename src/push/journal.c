#include "push/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/file.h"

typedef struct {
    uint64_t key, number;
} JournalEntry;

bool journal_open(Journal *journal, const char *path, Error *error) {
    *journal = (Journal){.fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666), .path = path};
    if (journal->fd < 0) {
        return fail(
            error,
            "cannot open %s, which records what has been sent: %m; choose another folder with --statedir",
            path);
    }
    if (flock(journal->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return fail(error, "another jplumb push is sending the same file to the same place");
    }
    for (JournalEntry entry; file_read_at(journal->fd, &entry, sizeof entry, journal->size);
         journal->size += sizeof entry) {
        if (entry.number > table_get(&journal->numbers, entry.key) &&
            !table_put(&journal->numbers, entry.key, entry.number)) {
            return fail(error, "out of memory");
        }
    }
    return errno == ENODATA || fail(error, "cannot read %s: %m", path);
}

uint64_t journal_get(Journal *journal, uint64_t key) {
    uint64_t number = table_get(&journal->numbers, key);
    journal->failed |= number && !table_put(&journal->used, key, 1);
    return number;
}

static bool write_entries(Journal *journal, Text entries, uint64_t offset, Error *error) {
    journal->size = offset + entries.size;
    return (file_write_at(journal->fd, entries.data, entries.size, offset) &&
            ftruncate(journal->fd, (off_t)journal->size) == 0 && fdatasync(journal->fd) == 0) ||
           fail(error, "cannot write %s: %m", journal->path);
}

bool journal_put(Journal *journal, uint64_t key, uint64_t number, Error *error) {
    JournalEntry entry = {key, number};
    bool is_held = table_put(&journal->numbers, key, number) && table_put(&journal->used, key, 1);
    return (is_held || fail(error, "out of memory")) &&
           write_entries(journal, (Text){(const char *)&entry, sizeof entry}, journal->size, error);
}

/* `key` is written first, so that it survives if the write is cut short. */
bool journal_compact(Journal *journal, uint64_t key, Error *error) {
    Buffer entries = {.failed = journal->failed};
    buffer_append(&entries, &(JournalEntry){key, 1}, sizeof(JournalEntry));
    for (size_t i = 0; i < journal->used.capacity; i++) {
        TableSlot slot = journal->used.slots[i];
        JournalEntry entry = {slot.key, table_get(&journal->numbers, slot.key)};
        buffer_append(&entries, &entry, slot.value ? sizeof entry : 0);
    }
    bool written =
        entries.failed ? fail(error, "out of memory") : write_entries(journal, buffer_text(&entries), 0, error);
    buffer_free(&entries);
    return written;
}

void journal_close(Journal *journal) {
    if (journal->fd >= 0) {
        close(journal->fd);
    }
    table_free(&journal->numbers);
    table_free(&journal->used);
}
