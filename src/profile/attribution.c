#include "profile/attribution.h"

#include "base/hash.h"
#include "jfr/schema.h"

/* A basis that only a later version of jplumb knows counts as doubtful. */
CodePc code_pc_read(const Row *position) {
    uint64_t basis = row_named(position, "basis");
    return (CodePc){(uint32_t)row_named(position, "compileId"), (uint32_t)row_named(position, "offset"),
                    row_named(position, "inCall") != 0, basis < BASIS_COUNT ? (Basis)basis : BASIS_GAP};
}

typedef struct {
    const uint8_t *body;
    uint64_t ticks;
    uint32_t attribution; /* until they are known, the number of its SampledPc */
} Position;

static void find_positions(Attributor *attributor, Buffer *pcs) {
    const Type *type = attributor->position_type;
    Table numbers = {0};
    EventRecord event;
    Row row;
    for (Cursor records = CHUNK_RECORDS_OF(type); chunk_next_event(attributor->chunk, &records, &event);) {
        const uint8_t *body = event.body.at;
        if (event.type != type || !row_read(&row, attributor->chunk, type, &event.body)) {
            continue;
        }
        CodePc pc = code_pc_read(&row);
        uint64_t key =
            hash_word(hash_word(0, (uint64_t)pc.compile_id << 32 | pc.offset), pc.basis * 2 + pc.in_call);
        uint64_t number = table_get(&numbers, key);
        if (!number) {
            buffer_append(pcs, &(SampledPc){.pc = pc}, sizeof(SampledPc));
            number = BUFFER_COUNT(pcs, SampledPc);
            pcs->failed = pcs->failed || !table_put(&numbers, key, number);
        }
        buffer_append(&attributor->positions, &(Position){body, row_number(&row, 0), (uint32_t)number},
                      sizeof(Position));
    }
    attributor->failed = pcs->failed || attributor->positions.failed;
    table_free(&numbers);
}

static uint32_t add_attribution(Attributor *attributor, SampledPc *sampled) {
    Attribution attribution = {sampled->pc.basis, !sampled->is_audited && sampled->pc.basis != BASIS_EXACT};
    Buffer *bytes = &attributor->scratch;
    buffer_clear(bytes);
    buffer_append(bytes, &attribution, sizeof attribution);
    buffer_append_text(bytes, buffer_text(&sampled->frames));
    uint32_t number = bytes->failed || sampled->frames.failed
                          ? 0
                          : interner_add_text(&attributor->attributions, buffer_text(bytes));
    attributor->failed |= !number;
    buffer_free(&sampled->frames);
    return number;
}

Attributor attributor_open(const Chunk *chunk, const Auditor *auditor, bool raw) {
    Attributor attributor = {chunk, raw, .position_type = types_named(&chunk->types, CODE_POSITION_EVENT)};
    Buffer pcs = {0}, numbers = {0};
    find_positions(&attributor, &pcs);
    if (auditor && !raw && attributor.position_type && !attributor.failed) {
        attributor.failed = !auditor->attribute(auditor->state, chunk, BUFFER_ITEMS(&pcs, SampledPc),
                                                BUFFER_COUNT(&pcs, SampledPc));
    }
    BUFFER_FOR_EACH(SampledPc, sampled, &pcs) {
        buffer_append(&numbers, &(uint32_t){add_attribution(&attributor, sampled)}, sizeof(uint32_t));
    }
    attributor.failed |= numbers.failed;
    BUFFER_FOR_EACH(Position, position, &attributor.positions) {
        position->attribution = attributor.failed || !numbers.data
                                    ? 0
                                    : BUFFER_ITEMS(&numbers, uint32_t)[position->attribution - 1];
    }
    buffer_free(&pcs);
    buffer_free(&numbers);
    return attributor;
}

uint32_t attributor_note_position(Attributor *attributor, Cursor body) {
    const Position *positions = BUFFER_ITEMS(&attributor->positions, Position);
    size_t count = BUFFER_COUNT(&attributor->positions, Position);
    while (attributor->next < count && positions[attributor->next].body < body.at) {
        attributor->next++;
    }
    bool is_whole = attributor->next < count && positions[attributor->next].body == body.at;
    attributor->pending_ticks = is_whole ? positions[attributor->next].ticks : 0;
    return attributor->pending = is_whole ? positions[attributor->next].attribution : 0;
}

