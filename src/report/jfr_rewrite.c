#include "report/jfr_rewrite.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/provenance.h"
#include "jfr/row.h"
#include "jfr/text.h"
#include "jfr/value.h"

typedef struct {
    Table new_keys;
    Buffer entries;
    uint64_t count;
} NewPool;

typedef struct {
    const Type *type;
    uint64_t key, new_key;
    uint32_t attribution; /* for a stack */
} PendingConstant;

typedef struct {
    Rewriter *rewriter;
    const Chunk *chunk;
    const Type *frame_type;
    NewPool *pools; /* one for each type */
    Buffer needed, text;

    Attributor attributor;
    const Type *position_type, *stack_type;
    const Member *basis;  /* of a position */
    uint32_t attribution; /* of the current event */
} ChunkRewrite;

static NewPool *pool_of(const ChunkRewrite *copy, const Type *type) {
    return &copy->pools[type - types_at(&copy->chunk->types, 0)];
}

/* Frame types keep their keys, because async-profiler's converter goes by them. */
static uint64_t new_key_for(ChunkRewrite *copy, const Type *type, uint64_t key) {
    uint32_t attribution =
        type == copy->stack_type && attributor_changes_stack(&copy->attributor, copy->attribution)
            ? copy->attribution
            : 0;
    uint64_t variant = attribution ? hash_word(hash_word(0, key), attribution) : key;
    uint64_t known = table_get(&pool_of(copy, type)->new_keys, variant);
    if (known || chunk_constant(copy->chunk, type, key).failed) {
        return known ? known - 1 : 0;
    }
    bool keeps_key = type == copy->frame_type && key < INT32_MAX;
    PendingConstant needed = {type, key, keeps_key ? key : ++copy->rewriter->last_key, attribution};
    buffer_append(&copy->needed, &needed, sizeof needed);
    copy->needed.failed |= !table_put(&pool_of(copy, type)->new_keys, variant, needed.new_key + 1);
    return needed.new_key;
}

static uint64_t new_number(ChunkRewrite *copy, const Member *member, uint64_t number) {
    bool is_special = number == (uint64_t)INT64_MIN || number == (uint64_t)INT64_MAX;
    if (member == copy->basis && copy->attribution) {
        return attributor_get(&copy->attributor, copy->attribution).basis;
    }
    if (member->pooled) {
        return new_key_for(copy, member->type, number);
    }
    if ((member->unit != UNIT_TICK_STAMP && member->unit != UNIT_TICK_SPAN) || is_special) {
        return number;
    }
    return member->unit == UNIT_TICK_SPAN ? (uint64_t)chunk_span(copy->chunk, (int64_t)number)
                                          : chunk_time(copy->chunk, number) - copy->rewriter->origin;
}

/* A string stays as it is, unless it is in a pool, which not every reader can follow. */
static void copy_string(ChunkRewrite *copy, Cursor *in, Buffer *out) {
    const uint8_t *start = in->at;
    TextOrigin origin = text_decode(in, ENCODING_STRING, NULL);
    if (origin.tag != STRING_POOLED) {
        buffer_append(out, start, (size_t)(in->at - start));
        return;
    }
    Cursor constant = chunk_constant(copy->chunk, copy->chunk->string_type, origin.key);
    buffer_clear(&copy->text);
    text_decode(&constant, ENCODING_STRING, &copy->text);
    wire_string(out, buffer_text(&copy->text));
}

static void copy_value(ChunkRewrite *copy, Cursor *in, const Member *member, unsigned depth, Buffer *out) {
    const uint8_t *start = in->at;
    const Type *type = member->type;
    if (member->encoding == ENCODING_VARINT) {
        wire_number(out, new_number(copy, member, cursor_varint(in)));
    } else if (member->encoding == ENCODING_STRING) {
        copy_string(copy, in, out);
    } else if (member->encoding != ENCODING_STRUCT) {
        value_read(copy->chunk, in, member, depth);
        buffer_append(out, start, (size_t)(in->at - start));
    } else if (!type || !type->member_count || depth >= MOST_NESTING) {
        cursor_fail(in);
    }
    for (uint32_t i = 0; member->encoding == ENCODING_STRUCT && !in->failed && i < type->member_count; i++) {
        uint64_t count = 1;
        if (type->members[i].array) {
            wire_number(out, count = cursor_varint(in));
        }
        for (; count > 0 && !in->failed && out->size < LARGEST_CHUNK; count--) {
            copy_value(copy, in, &type->members[i], depth + 1, out);
        }
    }
}

