/* `jplumb push`: sends files, or watches folders until SIGINT or SIGTERM. push/uploader.h has the design. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef JPLUMB_STATIC
#include <nss.h>
#endif

#include "audit/audit.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "jfr/reader.h"
#include "os/clock.h"
#include "os/file_lock.h"
#include "push/upload_queue.h"
#include "push/uploader.h"

enum { MOST_TRIES = 8, UNFINISHED_TIMEOUT_S = 600 };

typedef enum {
    FILE_UNKNOWN,
    FILE_SENT,
    FILE_KEPT, /* all that the back end takes was accepted, but the file holds more */
    FILE_FAILED,
    FILE_UNFINISHED,
    FILE_IN_USE,
    FILE_FATAL, /* a failure that any other file would meet too */
} FileOutcome;

typedef struct {
    UploadQueue queue;
    Uploader uploader;
    bool follows, is_stopping, is_last_round;
    sigset_t stop_signals;
    Table sent, outcomes; /* by pending_file_key: 1 if sent, and the last FileOutcome */
    size_t failures;
} Pusher;

typedef struct {
    Pusher *pusher;
    const PendingFile *file;
    int fd;
    FileUpload upload;
    Warnings damage;
    FileOutcome outcome; /* set if the upload is broken off */
    Error error;
} FileJob;

/* Other profilers don't lock their files, and the chunk that they are writing looks like a damaged one. */
static bool may_be_unfinished(const PendingFile *file) {
    return (uint64_t)file->status.st_mtime + UNFINISHED_TIMEOUT_S > clock_read(CLOCK_REALTIME) / SECOND;
}

/* The chunk is in memory by now, so if the file is still as it was, the chunk is whole. */
static bool send_chunk(void *state, const Chunk *chunk, Error *error) {
    FileJob *job = state;
    struct stat now;
    if (file_lock_is_held(job->fd, FILE_LOCK_WRITING) || fstat(job->fd, &now) != 0 ||
        pending_file_version(&now) != pending_file_version(&job->file->status)) {
        job->outcome = FILE_IN_USE;
    } else if (interner_count(&job->damage) && may_be_unfinished(job->file)) {
        job->outcome = FILE_UNFINISHED;
    } else if (!job->outcome && !uploader_send(&job->pusher->uploader, &job->upload, chunk, &job->error)) {
        job->outcome = job->upload.is_fatal ? FILE_FATAL : FILE_FAILED;
    }
    return !job->outcome || fail(error, "%s", job->error.text);
}

static bool send_stream(void *state, Stream *stream, Error *error) {
    FileJob *job = state;
    bool read = reader_recognizes(stream)
                    ? reader_read(stream, (ChunkVisitor){send_chunk, job, &job->damage}, error)
                    : fail(error, "%s is not a JFR recording", stream->name);
    return stream_conclude(stream, read, &job->damage, error);
}

static FileOutcome read_and_send(FileJob *job, Error *error) {
    bool read =
        inputs_read_descriptor(job->fd, job->file->path, (InputReader){send_stream, job, &job->damage}, error);
    bool is_damaged = !read || interner_count(&job->damage);
    print_warnings(&job->upload.warnings);
    if (job->outcome) {
        *error = job->error;
        return job->outcome;
    }
    if (is_damaged && job->pusher->follows && may_be_unfinished(job->file)) {
        return FILE_UNFINISHED;
    }
    if (read) {
        print_warnings(&job->damage);
        error_set(error, "%s was sent only in part, and is kept", job->file->path);
    }
    return is_damaged || job->upload.is_refused ? FILE_FAILED : FILE_SENT;
}

/* In the journal, a file's version means that the back end accepted all that it takes. This key means that the
 * file holds nothing else. */
static uint64_t key_of_completeness(uint64_t version) {
    return hash_word(version, 1);
}

static FileOutcome send_rest(FileJob *job, uint64_t version, Error *error) {
    const Uploader *uploader = &job->pusher->uploader;
    uint64_t requests = uploader->requests, bytes = uploader->bytes;
    FileOutcome outcome = read_and_send(job, error);
    if (outcome != FILE_SENT) {
        return outcome;
    }
    requests = uploader->requests - requests;
    outcome = journal_compact(job->upload.journal, version, error) ? FILE_SENT : FILE_FATAL;
    log_message(LOG_INFO, "sent %s: %s in %" PRIu64 " request%s", job->file->path,
                quantity_rounded(QUANTITY_SIZE, uploader->bytes - bytes).text, requests,
                requests == 1 ? "" : "s");
    return outcome;
}

