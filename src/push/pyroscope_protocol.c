/* Pyroscope's /ingest, which reads JFR. An item is an event of a type that Pyroscope reads. Events that it
 * would show wrongly are numbered too, but not sent. A request has one sample rate, so profiler.WallClockSample
 * has a partition of its own. */
#include <inttypes.h>

#include "base/min_max.h"
#include "base/quantity.h"
#include "push/protocol.h"
#include "report/jfr_rewrite.h"

/* The labels that are not the user's: the JVM's, five that Pyroscope adds, and one to spare. */
enum { MOST_LABELS = 30, OWN_LABELS = 7 };
enum { DEFAULT_RATE = 100, MOST_COPIES = 100 };
enum { PARTITION_MAIN, PARTITION_WALL, PARTITION_NONE };

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/* The name and labels travel as name{key=value,key=value}, which has no escapes. */
static bool accepts_labels(const Pairs *labels, Error *error) {
    if (pairs_count(labels) - 1 > MOST_LABELS - OWN_LABELS) {
        return fail(error, "there are over %d labels; Pyroscope takes %d, with its own and the JVM's",
                    MOST_LABELS - OWN_LABELS, MOST_LABELS);
    }
    for (size_t i = 0; i < pairs_count(labels); i++) {
        const char *key = pairs_at(labels, i)->name, *value = pairs_at(labels, i)->value;
        if (strcmp(key, SERVICE_LABEL) == 0 && (!*value || value[strspn(value, KEY_CHARACTERS "-/")])) {
            return fail(error,
                        "Pyroscope takes only letters, digits and _.-/ in a service's name, so '%s' is invalid",
                        value);
        }
        if (key[strspn(key, KEY_CHARACTERS)]) {
            return fail(
                error, "Pyroscope takes only letters, digits and _. in a label's key, so '%s' is invalid", key);
        }
        if (strpbrk(value, "{},=")) {
            return fail(error, "Pyroscope takes none of {},= in a label's value, so '%s' is invalid", value);
        }
    }
    return true;
}

static unsigned partition_of(Text event) {
    static const char *const supported[] = {
        "jdk.ExecutionSample",        "jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB",
        "jdk.ObjectAllocationSample", "jdk.JavaMonitorEnter",          "jdk.ThreadPark",
        "profiler.LiveObject"};
    for (size_t i = 0; i < COUNT_OF(supported); i++) {
        if (text_is(event, supported[i])) {
            return PARTITION_MAIN;
        }
    }
    return text_is(event, "profiler.WallClockSample") ? PARTITION_WALL : PARTITION_NONE;
}

typedef struct {
    uint64_t per_second;
    unsigned copies; /* of each sample; 0 if no rate will do */
} SampleRate;

/* Pyroscope takes only a whole number of samples a second. Where rounding would be off by over 0.5%, each
 * sample is sent several times at a multiple of the rate: at an interval of 300 ms, three times at 10 a
 * second. */
static SampleRate rate_of(const Settings *settings, unsigned partition) {
    bool is_wall = partition == PARTITION_WALL || settings->all_are_wall;
    uint64_t interval = settings_interval(
        settings, series_key_of(is_wall ? "profiler.WallClockSample" : "jdk.ExecutionSample"));
    for (unsigned copies = 1; interval && copies <= MOST_COPIES; copies++) {
        uint64_t time = copies * SECOND, rate = (time + interval / 2) / interval;
        if (MAX(rate * interval, time) - MIN(rate * interval, time) <= time / 200) {
            return (SampleRate){rate, copies};
        }
    }
    return (SampleRate){DEFAULT_RATE, 0};
}

/* Decides how many times each event of a chunk is written. */
typedef struct {
    const Settings *settings;
    SampleRate rates[PARTITION_NONE];
    bool can_have_settings;
    Buffer state;
    ItemRange range;
    uint32_t passed, kept;
    unsigned copies; /* of the event at hand */
} EventFilter;

static EventFilter filter_for(const Payload *payload, ItemRange range) {
    const Settings *settings = payload->settings;
    return (EventFilter){settings,
                         {rate_of(settings, PARTITION_MAIN), rate_of(settings, PARTITION_WALL)},
                         types_named(&payload->chunk->types, "jdk.ActiveSetting") != NULL,
                         .range = range};
}

/* Pyroscope takes every jdk.ExecutionSample of a chunk for CPU time, or every one for wall-clock time. */
static bool is_labelled_correctly(EventFilter *filter, const Row *sample) {
    const Settings *settings = filter->settings;
    if (settings->all_are_wall) {
        return filter->can_have_settings;
    }
    if (*settings->counted || !settings->stated_are_wall) {
        return !*settings->counted;
    }
    buffer_clear(&filter->state);
    row_text(sample, row_find(sample, "state"), &filter->state);
    return text_is(buffer_text(&filter->state), "STATE_DEFAULT");
}

static bool has_stack(const Row *item) {
    int position = row_find(item, "stackTrace");
    const Type *type = position < 0 ? NULL : item->type->members[position].type;
    return type && !chunk_constant(item->chunk, type, row_number(item, position)).failed;
}