/* Events that describe the recording are kept whatever their time. */
static bool is_wanted(const ChunkRewrite *copy, EventRecord event) {
    static const char *const timeless[] = {"jdk.ActiveSetting", "jdk.JVMInformation", "jplumb.CompiledCode",
                                           "jplumb.Bytecode", "datadog.DatadogProfilerConfig"};
    const Chunk *chunk = copy->chunk;
    if (copy->rewriter->filter) {
        return copy->rewriter->filter(copy->rewriter->filter_state, chunk, event);
    }
    uint64_t time = chunk_time(chunk, cursor_varint(&event.body));
    bool wanted = time >= copy->rewriter->from && time <= copy->rewriter->to;
    for (size_t i = 0; !wanted && i < COUNT_OF(timeless); i++) {
        wanted = text_is(type_name(&chunk->types, event.type), timeless[i]);
    }
    return wanted;
}

static uint32_t attribution_for(ChunkRewrite *copy, EventRecord event) {
    return event.type == copy->position_type ? attributor_note_position(&copy->attributor, event.body)
                                             : attributor_take(&copy->attributor, cursor_varint(&event.body));
}

static void copy_events(ChunkRewrite *copy, Buffer *out) {
    EventRecord event;
    for (Cursor records = copy->chunk->records;
         out->size < LARGEST_CHUNK && chunk_next_event(copy->chunk, &records, &event);) {
        if (!is_wanted(copy, event)) {
            continue;
        }
        copy->attribution = attribution_for(copy, event);
        unsigned copies = copy->rewriter->copies ? *copy->rewriter->copies : 1;
        for (; copies && (event.type != copy->position_type || !copy->rewriter->drops_positions); copies--) {
            Cursor body = event.body;
            size_t record = wire_begin_record(out, event.type->id);
            copy_value(copy, &body, &(Member){.type = event.type}, 0, out);
            wire_end_record(out, record);
            out->size = body.failed && !out->failed ? record : out->size;
        }
    }
    copy->attribution = 0;
}

static void copy_constants(ChunkRewrite *copy, uint64_t ticks, Buffer *out) {
    enum { MOST_FRAME_TYPES = 16 };
    for (uint64_t key = 0; copy->frame_type && key < MOST_FRAME_TYPES; key++) {
        new_key_for(copy, copy->frame_type, key);
    }
    uint64_t pools = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&copy->needed, PendingConstant); i++) {
        PendingConstant needed = BUFFER_ITEMS(&copy->needed, PendingConstant)[i];
        NewPool *pool = pool_of(copy, needed.type);
        Cursor in = attributor_stack(&copy->attributor, needed.type, needed.key, needed.attribution);
        size_t start = pool->entries.size;
        wire_number(&pool->entries, needed.new_key);
        copy_value(copy, &in, &(Member){.encoding = needed.type->encoding, .type = needed.type}, 0,
                   &pool->entries);
        pool->entries.size = in.failed ? start : pool->entries.size;
        pools += !in.failed && pool->count++ == 0;
    }
    size_t record = wire_begin_checkpoint(out, ticks);
    wire_number(out, pools);
    for (size_t i = 0; i < types_count(&copy->chunk->types); i++) {
        NewPool *pool = &copy->pools[i];
        if (pool->count) {
            wire_number(out, types_at(&copy->chunk->types, i)->id);
            wire_number(out, pool->count);
            buffer_append_text(out, buffer_text(&pool->entries));
        }
        out->failed |= pool->entries.failed || copy->needed.failed;
        buffer_free(&pool->entries);
        table_free(&pool->new_keys);
    }
    wire_end_checkpoint(out, record);
}

