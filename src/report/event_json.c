#include "report/event_json.h"

#include "base/min_max.h"
#include "base/quantity.h"
#include "base/unicode.h"

/* The JDK's path from an old object to its root takes two levels for each of up to 200 references. */
enum { MOST_DEPTH = 1000, LONGEST_EVENT = 32 * MEGABYTE, MOST_KEPT = 32 * MEGABYTE };

typedef struct {
    EventJson *state;
    const Chunk *chunk;
    Buffer *out;
    size_t limit;                    /* of the output's size */
    const uint8_t *open[MOST_DEPTH]; /* the constants that are being written; NULL for other values */
    size_t depth;
} Walk;

static void append(Walk *walk, const char *text) {
    buffer_append_text(walk->out, text_of(text));
}

static bool has_room(Walk *walk) {
    bool has = walk->out->size < walk->limit && !walk->out->failed;
    walk->state->cut += !has;
    return has;
}

static void write_datum(Walk *walk, Datum datum);

static void write_members(Walk *walk, const Type *type, Cursor at, const char *separator) {
    for (uint32_t i = 0; i < type->member_count && has_room(walk); i++, separator = ",") {
        append(walk, separator);
        unicode_append_json(walk->out, interner_get(&walk->chunk->types.names, type->members[i].name));
        append(walk, ":");
        write_datum(walk, datum_read(walk->chunk, &type->members[i], &at));
    }
}

static void write_array(Walk *walk, Datum array) {
    bool is_stack = text_is(interner_get(&walk->chunk->types.names, array.member->name), "frames");
    uint64_t count = MIN((uint64_t)array.number, is_stack ? walk->state->most_frames : UINT64_MAX);
    append(walk, "[");
    for (uint64_t i = 0; i < count && has_room(walk); i++) {
        append(walk, i ? "," : "");
        write_datum(walk, datum_read_element(walk->chunk, &array));
    }
    append(walk, "]");
}

static void write_struct(Walk *walk, Datum datum, const uint8_t *constant) {
    EventJson *state = walk->state;
    uint64_t known = constant ? table_get(&state->known, (uintptr_t)constant) : 0, cut = state->cut;
    size_t start = walk->out->size;
    if (known) {
        buffer_append(walk->out, state->texts.data + (known >> 32), (uint32_t)known);
        return;
    }
    append(walk, "{");
    write_members(walk, datum.type, datum.at, "");
    append(walk, "}");
    size_t size = walk->out->size - start, offset = state->texts.size;
    if (constant && state->cut == cut && !walk->out->failed && offset + size <= MOST_KEPT) {
        buffer_append(&state->texts, walk->out->data + start, size);
        if (!state->texts.failed) {
            table_put(&state->known, (uintptr_t)constant, (uint64_t)offset << 32 | size);
        }
    }
}

static void write_nested(Walk *walk, Datum datum) {
    const uint8_t *constant = datum.kind == DATUM_STRUCT && datum.member->pooled ? datum.at.at : NULL;
    bool is_cut = walk->depth == MOST_DEPTH;
    for (size_t i = 0; constant && i < walk->depth; i++) {
        is_cut |= walk->open[i] == constant;
    }
    if (is_cut) {
        walk->state->cut++;
        append(walk, "null");
        return;
    }
    walk->open[walk->depth++] = constant;
    if (datum.kind == DATUM_ARRAY) {
        write_array(walk, datum);
    } else {
        write_struct(walk, datum, constant);
    }
    walk->depth--;
}

static void write_datum(Walk *walk, Datum datum) {
    Buffer *text = &walk->state->scratch;
    switch (datum.kind) {
    case DATUM_NULL: append(walk, "null"); break;
    case DATUM_STRUCT:
    case DATUM_ARRAY: write_nested(walk, datum); break;
    case DATUM_TIME:
    case DATUM_CHARACTER:
    case DATUM_STRING:
        buffer_clear(text);
        datum_write(datum, text);
        unicode_append_json(walk->out, buffer_text(text));
        walk->out->failed |= text->failed;
        break;
    default: datum_write(datum, walk->out);
    }
}

/* An initializer would clear all of `open` for each event. */
static void begin(Walk *walk, EventJson *state, const Chunk *chunk, Buffer *out) {
    walk->state = state;
    walk->chunk = chunk;
    walk->out = out;
    walk->limit = out->size + LONGEST_EVENT;
    walk->depth = 0;
}

void event_json_write(EventJson *state, const Chunk *chunk, EventRecord event, Buffer *out) {
    Walk walk;
    begin(&walk, state, chunk, out);
    append(&walk, "{\"eventType\":");
    unicode_append_json(out, type_name(&chunk->types, event.type));
    write_members(&walk, event.type, event.body, ",");
    append(&walk, "}\n");
}

void event_json_write_datum(EventJson *state, const Chunk *chunk, Datum datum, Buffer *out) {
    Walk walk;
    begin(&walk, state, chunk, out);
    write_datum(&walk, datum);
}

void event_json_reset(EventJson *state) {
    table_free(&state->known);
    buffer_free(&state->texts);
    buffer_free(&state->scratch);
}
