/* OTLP over HTTP. A partition is a kind of sample, and an item is one stack of one thread and span with its
 * total. */

#include "analysis/choice.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "profile/load.h"
#include "push/protocol.h"
#include "report/otlp.h"

enum { RESPONSE_PARTIAL_SUCCESS = 1, PARTIAL_REJECTED = 1, PARTIAL_MESSAGE = 2, STATUS_MESSAGE = 2 };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

static bool accepts_labels(const Pairs *labels, Error *error) {
    return *pairs_get(labels, SERVICE_LABEL) || fail(error, "the service's name is empty");
}

/* A file can hold the JDK's chunks and Datadog's for the same time, and a back end would add their samples. */
static bool is_covered_by_another(const Payload *payload, SeriesKey series) {
    const ChunkOrigin *origin = payload->origin;
    for (unsigned other = 0; other < MOST_SERIES_OF_A_KIND; other++) {
        const Coverage *covered = &payload->coverage[series.kind][other];
        if (other != series.rank && covered->pid == origin->pid && origin->start < covered->end &&
            covered->start < origin->end) {
            return true;
        }
    }
    return false;
}

static void note_coverage(Coverage *covered, const ChunkOrigin *origin) {
    bool goes_on = covered->end && covered->pid == origin->pid;
    *covered = (Coverage){origin->pid, goes_on ? MIN(covered->start, origin->start) : origin->start,
                          goes_on ? MAX(covered->end, origin->end) : origin->end};
}

static bool is_sent(const Payload *payload, const Series *series) {
    KindId kind = series->key.kind;
    return payload->items[kind] && !payload->is_left_out[kind] &&
           profile_best_of(&payload->profile, kind) == series;
}

/* Of several snapshots of the live heap or of native memory, only the last is in the profile. */
static void note_unsent(Payload *payload) {
    const Chunk *chunk = payload->chunk;
    const Profile *profile = &payload->profile;
    const Type *survivor = types_named(&chunk->types, "jplumb.Survivor");
    struct {
        const Type *type;
        uint64_t count;
    } listed[KIND_COUNT] = {0};
    EventRecord event;
    for (Cursor records = chunk->records; chunk_next_event(chunk, &records, &event);) {
        SeriesKey key = {KIND_NONE, 0};
        const EventRule *rule = series_rule_for(type_name(&chunk->types, event.type), &key);
        const Series *series = profile_series(profile, key);
        if (!rule || (series->events && !is_sent(payload, series))) {
            unsent_add(payload->unsent, chunk, event.type);
        } else if (kind_table[key.kind].is_snapshot && key.rank == 0) {
            listed[key.kind].count++;
            listed[key.kind].type =
                !listed[key.kind].type || event.type == survivor ? event.type : listed[key.kind].type;
        }
    }
    FOR_EACH_KIND(kind) {
        if (listed[kind].count > profile_series(profile, (SeriesKey){kind, 0})->events) {
            unsent_add(payload->unsent, chunk, listed[kind].type);
        }
    }
}

/* A journal counts items, so a chunk must always be divided alike. Those of the first release, whose spans have
 * no count of queries, were not divided by span. */
static bool is_divided_by_span(const Chunk *chunk) {
    const Type *span = types_named(&chunk->types, "jplumb.Span");
    return span && types_member(&chunk->types, span, "queries") >= 0;
}

static bool load(Payload *payload, Error *error) {
    Profile *profile = &payload->profile;
    bool loaded = profile_init(
        profile, payload->options,
        (Detail){
            .threads = true, .lines = true, .all_kinds = true, .spans = is_divided_by_span(payload->chunk)},
        error);
    profile->auditor = payload->auditor;
    if (!loaded || !profile_add_chunk(profile, payload->chunk, payload->settings, error)) {
        return false;
    }
    for (uint32_t i = 1; i <= interner_count(&profile->warnings); i++) {
        Text damage = interner_get(&profile->warnings, i);
        warn(payload->warnings, "%.*s", (int)damage.size, damage.data);
        payload->is_damaged = true;
    }
    profile_finish(profile);
    FOR_EACH_KIND(kind) {
        const Series *best = kind_table[kind].export.never_pushed ? NULL : profile_best_of(profile, kind);
        if (best && !is_covered_by_another(payload, best->key)) {
            note_coverage(&payload->coverage[kind][best->key.rank], payload->origin);
            payload->items[kind] = interner_count(&best->buckets);
        }
    }
    note_unsent(payload);
    return !profile->failed || fail(error, "out of memory");
}

static bool pack(const Payload *payload, ItemRange range, HttpRequest *request, Error *error) {
    const Pairs *labels = &payload->destination->labels;
    Buffer resource = {0};
    for (size_t i = 0; i < pairs_count(labels); i++) {
        otlp_add_attribute(&resource, text_of(pairs_at(labels, i)->name), text_of(pairs_at(labels, i)->value));
    }
    otlp_add_attribute(&resource, text_of(JVM_LABEL), text_of(payload->origin->label));
    OtlpPart part = {.series = profile_best_of(&payload->profile, range.partition),
                     .skipped = range.skipped,
                     .count = range.count,
                     .time = range.time * MILLISECOND,
                     .total = !kind_table[range.partition].export.pushed_as_count,
                     .resource = buffer_text(&resource)};
    otlp_write_part(&payload->profile, part, &request->body);
    request->content_type = "application/x-protobuf";
    bool packed = !resource.failed && !request->body.failed;
    buffer_free(&resource);
    return packed || fail(error, "out of memory");
}

static bool is_retryable(long status) {
    return status == 429 || status == 502 || status == 503 || status == 504;
}

typedef struct {
    uint64_t number;
    Text bytes;
} ProtobufValue;

static ProtobufValue field_of(Text message, unsigned field) {
    for (Cursor in = cursor_over((const uint8_t *)message.data, message.size); cursor_left(&in) > 0;) {
        uint64_t tag = cursor_varint(&in), type = tag & 7;
        ProtobufValue value = {cursor_varint(&in), text_of("")};
        if (type == WIRE_BYTES) {
            value.bytes = (Text){(const char *)in.at, value.number};
            cursor_bytes(&in, value.number);
        }
        if (in.failed || (type != WIRE_BYTES && type != WIRE_VARINT)) {
            break;
        }
        if (tag >> 3 == field) {
            return value;
        }
    }
    return (ProtobufValue){0, text_of("")};
}

/* A proxy in between answers in plain text. */
static Text parse_reply(const HttpReply *reply, bool *rejects) {
    Text body = buffer_text(&reply->body);
    if (reply->status / 100 != 2) {
        Text message = field_of(body, STATUS_MESSAGE).bytes;
        return message.size ? message : body;
    }
    Text partial = field_of(body, RESPONSE_PARTIAL_SUCCESS).bytes;
    *rejects = field_of(partial, PARTIAL_REJECTED).number > 0;
    return field_of(partial, PARTIAL_MESSAGE).bytes;
}

const Protocol otlp_protocol = {accepts_labels, load, pack, is_retryable, parse_reply};