/* For a file that has been read to its end, with all of its requests accepted. */
static FileOutcome report_unsent(FileJob *job, uint64_t version, Error *error) {
    const Options *options = job->pusher->queue.options;
    const Unsent *unsent = &job->upload.unsent;
    if (unsent_is_empty(unsent)) {
        return journal_put(job->upload.journal, key_of_completeness(version), 1, error) ? FILE_SENT
                                                                                        : FILE_FATAL;
    }
    bool is_kept = options->deletes && !options->force;
    Buffer names = {0};
    unsent_describe(unsent, &names);
    log_message(options->force ? LOG_INFO
                : is_kept      ? LOG_ERROR
                               : LOG_WARN,
                "%s %shas events that cannot be sent to this back end%s: %s", job->file->path,
                is_kept ? "is kept: it " : "", is_kept ? " (--force deletes it even so)" : "",
                buffer_text(&names).data);
    buffer_free(&names);
    job->pusher->failures += is_kept || (unsent->has_clock_samples && !options->force);
    return options->force ? FILE_SENT : FILE_KEPT;
}

static FileOutcome send_or_check(FileJob *job, Error *error) {
    const Options *options = job->pusher->queue.options;
    const PendingFile *file = job->file;
    FileUpload *upload = &job->upload;
    uint64_t version = pending_file_version(&file->status);
    upload->was_sent = journal_get(upload->journal, version);
    if (upload->was_sent) {
        log_message(file->is_in_folder ? LOG_DEBUG : LOG_INFO, "%s was sent before", file->path);
        bool may_be_deleted = options->deletes || options->max_size;
        if (!may_be_deleted || options->force || journal_get(upload->journal, key_of_completeness(version))) {
            return FILE_SENT;
        }
    }
    FileOutcome outcome = upload->was_sent ? read_and_send(job, error) : send_rest(job, version, error);
    return outcome == FILE_SENT ? report_unsent(job, version, error) : outcome;
}

static FileOutcome send_open_file(Pusher *pusher, const PendingFile *file, int fd, Error *error) {
    char path[PATH_MAX];
    Journal journal;
    upload_queue_inherit_journal(&pusher->queue, file->path);
    upload_queue_journal_path(&pusher->queue, file->path, path);
    FileJob job = {pusher, file, fd, .upload.journal = &journal};
    FileOutcome outcome = journal_open(&journal, path, error) ? send_or_check(&job, error) : FILE_FATAL;
    journal_close(&journal);
    file_upload_free(&job.upload);
    interner_free(&job.damage);
    return outcome;
}

static FileOutcome send_file(Pusher *pusher, const PendingFile *file, Error *error) {
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (file->is_in_folder ? O_NOFOLLOW : 0));
    if (fd < 0) {
        error_set(error, "cannot read %s: %m", file->path);
        return errno == ENOENT ? FILE_UNKNOWN : FILE_FAILED;
    }
    FileOutcome outcome =
        file_lock_is_held(fd, FILE_LOCK_WRITING) ? FILE_IN_USE : send_open_file(pusher, file, fd, error);
    close(fd);
    return outcome;
}

static FileOutcome process_file(Pusher *pusher, const PendingFile *file, FileOutcome before, Error *error) {
    bool is_known = before == FILE_SENT || before == FILE_KEPT || before == FILE_FAILED ||
                    (before == FILE_UNFINISHED && may_be_unfinished(file));
    FileOutcome outcome = is_known ? before : send_file(pusher, file, error);
    if (outcome == FILE_FAILED && !is_known) {
        pusher->failures += failure(error);
    } else if (outcome == FILE_UNFINISHED && pusher->is_last_round) {
        log_message(LOG_ERROR,
                    "%s is unfinished or damaged; the rest is sent once it has not changed for ten minutes",
                    file->path);
        pusher->failures++;
    } else if (outcome == FILE_IN_USE && pusher->is_last_round) {
        log_message(file->is_in_folder ? LOG_INFO : LOG_ERROR, "%s is still being written, and was not sent",
                    file->path);
        pusher->failures += !file->is_in_folder;
    } else if (outcome == FILE_SENT && pusher->queue.options->deletes &&
               !upload_queue_delete(&pusher->queue, file) && errno != EBUSY && !is_known) {
        log_message(LOG_WARN, "cannot delete %s: %m", file->path);
    }
    return outcome;
}

