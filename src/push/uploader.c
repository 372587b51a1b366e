#include "push/uploader.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "os/clock.h"
#include "push/request_times.h"

enum { LONGEST_BACKOFF_S = 30, LONGEST_EXPLANATION = 300 };

typedef enum { ACCEPTED, ACCEPTED_IN_PART, TOO_LARGE, REFUSED, AGAIN, STRANDED } Answer;

/* Under it the journal notes that only a part of a request was taken. Sending it again would double the rest.
 */
static uint64_t key_of_rejection(uint64_t lane_key) {
    return ~lane_key;
}

bool courier_init(Courier *courier, Error *error) {
    courier->http.destination = courier->destination;
    courier->protocol = courier->destination->is_pyroscope ? &pyroscope_protocol : &otlp_protocol;
    if (pairs_get(&courier->destination->labels, JVM_LABEL)) {
        return fail(error, "push sets the label " JVM_LABEL " itself; choose another key");
    }
    return courier->protocol->accepts_labels(&courier->destination->labels, error);
}

/* `remark` is left empty if the reply is a plain yes. */
static Answer interpret(const Courier *courier, const Reply *reply, Error *remark) {
    const char *url = courier->destination->shown;
    if (!reply->status) {
        error_set(remark, "no answer from %s: %s", url, reply->silence.text);
        return AGAIN;
    }
    bool rejects = false, is_yes = reply->status / 100 == 2;
    Text words = courier->protocol->explain(reply, &rejects);
    words.size = MIN(words.size, LONGEST_EXPLANATION);
    while (words.size && isspace((unsigned char)words.data[words.size - 1])) {
        words.size--;
    }
    *remark->text = '\0';
    if (!is_yes || rejects || words.size) {
        error_set(remark, "%s answered %ld%s%s%.*s", url, reply->status, rejects ? ", but rejected a part" : "",
                  words.size ? ": " : "", (int)words.size, words.data);
    }
    if (is_yes) {
        return rejects ? ACCEPTED_IN_PART : ACCEPTED;
    }
    if (courier->protocol->is_passing_trouble(reply->status)) {
        return AGAIN;
    }
    bool is_about_the_body = reply->status == 400 || reply->status == 422 || reply->status == 500;
    return reply->status == 413 ? TOO_LARGE : is_about_the_body ? REFUSED : STRANDED;
}

/* The pauses double, and are up to a quarter shorter by chance, so that a fleet does not come back at once. */
static Answer post_patiently(Courier *courier, const Post *request, Error *remark) {
    uint64_t backoff = SECOND;
    for (unsigned tries = 1;; tries++, backoff = MIN(2 * backoff, LONGEST_BACKOFF_S * SECOND)) {
        Reply reply;
        Answer answer =
            http_post(&courier->http, request, &reply, remark) ? interpret(courier, &reply, remark) : STRANDED;
        buffer_free(&reply.body);
        if (answer != AGAIN) {
            return answer;
        }
        if (tries == 1) {
            log_message(LOG_WARN, "%s; trying again", remark->text);
        }
        uint64_t pause =
            reply.retry_after ? reply.retry_after : backoff - hash_word(0, clock_now()) % (backoff / 4);
        if (!courier->wait(courier->waiter, tries, pause)) {
            return STRANDED;
        }
    }
}

static Answer send_run(Courier *courier, const Cargo *cargo, PartTimes *times, unsigned lane, RunKey part,
                       Error *remark) {
    Run run = {lane, part.skipped, part.count, part_times_find(times, part)};
    Post request = {0};
    Answer answer = TOO_LARGE;
    if (!courier->protocol->pack(cargo, run, &request, remark)) {
        answer = REFUSED;
    } else if (!request.body.size) {
        answer = ACCEPTED;
    } else if (request.body.size > courier->options->max_body) {
        error_set(remark, "a request with one sample is larger than --maxbody");
    } else if (!part_times_take(times, part, remark)) {
        answer = STRANDED;
    } else if ((answer = post_patiently(courier, &request, remark)) <= ACCEPTED_IN_PART) {
        courier->requests++;
        courier->bytes += request.body.size;
    }
    buffer_free(&request.body);
    buffer_free(&request.query);
    return answer;
}

