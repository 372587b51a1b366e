#include "cli/inputs.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/choice.h"
#include "audit/audit.h"
#include "base/libc.h"
#include "base/log.h"
#include "base/sink.h"
#include "jfr/reader.h"
#include "os/file.h"
#include "os/file_lock.h"
#include "profile/load.h"

/* Limits against decompression bombs. Recordings compress to about a tenth, and collapsed stacks to a
 * hundredth. */
enum { BLOCK = 256 * 1024, ALWAYS_ALLOWED_SIZE = 64 * MEGABYTE, MOST_EXPANSION = 500, MOST_FOLDER_DEPTH = 2 };

typedef struct {
    struct archive *archive;
    Stream *stream;
    uint64_t output_size;
} Decompressor;

static const char *error_text_of(struct archive *archive) {
    const char *text = archive_error_string(archive);
    return text ? text : "it is damaged";
}

static ssize_t decompress(void *source, void *bytes, size_t size, Error *error) {
    Decompressor *decompressor = source;
    ssize_t count = archive_read_data(decompressor->archive, bytes, size);
    if (count < 0) {
        error_set(error, "%s", error_text_of(decompressor->archive));
        return -1;
    }
    decompressor->output_size += (uint64_t)count;
    if (decompressor->output_size >
        ALWAYS_ALLOWED_SIZE + MOST_EXPANSION * (uint64_t)archive_filter_bytes(decompressor->archive, -1)) {
        error_set(error, "it unpacks to over %d times its size; if that is right, unpack it first",
                  MOST_EXPANSION);
        decompressor->stream->hit_limit = true;
        return -1;
    }
    return count;
}

/* The results of reading a folder or an archive. An unreadable file is only a warning, unless all are. */
typedef struct {
    size_t good;
    bool refused;
    Error first;
} ReadResults;

static void add_result(ReadResults *results, bool read, const Error *error, Warnings *warnings) {
    results->good += read;
    if (!read) {
        results->first = *results->first.text ? results->first : *error;
        warn(warnings, "%s", error->text);
    }
}

static bool check_results(const ReadResults *results, const char *name, Error *error) {
    if (results->refused || results->good) {
        return !results->refused;
    }
    return *results->first.text ? fail(error, "%s", results->first.text)
                                : fail(error, "%s holds no recording", name);
}

static bool read_entries(struct archive *archive, const char *name, InputReader reader, Error *error) {
    Decompressor decompressor = {.archive = archive};
    ReadResults results = {0};
    struct archive_entry *entry;
    int status;
    while (!results.refused && (status = archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
           status != ARCHIVE_EOF) {
        const char *inner = archive_entry_pathname(entry);
        bool in_zip = archive_format(archive) != ARCHIVE_FORMAT_RAW;
        if (!in_zip || (archive_entry_filetype(entry) == AE_IFREG && !(inner && *name_in_path(inner) == '.'))) {
            Stream stream = {name, decompress, &decompressor, .offset = 0};
            decompressor.stream = &stream;
            add_result(&results, reader.read(reader.state, &stream, error), error, reader.warnings);
            results.refused = stream.hit_limit;
            status = *stream.error.text ? ARCHIVE_EOF : status;
            stream_free(&stream);
            if (status == ARCHIVE_EOF) {
                break;
            }
        }
    }
    if (status < ARCHIVE_WARN) {
        add_result(&results, fail(error, "cannot read %s: %s", name, error_text_of(archive)), error,
                   reader.warnings);
    } else if (archive_format(archive) == ARCHIVE_FORMAT_EMPTY) {
        return fail(error, "%s is empty", name);
    }
    return check_results(&results, name, error);
}

bool inputs_read_descriptor(int fd, const char *name, InputReader reader, Error *error) {
    struct archive *archive = archive_read_new();
    if (!archive) {
        return fail(error, "out of memory");
    }
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_zip_streamable(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    bool read = archive_read_open_fd(archive, fd, BLOCK) == ARCHIVE_OK
                    ? read_entries(archive, name, reader, error)
                    : fail(error, "cannot read %s at offset 0: %s", name, error_text_of(archive));
    archive_read_free(archive);
    return read;
}

/* A plain recording that nobody writes to is mapped, which saves copying it. */
static bool read_file(int fd, const char *path, InputReader reader, Error *error) {
    char start[JFR_HEADER_SIZE];
    if (pread(fd, start, sizeof start, 0) != sizeof start ||
        !reader_recognizes_start((Text){start, sizeof start}) || lseek(fd, 0, SEEK_CUR) != 0) {
        return inputs_read_descriptor(fd, path, reader, error);
    }
    Stream stream = stream_of_descriptor(path, &fd);
    stream.is_mappable = !file_lock_is_held(fd, FILE_LOCK_WRITING) && !file_lock_is_held(fd, FILE_LOCK_IN_USE);
    bool read = reader.read(reader.state, &stream, error);
    stream_free(&stream);
    return read;
}

static bool read_path(const char *path, unsigned depth, InputReader reader, Error *error);

static bool is_worth_reading(const char *path, unsigned depth) {
    struct stat status;
    const char *name = name_in_path(path);
    return *name != '.' && stat(path, &status) == 0 &&
           (S_ISDIR(status.st_mode)
                ? depth < MOST_FOLDER_DEPTH
                : S_ISREG(status.st_mode) && (strcasestr(name, ".jfr") || strcasestr(name, ".collapsed")));
}

/* The JDK keeps its chunks one folder down from the repository that the user named. */
static bool read_folder(const char *folder, unsigned depth, InputReader reader, Error *error) {
    struct dirent **entries;
    ReadResults results = {0};
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        return fail(error, "cannot read %s: %m", folder);
    }
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", folder, text_ends_with(text_of(folder), "/") ? "" : "/",
                 entries[i]->d_name);
        if (is_worth_reading(path, depth + 1)) {
            add_result(&results, read_path(path, depth + 1, reader, error), error, reader.warnings);
        }
        free(entries[i]);
    }
    free(entries);
    return check_results(&results, folder, error);
}

