/* `jplumb push`: sends files, or follows folders until it is told to end. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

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

enum { MOST_TRIES = 8, PATIENCE_WITH_DAMAGE_S = 600 };

typedef enum {
    FATE_UNKNOWN,
    FATE_SENT,
    FATE_KEPT, /* all that the back end takes was accepted, but the file holds more */
    FATE_FAILED,
    FATE_UNFINISHED,
    FATE_IN_USE,
    FATE_STRANDED,
} Fate;

typedef struct {
    Outbox outbox;
    Courier courier;
    bool follows, is_ending, is_last_round;
    sigset_t endings;
    Table sent, settled; /* by parcel_key: 1, and the Fate of those that need no second look */
    size_t failures;
} Pusher;

typedef struct {
    Pusher *pusher;
    const Parcel *parcel;
    int fd;
    Delivery delivery;
    Warnings damage;
    Fate fate; /* set if the reading is broken off */
    Error trouble;
} Reading;

/* Other profilers claim no file, and the chunk that they are writing looks like a damaged one. */
static bool may_be_unfinished(const Parcel *parcel) {
    return (uint64_t)parcel->status.st_mtime + PATIENCE_WITH_DAMAGE_S > clock_read(CLOCK_REALTIME) / SECOND;
}

/* The chunk is in memory by now, so if the file is still as it was, the chunk is whole. */
static bool send_chunk(void *state, const Chunk *chunk, Error *error) {
    Reading *reading = state;
    struct stat now;
    if (file_lock_is_held(reading->fd, FILE_LOCK_WRITING) || fstat(reading->fd, &now) != 0 ||
        parcel_version(&now) != parcel_version(&reading->parcel->status)) {
        reading->fate = FATE_IN_USE;
    } else if (interner_count(&reading->damage) && may_be_unfinished(reading->parcel)) {
        reading->fate = FATE_UNFINISHED;
    } else if (!reading->fate &&
               !courier_send(&reading->pusher->courier, &reading->delivery, chunk, &reading->trouble)) {
        reading->fate = reading->delivery.is_stranded ? FATE_STRANDED : FATE_FAILED;
    }
    return !reading->fate || fail(error, "%s", reading->trouble.text);
}

static bool send_stream(void *state, Stream *stream, Error *error) {
    Reading *reading = state;
    bool read = reader_recognizes(stream)
                    ? reader_read(stream, (ChunkVisitor){send_chunk, reading, &reading->damage}, error)
                    : fail(error, "%s is not a JFR recording", stream->name);
    return stream_conclude(stream, read, &reading->damage, error);
}

static Fate read_and_send(Reading *reading, Error *error) {
    bool read = inputs_read_descriptor(reading->fd, reading->parcel->path,
                                       (InputReader){send_stream, reading, &reading->damage}, error);
    bool is_damaged = !read || interner_count(&reading->damage);
    print_warnings(&reading->delivery.warnings);
    if (reading->fate) {
        *error = reading->trouble;
        return reading->fate;
    }
    if (is_damaged && reading->pusher->follows && may_be_unfinished(reading->parcel)) {
        return FATE_UNFINISHED;
    }
    if (read) {
        print_warnings(&reading->damage);
        error_set(error, "%s was sent only in part, and is kept", reading->parcel->path);
    }
    return is_damaged || reading->delivery.is_refused ? FATE_FAILED : FATE_SENT;
}

/* A version's own key says that all which the back end takes was accepted; this one, that there is no more. */
static uint64_t key_of_completeness(uint64_t version) {
    return hash_word(version, 1);
}

static Fate send_rest(Reading *reading, uint64_t version, Error *error) {
    const Courier *courier = &reading->pusher->courier;
    uint64_t requests = courier->requests, bytes = courier->bytes;
    Fate fate = read_and_send(reading, error);
    if (fate != FATE_SENT) {
        return fate;
    }
    requests = courier->requests - requests;
    fate = journal_conclude(reading->delivery.journal, version, error) ? FATE_SENT : FATE_STRANDED;
    log_message(LOG_INFO, "sent %s: %s in %" PRIu64 " request%s", reading->parcel->path,
                quantity_rounded(QUANTITY_SIZE, courier->bytes - bytes).text, requests,
                requests == 1 ? "" : "s");
    return fate;
}

