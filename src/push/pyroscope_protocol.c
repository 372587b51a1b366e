/* Pyroscope's /ingest, which reads JFR. An item is an event. A request has one sample rate, so wall-clock
 * samples have a lane of their own. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/quantity.h"
#include "jfr/rewrite.h"
#include "push/protocol.h"

enum { MOST_SAMPLES = 16000, MOST_LABELS = 30, OWN_LABELS = 7, DEFAULT_RATE = 100 };
enum { LANE_MAIN, LANE_WALL, LANE_NONE };

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/* The name and labels travel as name{key=value,key=value}, which has no escapes. */
static bool accepts_labels(const Pairs *labels, Error *error) {
    if (pairs_count(labels) - 1 > MOST_LABELS - OWN_LABELS) {
        return fail(error, "there are over %d labels; Pyroscope takes %d, with its own",
                    MOST_LABELS - OWN_LABELS, MOST_LABELS);
    }
    for (size_t i = 0; i < pairs_count(labels); i++) {
        const char *key = pairs_at(labels, i)->name, *value = pairs_at(labels, i)->value;
        if (strcmp(key, SERVICE_LABEL) == 0 && (!*value || value[strspn(value, KEY_CHARACTERS "-/")])) {
            return fail(error, "Pyroscope takes only letters, digits and _.-/ in a service's name, unlike '%s'",
                        value);
        }
        if (key[strspn(key, KEY_CHARACTERS)]) {
            return fail(error, "Pyroscope takes only letters, digits and _. in a label's key, unlike '%s'",
                        key);
        }
        if (strpbrk(value, "{},=")) {
            return fail(error, "Pyroscope takes none of {},= in a label's value, unlike '%s'", value);
        }
    }
    return true;
}

static unsigned lane_of(Text event) {
    static const char *const read_there[] = {
        "jdk.ExecutionSample",        "jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB",
        "jdk.ObjectAllocationSample", "jdk.JavaMonitorEnter",          "jdk.ThreadPark",
        "profiler.LiveObject"};
    for (size_t i = 0; i < COUNT_OF(read_there); i++) {
        if (text_is(event, read_there[i])) {
            return LANE_MAIN;
        }
    }
    return text_is(event, "profiler.WallClockSample") ? LANE_WALL : LANE_NONE;
}

static bool load(Cargo *cargo, Error *error) {
    const Chunk *chunk = cargo->chunk;
    if (*cargo->settings->counted) {
        warn(cargo->warnings, "%s counts %s, which Pyroscope will show as CPU time", chunk->file,
             cargo->settings->counted);
    }
    EventRecord event;
    for (Cursor records = chunk->records; chunk_next_event(chunk, &records, &event);) {
        Text name = type_name(&chunk->types, event.type);
        unsigned lane = lane_of(name);
        if (lane != LANE_NONE) {
            cargo->items[lane]++;
        } else if (series_rule_for(name)) {
            cargo->is_incomplete |= series_facts[series_rule_for(name)->series].kind <= KIND_WALL;
            warn(cargo->warnings,
                 "%s has %.*s events, which Pyroscope's /ingest does not read; they are left out", chunk->file,
                 (int)name.size, name.data);
        }
    }
    return !chunk_is_legacy(chunk) ||
           fail(error, "%s has format 0.9, which Pyroscope does not read", chunk->file);
}

typedef struct {
    Run run;
    uint32_t passed;
} Keeper;

/* A position comes just before its sample. */
static bool keeps(void *state, const Chunk *chunk, EventRecord event) {
    Keeper *keeper = state;
    Text name = type_name(&chunk->types, event.type);
    bool is_in_run = keeper->passed - keeper->run.skipped < keeper->run.count;
    if (lane_of(name) == keeper->run.lane) {
        keeper->passed++;
        return is_in_run;
    }
    return text_is(name, "jdk.ActiveSetting") || (is_in_run && text_is(name, CODE_POSITION_EVENT));
}

static void write_query(const Cargo *cargo, unsigned lane, Buffer *query) {
    const Pairs *labels = &cargo->destination->labels;
    Buffer name = {0};
    buffer_printf(&name, "%s{", pairs_get(labels, SERVICE_LABEL));
    const char *separator = "";
    for (size_t i = 0; i < pairs_count(labels); i++) {
        if (strcmp(pairs_at(labels, i)->name, SERVICE_LABEL) != 0) {
            buffer_printf(&name, "%s%s=%s", separator, pairs_at(labels, i)->name, pairs_at(labels, i)->value);
            separator = ",";
        }
    }
    buffer_printf(&name, "}");
    query->failed |= name.failed;
    buffer_printf(query, "name=");
    http_append_escaped(query, buffer_text(&name));
    buffer_free(&name);

    const ChunkHeader *header = &cargo->chunk->header;
    uint64_t interval = cargo->settings->intervals[lane == LANE_WALL ? SERIES_WALL : SERIES_EXECUTION];
    uint64_t rate = interval ? MAX((SECOND + interval / 2) / interval, 1) : DEFAULT_RATE;
    if (interval && (MAX(rate * interval, SECOND) - MIN(rate * interval, SECOND)) > SECOND / 100) {
        warn(cargo->warnings,
             "Pyroscope takes whole samples a second, so it will take those of %s, at %s, for %" PRIu64
             " a second",
             cargo->chunk->file, quantity_rounded(QUANTITY_DURATION, interval).text, rate);
    }
    buffer_printf(query,
                  "&from=%" PRIu64 "&until=%" PRIu64 "&format=jfr&sampleRate=%" PRIu64 "&spyName=javaspy",
                  header->start_time / SECOND, (header->start_time + header->duration) / SECOND + 1, rate);
}

static bool append_to_body(void *body, Text bytes, Error *error) {
    buffer_append_text(body, bytes);
    return !((Buffer *)body)->failed || fail(error, "out of memory");
}

static bool pack(const Cargo *cargo, Run run, Post *request, Error *error) {
    Rewriter rewriter = {.out = &(Sink){.write = append_to_body, .target = &request->body},
                         .origin = cargo->chunk->header.start_time,
                         .to = UINT64_MAX,
                         .auditor = cargo->auditor,
                         .keeps = keeps,
                         .keeper = &(Keeper){run, 0},
                         .drops_positions = true};
    bool packed = rewriter_add_chunk(&rewriter, cargo->chunk, error);
    rewriter_free(&rewriter);
    request->content_type = "application/octet-stream";
    write_query(cargo, run.lane, &request->query);
    return packed && (!request->query.failed || fail(error, "out of memory"));
}

static bool is_passing_trouble(long status) {
    return status == 429 || status / 100 == 5;
}

static Text explain(const Reply *reply, bool *rejects) {
    *rejects = false;
    return reply->status / 100 == 2 ? text_of("") : buffer_text(&reply->body);
}

const Protocol pyroscope_protocol = {MOST_SAMPLES, accepts_labels, load, pack, is_passing_trouble, explain};
