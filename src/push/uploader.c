#include "push/uploader.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/message.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "os/clock.h"
#include "push/request_times.h"

enum { LONGEST_BACKOFF_S = 30, LONGEST_EXPLANATION = 300 };

/* REFUSED is about this request. FATAL would befall any request. */
typedef enum { ACCEPTED, ACCEPTED_IN_PART, TOO_LARGE, REFUSED, RETRY, FATAL } PostResult;

/* The journal's key for the fact that a request was only partly accepted. Such a request is not sent again,
 * because the accepted part would count twice. */
static uint64_t key_of_rejection(uint64_t partition_key) {
    return ~partition_key;
}

bool uploader_init(Uploader *uploader, Error *error) {
    uploader->http.destination = uploader->destination;
    uploader->protocol = uploader->destination->is_pyroscope ? &pyroscope_protocol : &otlp_protocol;
    if (pairs_get(&uploader->destination->labels, JVM_LABEL)) {
        return fail(error, "push sets the label " JVM_LABEL " itself; choose another key");
    }
    return uploader->protocol->accepts_labels(&uploader->destination->labels, error);
}

/* `remark` is left empty if the reply is a success with no message. */
static PostResult interpret(const Uploader *uploader, const HttpReply *reply, Message *remark) {
    const char *url = uploader->destination->display_url;
    if (!reply->status) {
        message_set(remark, "no answer from %s: %s", url, reply->error.text);
        return RETRY;
    }
    bool rejects = false, is_success = reply->status / 100 == 2;
    Text explanation = uploader->protocol->parse_reply(reply, &rejects);
    explanation.size = MIN(explanation.size, LONGEST_EXPLANATION);
    while (explanation.size && isspace((unsigned char)explanation.data[explanation.size - 1])) {
        explanation.size--;
    }
    *remark->text = '\0';
    if (!is_success || rejects || explanation.size) {
        message_set(remark, "%s answered %ld%s%s%.*s", url, reply->status,
                    rejects ? ", but rejected a part" : "", explanation.size ? ": " : "", (int)explanation.size,
                    explanation.data);
    }
    if (is_success) {
        return rejects ? ACCEPTED_IN_PART : ACCEPTED;
    }
    if (uploader->protocol->is_retryable(reply->status)) {
        return RETRY;
    }
    bool is_about_the_body = reply->status == 400 || reply->status == 422 || reply->status == 500;
    return reply->status == 413 ? TOO_LARGE : is_about_the_body ? REFUSED : FATAL;
}

/* Exponential backoff, with up to 25% of jitter so that a fleet's retries are spread out. */
static PostResult post_with_retries(Uploader *uploader, const HttpRequest *request, Message *remark) {
    uint64_t backoff = SECOND;
    for (unsigned tries = 1;; tries++, backoff = MIN(2 * backoff, LONGEST_BACKOFF_S * SECOND)) {
        HttpReply reply;
        Error error;
        PostResult result = FATAL;
        if (http_post(&uploader->http, request, &reply, &error)) {
            result = interpret(uploader, &reply, remark);
        } else {
            message_set(remark, "%s", error.text);
        }
        buffer_free(&reply.body);
        if (result != RETRY) {
            return result;
        }
        if (tries == 1) {
            log_message(LOG_WARN, "%s; trying again", remark->text);
        }
        uint64_t pause =
            reply.retry_after ? reply.retry_after : backoff - hash_word(0, clock_now()) % (backoff / 4);
        if (!uploader->wait(uploader->waiter, tries, pause)) {
            return FATAL;
        }
    }
}

static PostResult send_range(Uploader *uploader, const Payload *payload, RequestTimes *times,
                             unsigned partition, RangeKey range, Message *remark) {
    ItemRange items = {partition, range.skipped, range.count, request_times_find(times, range)};
    HttpRequest request = {0};
    Error error;
    PostResult result = TOO_LARGE;
    if (!uploader->protocol->pack(payload, items, &request, &error)) {
        message_set(remark, "%s", error.text);
        result = REFUSED;
    } else if (!request.body.size) {
        result = ACCEPTED;
    } else if (request.body.size > uploader->options->max_body) {
        message_set(remark, "a request with one sample is larger than --maxbody");
    } else if (!request_times_reserve(times, range, &error)) {
        message_set(remark, "%s", error.text);
        result = FATAL;
    } else if ((result = post_with_retries(uploader, &request, remark)) <= ACCEPTED_IN_PART) {
        uploader->requests++;
        uploader->bytes += request.body.size;
    }
    buffer_free(&request.body);
    buffer_free(&request.query);
    return result;
}