static bool read_path(const char *path, unsigned depth, InputReader reader, Error *error) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0) {
        return fail(error, "cannot read %s: %m", path);
    }
    bool read =
        S_ISDIR(status.st_mode) ? read_folder(path, depth, reader, error) : read_file(fd, path, reader, error);
    close(fd);
    return read;
}

bool inputs_read(Inputs *inputs, InputReader reader, Error *error) {
    bool read = true;
    for (size_t i = 0; read && i < inputs->count; i++) {
        if (strcmp(inputs->paths[i], "-") != 0) {
            read = read_path(inputs->paths[i], 0, reader, error);
            continue;
        }
        if (inputs->stdin_copy) {
            lseek(inputs->stdin_copy, 0, SEEK_SET);
        }
        read = inputs_read_descriptor(inputs->stdin_copy, "standard input", reader, error);
    }
    return read;
}

static bool copy_standard_input(Inputs *inputs, Error *error) {
    char block[64 * KILOBYTE];
    bool copied = (inputs->stdin_copy = file_open_scratch(error)) >= 0;
    for (ssize_t count = 1; copied && count > 0;) {
        count = read(STDIN_FILENO, block, sizeof block);
        copied = (count >= 0 &&
                  sink_write_to_descriptor(&inputs->stdin_copy, (Text){block, (size_t)count}, error)) ||
                 fail(error, "cannot copy standard input to /tmp: %m");
    }
    return copied;
}

static bool survey_one(void *survey, Stream *stream, Error *error) {
    return stream_conclude(stream, window_scan_read(survey, stream, error), NULL, error);
}

bool inputs_survey(Inputs *inputs, const Options *options, Window *window, TimeRange *whole, Error *error) {
    struct stat status;
    for (size_t i = 0; i < inputs->count; i++) {
        if (strcmp(inputs->paths[i], "-") == 0 && !inputs->stdin_copy && !copy_standard_input(inputs, error)) {
            return false;
        }
        if (stat(inputs->paths[i], &status) == 0 && S_ISFIFO(status.st_mode)) {
            return fail(error, "%s is a pipe, and this needs to read it twice; pass it as - on standard input",
                        inputs->paths[i]);
        }
    }
    WindowScan survey = {.options = options};
    bool read = inputs_read(inputs, (InputReader){survey_one, &survey, NULL}, error);
    *whole = survey.whole;
    read = read && window_from_scan(&survey, window, error);
    window_scan_free(&survey);
    return read;
}

bool inputs_load_into(Inputs *inputs, Profile *profile, Error *error) {
    const Options *options = profile->options;
    if (window_is_asked_for(options) &&
        !inputs_survey(inputs, options, &profile->window, &(TimeRange){0, 0}, error)) {
        return false;
    }
    profile->auditor = profile->auditor ? profile->auditor : &auditor;
    Loading *loading = loading_begin(profile);
    bool has_read =
        loading && inputs_read(inputs, (InputReader){loading_read, loading, loading_warnings(loading)}, error);
    if (!loading_end(loading, has_read, error)) {
        return false;
    }
    profile_finish(profile);
    return !profile->failed || fail(error, "out of memory");
}

bool inputs_load(Inputs *inputs, const Options *options, Detail detail, Profile *profile, Error *error) {
    bool loaded = profile_init(profile, options, detail, error) && inputs_load_into(inputs, profile, error);
    if (loaded) {
        print_warnings(&profile->warnings);
    }
    return loaded;
}

bool inputs_choose(const Profile *profile, const Series **series, Error *error) {
    if (!profile_choose(profile, series, error)) {
        return false;
    }
    const Options *options = profile->options;
    const Series *chosen = *series;
    Buffer others = {0};
    FOR_EACH_SERIES(other, profile) {
        if (*options->source || other == chosen || !other->events ||
            !(other->kind->choose_help || other->kind->is_snapshot)) {
            continue;
        }
        if (other->kind == chosen->kind) {
            buffer_printf(&others, ", --source %.*s", (int)strcspn(other->rule->source, "+"),
                          other->rule->source);
        } else if (!options->kind && !profile->detail.all_kinds &&
                   other == profile_best_of(profile, other->key.kind)) {
            buffer_printf(&others, ", --%s", other->kind->name);
        }
    }
    if (others.size || (!options->kind && !*options->source && chosen->kind->priority < PRIORITY_LIKE_CPU)) {
        log_message(LOG_INFO, "using the %s samples, from %s%s%s", chosen->kind->name, chosen->rule->source,
                    others.size ? "; for the others, use" : "", others.size ? (char *)others.data + 1 : "");
    }
    buffer_free(&others);
    return true;
}

void print_warnings(const Warnings *warnings) {
    for (uint32_t i = 1; i <= interner_count(warnings); i++) {
        Text text = interner_get(warnings, i);
        log_message(LOG_WARN, "%.*s", (int)text.size, text.data);
    }
}