void attributor_rewind(Attributor *attributor) {
    attributor->next = attributor->pending = 0;
}

static Text frames_of(const Attributor *attributor, uint32_t attribution) {
    return text_after(interner_get(&attributor->attributions, attribution), sizeof(Attribution));
}

bool attributor_changes_stack(const Attributor *attributor, uint32_t attribution) {
    return attribution && !attributor->raw &&
           (frames_of(attributor, attribution).size ||
            basis_is_doubtful(attributor_get(attributor, attribution).basis));
}

enum { METHOD, LINE, BCI, KIND, FRAME_MEMBERS };

static bool is_our_frame(const Type *type) {
    bool ours = type && type->member_count == FRAME_MEMBERS;
    for (size_t i = 0; ours && i < FRAME_MEMBERS; i++) {
        ours = type->members[i].encoding == ENCODING_VARINT && !type->members[i].array;
    }
    return ours;
}

static void write_frame(AttributedFrame frame, uint64_t kind, Buffer *out) {
    wire_number(out, frame.method);
    wire_number(out, frame.line);
    wire_number(out, frame.bci);
    wire_number(out, kind);
}

/* The frames of the innermost compiled method: those inlined into it, and its own. */
typedef struct {
    const uint8_t *start, *end;
    uint64_t count;
    Row compiled;
} InlinedFrames;

static bool find_inlined_frames(const Chunk *chunk, Cursor in, uint64_t count, const Type *type,
                                InlinedFrames *inlined) {
    *inlined = (InlinedFrames){.start = in.at};
    while (count-- > 0 && row_read(&inlined->compiled, chunk, type, &in)) {
        uint64_t kind = row_number(&inlined->compiled, KIND);
        inlined->count++;
        inlined->end = in.at;
        if (kind == FRAME_TYPE_JIT || kind == FRAME_TYPE_C1) {
            return true;
        }
        if (kind != FRAME_TYPE_INLINED) {
            inlined->start = in.at;
            inlined->count = 0;
        }
    }
    return false;
}

Cursor attributor_stack(Attributor *attributor, const Type *type, uint64_t key, uint32_t attribution) {
    Cursor recorded = chunk_constant(attributor->chunk, type, key), rest = recorded;
    Row stack;
    if (!attributor_changes_stack(attributor, attribution) ||
        !row_read(&stack, attributor->chunk, type, &rest)) {
        return recorded;
    }
    const Type *frame_type;
    uint64_t count;
    int position = row_find(&stack, "frames");
    Cursor frames = row_array(&stack, position, &count, &frame_type);
    InlinedFrames inlined;
    if (!is_our_frame(frame_type) ||
        !find_inlined_frames(attributor->chunk, frames, count, frame_type, &inlined)) {
        return recorded; /* it was cut short by 'jstackdepth' */
    }
    Text bytes = frames_of(attributor, attribution);
    AttributedFrame compiled = {.method = row_number(&inlined.compiled, METHOD)};
    const AttributedFrame *attributed = bytes.size ? (const void *)bytes.data : &compiled;
    size_t attributed_count = bytes.size ? bytes.size / sizeof *attributed : 1;

    Buffer *out = &attributor->scratch;
    buffer_clear(out);
    buffer_append(out, recorded.at, (size_t)(row_number(&stack, position) - (uintptr_t)recorded.at));
    wire_number(out, count - inlined.count + attributed_count);
    buffer_append(out, frames.at, (size_t)(inlined.start - frames.at));
    for (size_t i = 0; i < attributed_count; i++) {
        write_frame(attributed[i],
                    i + 1 < attributed_count ? FRAME_TYPE_INLINED : row_number(&inlined.compiled, KIND), out);
    }
    buffer_append(out, inlined.end, (size_t)(rest.at - inlined.end));
    attributor->failed |= out->failed;
    return out->failed ? recorded : cursor_over(out->data, out->size);
}

bool attributor_finish(Attributor *attributor) {
    buffer_free(&attributor->positions);
    interner_free(&attributor->attributions);
    buffer_free(&attributor->scratch);
    return !attributor->failed;
}
