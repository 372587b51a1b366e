#include "cli/source_files.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>

#include "base/libc.h"
#include "base/log.h"
#include "base/quantity.h"
#include "os/file.h"

enum { LARGEST_FILE = 8 * MEGABYTE, MOST_DEPTH = 64, BLOCK = 64 * KILOBYTE };

typedef struct {
    SourceVisitor visitor;
    Buffer bytes;
    size_t seen, unreadable;
} SourceWalk;

static Language language_of(const char *path) {
    Text name = text_of(path);
    return text_ends_with(name, ".java")    ? LANGUAGE_JAVA
           : text_ends_with(name, ".kt")    ? LANGUAGE_KOTLIN
           : text_ends_with(name, ".scala") ? LANGUAGE_SCALA
                                            : LANGUAGE_NONE;
}

static bool is_wanted(SourceWalk *walk, const SourceFile *file) {
    walk->seen += file->language != LANGUAGE_NONE;
    buffer_clear(&walk->bytes);
    return file->language && walk->visitor.wants(walk->visitor.state, file);
}

static void take(SourceWalk *walk, SourceFile file, bool was_read) {
    file.bytes = buffer_text(&walk->bytes);
    walk->unreadable += !was_read;
    if (was_read) {
        walk->visitor.take(walk->visitor.state, &file);
    }
}

static void read_file(SourceWalk *walk, const char *path, const char *inner, int flags) {
    SourceFile file = {inner, language_of(inner), .is_in_archive = false};
    struct stat status;
    if (is_wanted(walk, &file)) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
        void *bytes = fd >= 0 && fstat(fd, &status) == 0 && status.st_size <= LARGEST_FILE
                          ? buffer_extend(&walk->bytes, (size_t)status.st_size)
                          : NULL;
        take(walk, file, bytes && file_read_at(fd, bytes, (size_t)status.st_size, 0));
        if (fd >= 0) {
            close(fd);
        }
    }
}

/* `path` is the folder's, and has room for more. The part from `inner` on is within the root. */
static void read_folder(SourceWalk *walk, char path[PATH_MAX], size_t inner, unsigned depth) {
    struct dirent **entries;
    size_t length = strlen(path);
    int count = scandir(path, &entries, NULL, alphasort);
    walk->unreadable += count < 0;
    for (int i = 0; i < count; i++) {
        struct stat status;
        const char *name = entries[i]->d_name;
        bool is_there = *name != '.' && strcmp(name, "node_modules") != 0 &&
                        (size_t)snprintf(path + length, PATH_MAX - length, "/%s", name) < PATH_MAX - length &&
                        lstat(path, &status) == 0;
        if (is_there && S_ISDIR(status.st_mode) && depth < MOST_DEPTH) {
            read_folder(walk, path, inner, depth + 1);
        } else if (is_there && S_ISREG(status.st_mode)) {
            read_file(walk, path, path + inner, O_NOFOLLOW);
        }
        free(entries[i]);
    }
    if (count >= 0) {
        free(entries);
    }
}

static struct archive *open_archive(const char *path) {
    struct archive *archive = archive_read_new();
    if (archive && (archive_read_support_format_zip(archive) != ARCHIVE_OK ||
                    archive_read_open_filename(archive, path, BLOCK) != ARCHIVE_OK)) {
        archive_read_free(archive);
        return NULL;
    }
    return archive;
}

static bool read_entry(struct archive *archive, Buffer *bytes) {
    for (ssize_t count = 1; count > 0;) {
        count = bytes->size <= LARGEST_FILE && buffer_reserve(bytes, BLOCK)
                    ? archive_read_data(archive, bytes->data + bytes->size, BLOCK)
                    : -1;
        if (count < 0) {
            return false;
        }
        bytes->size += (size_t)count;
    }
    return true;
}

/* libarchive gives names in the locale's encoding, and none at all if that can't hold them. */
static void read_archive(SourceWalk *walk, const char *path) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), usual = uselocale(utf8);
    struct archive *archive = open_archive(path);
    struct archive_entry *entry;
    int status = ARCHIVE_FATAL;
    while (archive && (status = archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
           status != ARCHIVE_EOF) {
        const char *name = archive_entry_filetype(entry) == AE_IFREG ? archive_entry_pathname(entry) : NULL;
        SourceFile file = {name, name && *name_in_path(name) != '.' ? language_of(name) : LANGUAGE_NONE,
                           .is_in_archive = true};
        if (is_wanted(walk, &file)) {
            take(walk, file, read_entry(archive, &walk->bytes));
        }
    }
    walk->unreadable += status != ARCHIVE_EOF;
    archive_read_free(archive);
    uselocale(usual);
    if (utf8) {
        freelocale(utf8);
    }
}

bool source_files_check(const char *root, Error *error) {
    struct stat status;
    if (stat(root, &status) != 0 || access(root, R_OK) != 0) {
        return fail(error, "cannot read %s: %m", root);
    }
    if (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && language_of(root))) {
        return true;
    }
    struct archive *archive = S_ISREG(status.st_mode) ? open_archive(root) : NULL;
    archive_read_free(archive);
    return archive || fail(error, "%s is not a folder, a jar, a zip or a source file", root);
}

void source_files_read(const char *root, SourceVisitor visitor) {
    SourceWalk walk = {visitor, .seen = 0};
    struct stat status;
    char path[PATH_MAX];
    if (stat(root, &status) == 0 && S_ISDIR(status.st_mode)) {
        snprintf(path, sizeof path, "%s", root);
        read_folder(&walk, path, strlen(path) + 1, 0);
    } else if (language_of(root)) {
        read_file(&walk, root, name_in_path(root), 0);
    } else {
        read_archive(&walk, root);
    }
    if (walk.unreadable) {
        log_message(LOG_WARN, "%s has files that can't be read, or are larger than 8 MB; %zu left out", root,
                    walk.unreadable);
    } else if (!walk.seen) {
        log_message(LOG_WARN, "%s has no .java, .kt or .scala file", root);
    }
    buffer_free(&walk.bytes);
}