/* Readers assume that metadata with equal ids is equal, so the id is a hash. */
static void copy_metadata(const Rewriter *rewriter, const Chunk *chunk, uint64_t ticks, Buffer *out) {
    Cursor in = chunk->metadata;
    for (int start_duration_and_id = 0; start_duration_and_id < 3; start_duration_and_id++) {
        cursor_varint(&in);
    }
    size_t record = wire_begin_record(out, JFR_METADATA);
    wire_number(out, ticks);
    wire_number(out, 0);
    wire_number(out, provenance_converted_id(in.at, cursor_left(&in)) ^ rewriter->is_only_copy);
    buffer_append(out, in.at, cursor_left(&in));
    wire_end_record(out, record);
}

/* Mission Control drops a chunk that starts when another does. */
static ChunkHeader new_header(Rewriter *rewriter, const ChunkHeader *old) {
    uint64_t start = MAX(old->start_time, rewriter->from);
    uint64_t end = MIN(old->start_time + old->duration, rewriter->to);
    while (table_get(&rewriter->start_times, start)) {
        start++;
    }
    table_put(&rewriter->start_times, start, 1);
    return (ChunkHeader){.major = old->major,
                         .minor = old->minor,
                         .start_time = start,
                         .duration = MAX(end, start) - start,
                         .start_ticks = start - rewriter->origin,
                         .ticks_per_second = SECOND,
                         .flags = JFR_FLAG_VARINTS};
}

static ChunkRewrite begin_copy(Rewriter *rewriter, const Chunk *chunk, NewPool *pools) {
    const Type *position = types_named(&chunk->types, CODE_POSITION_EVENT);
    int basis = types_member(&chunk->types, position, "basis");
    return (ChunkRewrite){.rewriter = rewriter,
                          .chunk = chunk,
                          .frame_type = types_named(&chunk->types, "jdk.types.FrameType"),
                          .pools = pools,
                          .attributor = attributor_open(chunk, rewriter->auditor, rewriter->raw),
                          .position_type = position,
                          .stack_type = types_named(&chunk->types, "jdk.types.StackTrace"),
                          .basis = basis < 0 ? NULL : &position->members[basis]};
}

bool rewriter_write_records(Rewriter *rewriter, const Chunk *chunk, ChunkHeader *header, Buffer *out,
                            Error *error) {
    *header = new_header(rewriter, &chunk->header);
    if (chunk_is_legacy(chunk)) {
        return fail(error, "%s has format 0.9, which can be converted to anything but JFR", chunk->file);
    }
    size_t size = types_count(&chunk->types) * sizeof(NewPool);
    ChunkRewrite copy = begin_copy(rewriter, chunk, memory_allocate(size));
    if (copy.pools) {
        header->metadata = out->size;
        copy_metadata(rewriter, chunk, header->start_ticks, out);
        copy_events(&copy, out);
        header->checkpoint = out->size;
        copy_constants(&copy, header->start_ticks + header->duration, out);
        header->size = out->size;
    }
    bool made = attributor_finish(&copy.attributor) && copy.pools && !out->failed && out->size < LARGEST_CHUNK;
    memory_free(copy.pools, size);
    buffer_free(&copy.needed);
    buffer_free(&copy.text);
    return made || fail(error, "a chunk of %s is too large to write again", chunk->file);
}

bool rewriter_add_chunk(void *state, const Chunk *chunk, Error *error) {
    Rewriter *rewriter = state;
    const ChunkHeader *old = &chunk->header;
    if (old->start_time > rewriter->to || (old->duration && old->start_time + old->duration < rewriter->from)) {
        return true;
    }
    ChunkHeader header;
    Buffer out = {0};
    buffer_extend(&out, JFR_HEADER_SIZE);
    bool written = rewriter_write_records(rewriter, chunk, &header, &out, error);
    if (written) {
        wire_store_header(out.data, &header);
        written = rewriter->out->write(rewriter->out->target, buffer_text(&out), error);
    }
    buffer_free(&out);
    return written;
}

void rewriter_free(Rewriter *rewriter) {
    table_free(&rewriter->start_times);
}