static bool send_partition(Uploader *uploader, FileUpload *upload, const Payload *payload, RequestTimes *times,
                           unsigned partition, uint64_t key, Error *error) {
    uint32_t most = MOST_ITEMS, items = payload->items[partition];
    if (items && journal_get(upload->journal, key_of_rejection(key))) {
        upload->is_refused = true;
        warn(&upload->warnings, "%s: a part was rejected when it was sent before", payload->chunk->file);
    }
    uint64_t sent = items ? journal_get(upload->journal, key) : 0;
    for (uint32_t repeated = request_times_previous_count(times, (RangeKey){key, (uint32_t)sent, 0});
         sent < items; repeated = 0) {
        RangeKey range = {key, (uint32_t)sent, MIN(repeated ? repeated : most, items - (uint32_t)sent)};
        Message remark = {""};
        PostResult result = send_range(uploader, payload, times, partition, range, &remark);
        if (result == TOO_LARGE && range.count > 1) {
            most = (range.count + 1) / 2;
            continue;
        }
        if (result == FATAL) {
            return fail(error, "%s", remark.text);
        }
        if (*remark.text) {
            warn(&upload->warnings, "%s: %s", payload->chunk->file, remark.text);
        }
        upload->is_refused |= result != ACCEPTED;
        if (result > ACCEPTED_IN_PART) {
            break;
        }
        sent += range.count;
        if ((result == ACCEPTED_IN_PART && !journal_put(upload->journal, key_of_rejection(key), 1, error)) ||
            !journal_put(upload->journal, key, sent, error)) {
            return false;
        }
    }
    return true;
}

/* The chunk's key in the journal. It does not use the offset, which changes when the agent drops old chunks. A
 * repeat of a chunk in one file gets a key of its own. So does a truncated chunk, whose sums differ from those
 * of the whole. */
static uint64_t key_of(FileUpload *upload, const Chunk *chunk) {
    const ChunkHeader *header = &chunk->header;
    uint64_t key = hash_word(hash_word(header->size - chunk->bytes.size, header->start_time), header->duration);
    while (table_get(&upload->chunks_seen, key)) {
        key = hash_word(key, 0);
    }
    table_put(&upload->chunks_seen, key, 1);
    return key;
}

static bool send_partitions(Uploader *uploader, FileUpload *upload, const Payload *payload, uint64_t key,
                            Error *error) {
    RequestTimes times;
    bool sent = request_times_init(&times, upload->journal, &upload->origin, error);
    for (unsigned partition = 0; sent && partition < MOST_PARTITIONS; partition++) {
        sent =
            send_partition(uploader, upload, payload, &times, partition, hash_word(key, partition + 1), error);
    }
    upload->is_fatal = !sent;
    request_times_free(&times);
    return sent;
}

bool uploader_send(Uploader *uploader, FileUpload *upload, const Chunk *chunk, Error *error) {
    settings_read(&upload->settings, chunk);
    origin_read(&upload->origin, chunk);
    unsent_begin_chunk(&upload->unsent);
    Payload payload = {.destination = uploader->destination,
                       .options = uploader->options,
                       .auditor = upload->was_sent ? NULL : uploader->auditor,
                       .chunk = chunk,
                       .settings = &upload->settings,
                       .origin = &upload->origin,
                       .warnings = &upload->warnings,
                       .unsent = &upload->unsent,
                       .coverage = upload->coverage};
    uint64_t key = key_of(upload, chunk);
    /* An earlier version may have concluded the file before it knew a kind. Those events count as unsent. */
    for (unsigned partition = 0; upload->was_sent && partition < MOST_PARTITIONS; partition++) {
        payload.is_left_out[partition] = !journal_get(upload->journal, hash_word(key, partition + 1));
    }
    bool sent = uploader->protocol->load(&payload, error) &&
                (upload->was_sent || send_partitions(uploader, upload, &payload, key, error));
    upload->is_refused |= payload.is_damaged;
    profile_free(&payload.profile);
    return sent;
}

void uploader_free(Uploader *uploader) {
    http_free(&uploader->http);
}

void file_upload_free(FileUpload *upload) {
    interner_free(&upload->warnings);
    unsent_free(&upload->unsent);
    table_free(&upload->chunks_seen);
}