/* For a file that has been read to its end, with all of its requests accepted. */
static Fate judge_unsent(Reading *reading, uint64_t version, Error *error) {
    const Options *options = reading->pusher->outbox.options;
    const Unsent *unsent = &reading->delivery.unsent;
    if (unsent_is_empty(unsent)) {
        return journal_put(reading->delivery.journal, key_of_completeness(version), 1, error) ? FATE_SENT
                                                                                              : FATE_STRANDED;
    }
    bool is_kept = options->deletes && !options->force;
    Buffer names = {0};
    unsent_describe(unsent, &names);
    log_message(options->force ? LOG_INFO
                : is_kept      ? LOG_ERROR
                               : LOG_WARN,
                "%s %shas events that this back end does not get%s: %s", reading->parcel->path,
                is_kept ? "is kept: it " : "", is_kept ? " (--force deletes it even so)" : "",
                buffer_text(&names).data);
    buffer_free(&names);
    reading->pusher->failures += is_kept || (unsent->has_clock_samples && !options->force);
    return options->force ? FATE_SENT : FATE_KEPT;
}

static Fate send_or_check(Reading *reading, Error *error) {
    const Options *options = reading->pusher->outbox.options;
    const Parcel *parcel = reading->parcel;
    Delivery *delivery = &reading->delivery;
    uint64_t version = parcel_version(&parcel->status);
    delivery->was_sent = journal_get(delivery->journal, version);
    if (delivery->was_sent) {
        log_message(parcel->is_in_folder ? LOG_DEBUG : LOG_INFO, "%s was sent before", parcel->path);
        bool may_be_deleted = options->deletes || options->max_size;
        if (!may_be_deleted || options->force || journal_get(delivery->journal, key_of_completeness(version))) {
            return FATE_SENT;
        }
    }
    Fate fate = delivery->was_sent ? read_and_send(reading, error) : send_rest(reading, version, error);
    return fate == FATE_SENT ? judge_unsent(reading, version, error) : fate;
}

static Fate send_open_file(Pusher *pusher, const Parcel *parcel, int fd, Error *error) {
    char path[PATH_MAX];
    Journal journal;
    outbox_inherit_journal(&pusher->outbox, parcel->path);
    outbox_journal_path(&pusher->outbox, parcel->path, path);
    Reading reading = {pusher, parcel, fd, .delivery.journal = &journal};
    Fate fate = journal_open(&journal, path, error) ? send_or_check(&reading, error) : FATE_STRANDED;
    journal_close(&journal);
    delivery_free(&reading.delivery);
    interner_free(&reading.damage);
    return fate;
}

static Fate send_file(Pusher *pusher, const Parcel *parcel, Error *error) {
    int fd = open(parcel->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (parcel->is_in_folder ? O_NOFOLLOW : 0));
    if (fd < 0) {
        error_set(error, "cannot read %s: %m", parcel->path);
        return errno == ENOENT ? FATE_UNKNOWN : FATE_FAILED;
    }
    Fate fate =
        file_lock_is_held(fd, FILE_LOCK_WRITING) ? FATE_IN_USE : send_open_file(pusher, parcel, fd, error);
    close(fd);
    return fate;
}

static Fate settle(Pusher *pusher, const Parcel *parcel, Fate before, Error *error) {
    bool is_known = before == FATE_SENT || before == FATE_KEPT || before == FATE_FAILED ||
                    (before == FATE_UNFINISHED && may_be_unfinished(parcel));
    Fate fate = is_known ? before : send_file(pusher, parcel, error);
    if (fate == FATE_FAILED && !is_known) {
        pusher->failures += failure(error);
    } else if (fate == FATE_UNFINISHED && pusher->is_last_round) {
        log_message(LOG_ERROR,
                    "%s is unfinished or damaged; the rest is sent once it has not changed for ten minutes",
                    parcel->path);
        pusher->failures++;
    } else if (fate == FATE_IN_USE && pusher->is_last_round) {
        log_message(parcel->is_in_folder ? LOG_INFO : LOG_ERROR, "%s is still being written, and was not sent",
                    parcel->path);
        pusher->failures += !parcel->is_in_folder;
    } else if (fate == FATE_SENT && pusher->outbox.options->deletes &&
               !outbox_delete(&pusher->outbox, parcel) && errno != EBUSY && !is_known) {
        log_message(LOG_WARN, "cannot delete %s: %m", parcel->path);
    }
    return fate;
}