/* Pyroscope drops an event that has no stack. Of live objects it would show the number, and not the bytes. */
static unsigned copies_of(EventFilter *filter, const Chunk *chunk, EventRecord item, unsigned partition) {
    Text name = type_name(&chunk->types, item.type);
    Row row;
    if (!row_read(&row, chunk, item.type, &item.body) || !has_stack(&row)) {
        return 0;
    }
    if (text_is(name, "jdk.ExecutionSample")) {
        return is_labelled_correctly(filter, &row) ? filter->rates[partition].copies : 0;
    }
    return partition == PARTITION_WALL ? filter->rates[partition].copies
                                       : !text_is(name, "profiler.LiveObject");
}

static bool load(Payload *payload, Error *error) {
    const Chunk *chunk = payload->chunk;
    EventFilter filter = filter_for(payload, (ItemRange){0});
    EventRecord event;
    for (Cursor records = chunk->records; chunk_next_event(chunk, &records, &event);) {
        Text name = type_name(&chunk->types, event.type);
        unsigned partition = partition_of(name);
        if (partition != PARTITION_NONE) {
            payload->items[partition]++;
        }
        if (partition == PARTITION_NONE || !copies_of(&filter, chunk, event, partition)) {
            SeriesKey series;
            payload->unsent->has_clock_samples |=
                series_rule_for(name, &series) && kind_table[series.kind].export.must_be_pushed;
            unsent_add(payload->unsent, chunk, event.type);
        }
    }
    buffer_free(&filter.state);
    return !chunk_is_legacy(chunk) ||
           fail(error, "%s has format 0.9, which Pyroscope does not read", chunk->file);
}

/* A jplumb.CodePosition comes just before its sample, so it is kept if the next item is in the range. */
static bool keep_event(void *state, const Chunk *chunk, EventRecord event) {
    EventFilter *filter = state;
    Text name = type_name(&chunk->types, event.type);
    bool is_in_range = filter->passed - filter->range.skipped < filter->range.count;
    if (partition_of(name) == filter->range.partition) {
        filter->copies = is_in_range ? copies_of(filter, chunk, event, filter->range.partition) : 0;
        filter->passed++;
        filter->kept += filter->copies > 0;
        return filter->copies > 0;
    }
    filter->copies = 1;
    return text_is(name, "jdk.ActiveSetting") || (is_in_range && text_is(name, CODE_POSITION_EVENT));
}

/* Pyroscope needs this setting before the samples, but a file may have it only in its first chunk. */
static void write_wall_setting(const Chunk *chunk, Buffer *out) {
    const Type *type = types_named(&chunk->types, "jdk.ActiveSetting");
    if (!type) {
        return;
    }
    int name = types_member(&chunk->types, type, "name"), value = types_member(&chunk->types, type, "value");
    size_t record = wire_begin_record(out, type->id);
    for (int i = 0; i < (int)type->member_count; i++) {
        if (i == name || i == value) {
            wire_string(out, text_of(i == name ? "event" : "wall"));
        } else {
            wire_number(out, 0);
        }
    }
    wire_end_record(out, record);
}

static void write_query(const Payload *payload, ItemRange range, SampleRate rate, Buffer *query) {
    const Pairs *labels = &payload->destination->labels;
    Buffer name = {0};
    buffer_printf(&name, "%s{", pairs_get(labels, SERVICE_LABEL));
    for (size_t i = 0; i < pairs_count(labels); i++) {
        if (strcmp(pairs_at(labels, i)->name, SERVICE_LABEL) != 0) {
            buffer_printf(&name, "%s=%s,", pairs_at(labels, i)->name, pairs_at(labels, i)->value);
        }
    }
    buffer_printf(&name, JVM_LABEL "=%s}", payload->origin->label);
    query->failed |= name.failed;
    buffer_printf(query, "name=");
    http_append_escaped(query, buffer_text(&name));
    buffer_free(&name);
    buffer_printf(query,
                  "&from=%" PRIu64 "&until=%" PRIu64 "&format=jfr&sampleRate=%" PRIu64 "&spyName=javaspy",
                  range.time, MAX(payload->origin->end, range.time + 1), rate.per_second);
}

static bool pack(const Payload *payload, ItemRange range, HttpRequest *request, Error *error) {
    EventFilter filter = filter_for(payload, range);
    Rewriter rewriter = {.origin = payload->chunk->header.start_time,
                         .to = UINT64_MAX,
                         .auditor = payload->auditor,
                         .filter = keep_event,
                         .filter_state = &filter,
                         .copies = &filter.copies,
                         .drops_positions = true};
    ChunkHeader header;
    buffer_extend(&request->body, JFR_HEADER_SIZE);
    if (payload->settings->all_are_wall) {
        write_wall_setting(payload->chunk, &request->body);
    }
    bool packed = rewriter_write_records(&rewriter, payload->chunk, &header, &request->body, error);
    if (packed && filter.kept) {
        wire_store_header(request->body.data, &header);
    } else {
        buffer_clear(&request->body);
    }
    rewriter_free(&rewriter);
    buffer_free(&filter.state);
    request->content_type = "application/octet-stream";
    write_query(payload, range, filter.rates[range.partition], &request->query);
    return packed && (!request->query.failed || fail(error, "out of memory"));
}

static bool is_retryable(long status) {
    return status == 429 || status / 100 == 5;
}

static Text parse_reply(const HttpReply *reply, bool *rejects) {
    *rejects = false;
    return reply->status / 100 == 2 ? text_of("") : buffer_text(&reply->body);
}

const Protocol pyroscope_protocol = {accepts_labels, load, pack, is_retryable, parse_reply};