static bool push_round(Pusher *pusher, Error *error) {
    Buffer files = {0};
    Table outcomes = {0}, sent = {0};
    bool goes_on = upload_queue_list(&pusher->queue, &files, error);
    if (goes_on) {
        upload_queue_prune_journals(&pusher->queue, &files);
    }
    for (size_t i = 0; goes_on && i < BUFFER_COUNT(&files, PendingFile); i++) {
        const PendingFile *file = &BUFFER_ITEMS(&files, PendingFile)[i];
        uint64_t key = pending_file_key(file);
        FileOutcome outcome = process_file(pusher, file, (FileOutcome)table_get(&pusher->outcomes, key), error);
        goes_on = outcome != FILE_FATAL;
        if (outcome) {
            table_put(&outcomes, key, outcome);
        }
        if (outcome == FILE_SENT) {
            table_put(&sent, key, 1);
            table_put(&pusher->sent, key, 1); /* for a wait in this round */
        }
    }
    table_free(&pusher->outcomes);
    table_free(&pusher->sent);
    pusher->outcomes = outcomes;
    pusher->sent = sent;
    upload_queue_free_list(&files);
    if (goes_on) {
        pusher->failures += upload_queue_keep_within_limit(&pusher->queue, &pusher->sent);
    }
    return goes_on;
}

/* After a first signal, a second one ends the process at once. */
static void sleep_until_signal(Pusher *pusher, uint64_t duration) {
    struct timespec pause = clock_timespec(duration);
    if (sigtimedwait(&pusher->stop_signals, NULL, &pause) > 0) {
        pusher->is_stopping = true;
        sigprocmask(SIG_UNBLOCK, &pusher->stop_signals, NULL);
    }
}

/* The folder keeps filling while the back end is down, so --maxsize is enforced during the wait. */
static bool wait_for_back_end(void *state, unsigned tries, uint64_t duration) {
    Pusher *pusher = state;
    if (pusher->is_stopping || (!pusher->follows && tries >= MOST_TRIES)) {
        return false;
    }
    for (uint64_t now = clock_now(), end = now + duration; now < end && !pusher->is_stopping;
         now = clock_now()) {
        pusher->failures += upload_queue_keep_within_limit(&pusher->queue, &pusher->sent);
        sleep_until_signal(pusher, MIN(end - now, SECOND));
    }
    return true;
}

static bool push_all(Pusher *pusher, Error *error) {
    sigemptyset(&pusher->stop_signals);
    if (pusher->follows) {
        sigaddset(&pusher->stop_signals, SIGINT);
        sigaddset(&pusher->stop_signals, SIGTERM);
        sigprocmask(SIG_BLOCK, &pusher->stop_signals, NULL);
        log_message(LOG_INFO, "sending each finished recording to %s",
                    pusher->uploader.destination->display_url);
    }
    while (!pusher->is_last_round) {
        pusher->is_last_round = !pusher->follows || pusher->is_stopping;
        if (!push_round(pusher, error)) {
            return false;
        }
        if (!pusher->is_last_round && !pusher->is_stopping) {
            sleep_until_signal(pusher, SECOND);
        }
    }
    return true;
}

static bool check_paths(const Arguments *arguments, bool *has_folder, Error *error) {
    const Options *options = &arguments->options;
    struct stat status;
    for (size_t i = 0; i < arguments->word_count; i++) {
        const char *path = arguments->words[i];
        bool is_there = stat(path, &status) == 0;
        if (!is_there && strcmp(path, "-") != 0) {
            return fail(error, "cannot read %s: %m", path);
        }
        if (!is_there || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
            return fail(error, "%s is no file or folder; push needs one that it can read again", path);
        }
        *has_folder |= S_ISDIR(status.st_mode);
    }
    if (*options->state_folder && mkdir(options->state_folder, 0777) != 0 && errno != EEXIST) {
        return fail(error, "cannot make %s: %m", options->state_folder);
    }
    return *has_folder || !options->max_size || fail(error, "--maxsize limits a folder, and none is named");
}

int push_command(Arguments *arguments) {
    const Options *options = &arguments->options;
    Error error;
    Destination destination;
    Pusher pusher = {.queue = {options, 0, arguments->words, arguments->word_count},
                     .uploader = {&destination, options, &auditor, wait_for_back_end, &pusher, .requests = 0}};
    bool has_folder = false;
    int status;
#ifdef JPLUMB_STATIC
    __nss_configure_lookup("hosts",
                           "files dns"); /* any other way would load the host's C library beside ours */
#endif
    if (!destination_init(&destination, options, &error) || !uploader_init(&pusher.uploader, &error)) {
        status = usage_error(&error);
    } else {
        pusher.queue.destination = hash_bytes(destination.display_url, strlen(destination.display_url));
        bool ready = check_paths(arguments, &has_folder, &error);
        pusher.follows = has_folder && !options->once;
        status = !ready || !push_all(&pusher, &error) ? failure(&error)
                 : pusher.failures                    ? EXIT_FAILURE
                                                      : EXIT_SUCCESS;
    }
    uploader_free(&pusher.uploader);
    destination_free(&destination);
    table_free(&pusher.outcomes);
    table_free(&pusher.sent);
    return status;
}
