#include "profile/attribution.h"

#include "base/hash.h"
#include "jfr/schema.h"

/* A basis that only a later version of jplumb knows counts as doubtful. */
CodePc code_pc_read(const Row *position) {
    uint64_t basis = row_named(position, "basis");
    return (CodePc){(uint32_t)row_named(position, "compileId"), (uint32_t)row_named(position, "offset"),
                    row_named(position, "inCall") != 0, basis < BASIS_COUNT ? (Basis)basis : BASIS_GAP};
}

static uint32_t attribute(Attributor *attributor, CodePc pc) {
    Buffer *bytes = &attributor->scratch;
    bool audits = attributor->auditor && !attributor->raw && pc.basis != BASIS_EXACT;
    if (audits && !attributor->audit && !attributor->failed) {
        attributor->audit = attributor->auditor->open(attributor->chunk);
        attributor->failed = !attributor->audit;
    }
    buffer_clear(bytes);
    buffer_extend(bytes, sizeof(Attribution));
    bool audited = audits && attributor->audit && attributor->auditor->attribute(attributor->audit, &pc, bytes);
    if (bytes->failed) {
        return 0;
    }
    *BUFFER_ITEMS(bytes, Attribution) = (Attribution){pc.basis, !audited && pc.basis != BASIS_EXACT};
    return interner_add_text(&attributor->attributions, buffer_text(bytes));
}

uint32_t attributor_note_position(Attributor *attributor, const Row *position) {
    CodePc pc = code_pc_read(position);
    uint64_t key =
        hash_word(hash_word(0, (uint64_t)pc.compile_id << 32 | pc.offset), pc.basis * 2 + pc.in_call);
    attributor->pending_ticks = row_number(position, 0);
    attributor->pending = (uint32_t)table_get(&attributor->known, key);
    if (!attributor->pending) {
        attributor->pending = attribute(attributor, pc);
        attributor->failed |= !attributor->pending || !table_put(&attributor->known, key, attributor->pending);
    }
    return attributor->pending;
}

uint32_t attributor_take(Attributor *attributor, uint64_t ticks) {
    uint32_t attribution = ticks == attributor->pending_ticks ? attributor->pending : 0;
    attributor->pending = 0;
    return attribution;
}

Attribution attributor_get(const Attributor *attributor, uint32_t number) {
    return number ? *INTERNED(&attributor->attributions, Attribution, number)
                  : (Attribution){BASIS_EXACT, false};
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
    bool whole = !attributor->audit || attributor->auditor->close(attributor->audit);
    table_free(&attributor->known);
    interner_free(&attributor->attributions);
    buffer_free(&attributor->scratch);
    return whole && !attributor->failed;
}