static bool send_lane(Courier *courier, Delivery *delivery, const Cargo *cargo, PartTimes *times, unsigned lane,
                      uint64_t key, Error *error) {
    uint32_t most = MOST_ITEMS, items = cargo->items[lane];
    if (items && journal_get(delivery->journal, key_of_rejection(key))) {
        delivery->is_refused = true;
        warn(&delivery->warnings, "%s: a part was rejected when it was sent before", cargo->chunk->file);
    }
    uint64_t sent = items ? journal_get(delivery->journal, key) : 0;
    for (uint32_t repeated = part_times_count_before(times, (RunKey){key, (uint32_t)sent, 0}); sent < items;
         repeated = 0) {
        RunKey part = {key, (uint32_t)sent, MIN(repeated ? repeated : most, items - (uint32_t)sent)};
        Error remark = {""};
        Answer answer = send_run(courier, cargo, times, lane, part, &remark);
        if (answer == TOO_LARGE && part.count > 1) {
            most = (part.count + 1) / 2;
            continue;
        }
        if (answer == STRANDED) {
            return fail(error, "%s", remark.text);
        }
        if (*remark.text) {
            warn(&delivery->warnings, "%s: %s", cargo->chunk->file, remark.text);
        }
        delivery->is_refused |= answer != ACCEPTED;
        if (answer > ACCEPTED_IN_PART) {
            break;
        }
        sent += part.count;
        if ((answer == ACCEPTED_IN_PART && !journal_put(delivery->journal, key_of_rejection(key), 1, error)) ||
            !journal_put(delivery->journal, key, sent, error)) {
            return false;
        }
    }
    return true;
}

/* Not its offset, which changes when the agent cuts old chunks off. A file may hold the same chunk twice. One
 * that is cut off has other sums than the whole, so it counts as another. */
static uint64_t key_of(Delivery *delivery, const Chunk *chunk) {
    const ChunkHeader *header = &chunk->header;
    uint64_t key = hash_word(hash_word(header->size - chunk->bytes.size, header->start_time), header->duration);
    while (table_get(&delivery->chunks_seen, key)) {
        key = hash_word(key, 0);
    }
    table_put(&delivery->chunks_seen, key, 1);
    return key;
}

static bool send_lanes(Courier *courier, Delivery *delivery, const Cargo *cargo, uint64_t key, Error *error) {
    PartTimes times;
    bool sent = part_times_init(&times, delivery->journal, &delivery->origin, error);
    for (unsigned lane = 0; sent && lane < MOST_LANES; lane++) {
        sent = send_lane(courier, delivery, cargo, &times, lane, hash_word(key, lane + 1), error);
    }
    delivery->is_stranded = !sent;
    part_times_free(&times);
    return sent;
}

bool courier_send(Courier *courier, Delivery *delivery, const Chunk *chunk, Error *error) {
    settings_read(&delivery->settings, chunk);
    origin_read(&delivery->origin, chunk);
    unsent_begin_chunk(&delivery->unsent);
    Cargo cargo = {.destination = courier->destination,
                   .options = courier->options,
                   .auditor = delivery->was_sent ? NULL : courier->auditor,
                   .chunk = chunk,
                   .settings = &delivery->settings,
                   .origin = &delivery->origin,
                   .warnings = &delivery->warnings,
                   .unsent = &delivery->unsent,
                   .coverage = delivery->coverage};
    uint64_t key = key_of(delivery, chunk);
    bool sent = courier->protocol->load(&cargo, error) &&
                (delivery->was_sent || send_lanes(courier, delivery, &cargo, key, error));
    delivery->is_refused |= cargo.is_damaged;
    profile_free(&cargo.profile);
    return sent;
}

void courier_free(Courier *courier) {
    http_free(&courier->http);
}

void delivery_free(Delivery *delivery) {
    interner_free(&delivery->warnings);
    unsent_free(&delivery->unsent);
    table_free(&delivery->chunks_seen);
}