static bool go_round(Pusher *pusher, Error *error) {
    Buffer parcels = {0};
    Table settled = {0}, sent = {0};
    bool goes_on = outbox_list(&pusher->outbox, &parcels, error);
    if (goes_on) {
        outbox_forget_the_gone(&pusher->outbox, &parcels);
    }
    for (size_t i = 0; goes_on && i < BUFFER_COUNT(&parcels, Parcel); i++) {
        const Parcel *parcel = &BUFFER_ITEMS(&parcels, Parcel)[i];
        uint64_t key = parcel_key(parcel);
        Fate fate = settle(pusher, parcel, (Fate)table_get(&pusher->settled, key), error);
        goes_on = fate != FATE_STRANDED;
        if (fate) {
            table_put(&settled, key, fate);
        }
        if (fate == FATE_SENT) {
            table_put(&sent, key, 1);
            table_put(&pusher->sent, key, 1); /* for a wait in this round */
        }
    }
    table_free(&pusher->settled);
    table_free(&pusher->sent);
    pusher->settled = settled;
    pusher->sent = sent;
    outbox_free_list(&parcels);
    if (goes_on) {
        pusher->failures += outbox_keep_within_limit(&pusher->outbox, &pusher->sent);
    }
    return goes_on;
}

/* After a first signal, a second one ends the process at once. */
static void sleep_unless_ended(Pusher *pusher, uint64_t duration) {
    struct timespec pause = clock_timespec(duration);
    if (sigtimedwait(&pusher->endings, NULL, &pause) > 0) {
        pusher->is_ending = true;
        sigprocmask(SIG_UNBLOCK, &pusher->endings, NULL);
    }
}

/* The folder fills while the back end is away, so its limit is seen to meanwhile. */
static bool wait_for_back_end(void *state, unsigned tries, uint64_t duration) {
    Pusher *pusher = state;
    if (pusher->is_ending || (!pusher->follows && tries >= MOST_TRIES)) {
        return false;
    }
    for (uint64_t now = clock_now(), end = now + duration; now < end && !pusher->is_ending; now = clock_now()) {
        pusher->failures += outbox_keep_within_limit(&pusher->outbox, &pusher->sent);
        sleep_unless_ended(pusher, MIN(end - now, SECOND));
    }
    return true;
}

static bool push_all(Pusher *pusher, Error *error) {
    sigemptyset(&pusher->endings);
    if (pusher->follows) {
        sigaddset(&pusher->endings, SIGINT);
        sigaddset(&pusher->endings, SIGTERM);
        sigprocmask(SIG_BLOCK, &pusher->endings, NULL);
        log_message(LOG_INFO, "sending each finished recording to %s", pusher->courier.destination->shown);
    }
    while (!pusher->is_last_round) {
        pusher->is_last_round = !pusher->follows || pusher->is_ending;
        if (!go_round(pusher, error)) {
            return false;
        }
        if (!pusher->is_last_round && !pusher->is_ending) {
            sleep_unless_ended(pusher, SECOND);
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
    Pusher pusher = {.outbox = {options, 0, arguments->words, arguments->word_count},
                     .courier = {&destination, options, &auditor, wait_for_back_end, &pusher, .requests = 0}};
    bool has_folder = false;
    int status;
    if (!destination_init(&destination, options, &error) || !courier_init(&pusher.courier, &error)) {
        status = misuse(&error);
    } else {
        pusher.outbox.destination = hash_bytes(destination.shown, strlen(destination.shown));
        bool ready = check_paths(arguments, &has_folder, &error);
        pusher.follows = has_folder && !options->once;
        status = !ready || !push_all(&pusher, &error) ? failure(&error)
                 : pusher.failures                    ? EXIT_FAILURE
                                                      : EXIT_SUCCESS;
    }
    courier_free(&pusher.courier);
    destination_free(&destination);
    table_free(&pusher.settled);
    table_free(&pusher.sent);
    return status;
}
