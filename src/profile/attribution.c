#include "profile/attribution.h"

#include "base/hash.h"
#include "jfr/schema.h"

/* A basis that a later version has added is taken for a doubt. */
Spot spot_in(const Row *position) {
    uint64_t basis = row_named(position, "basis");
    return (Spot){(uint32_t)row_named(position, "compileId"), (uint32_t)row_named(position, "offset"),
                  row_named(position, "inCall") != 0, basis < BASIS_COUNT ? (Basis)basis : BASIS_GAP};
}

static uint32_t judge(Blame *blame, Spot spot) {
    Buffer *bytes = &blame->scratch;
    bool audits = blame->auditor && !blame->raw && spot.basis != BASIS_EXACT;
    if (audits && !blame->audit && !blame->failed) {
        blame->audit = blame->auditor->open(blame->chunk);
        blame->failed = !blame->audit;
    }
    buffer_clear(bytes);
    buffer_extend(bytes, sizeof(Verdict));
    bool audited = audits && blame->audit && blame->auditor->judge(blame->audit, &spot, bytes);
    if (bytes->failed) {
        return 0;
    }
    *BUFFER_ITEMS(bytes, Verdict) = (Verdict){spot.basis, !audited && spot.basis != BASIS_EXACT};
    return interner_add_text(&blame->verdicts, buffer_text(bytes));
}

uint32_t blame_note_position(Blame *blame, const Row *position) {
    Spot spot = spot_in(position);
    uint64_t key =
        hash_word(hash_word(0, (uint64_t)spot.compile_id << 32 | spot.offset), spot.basis * 2 + spot.in_call);
    blame->pending_ticks = row_number(position, 0);
    blame->pending = (uint32_t)table_get(&blame->known, key);
    if (!blame->pending) {
        blame->pending = judge(blame, spot);
        blame->failed |= !blame->pending || !table_put(&blame->known, key, blame->pending);
    }
    return blame->pending;
}

uint32_t blame_take(Blame *blame, uint64_t ticks) {
    uint32_t verdict = ticks == blame->pending_ticks ? blame->pending : 0;
    blame->pending = 0;
    return verdict;
}

Verdict blame_verdict(const Blame *blame, uint32_t number) {
    return number ? *INTERNED(&blame->verdicts, Verdict, number) : (Verdict){BASIS_EXACT, false};
}

static Text frames_of(const Blame *blame, uint32_t verdict) {
    return text_after(interner_get(&blame->verdicts, verdict), sizeof(Verdict));
}

bool blame_changes_stack(const Blame *blame, uint32_t verdict) {
    return verdict && !blame->raw &&
           (frames_of(blame, verdict).size || basis_is_doubtful(blame_verdict(blame, verdict).basis));
}

enum { METHOD, LINE, BCI, KIND, FRAME_MEMBERS };

static bool is_our_frame(const Type *type) {
    bool ours = type && type->member_count == FRAME_MEMBERS;
    for (size_t i = 0; ours && i < FRAME_MEMBERS; i++) {
        ours = type->members[i].encoding == ENCODING_VARINT && !type->members[i].array;
    }
    return ours;
}

static void write_frame(BlamedFrame frame, uint64_t kind, Buffer *out) {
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
} Run;

static bool find_run(const Chunk *chunk, Cursor in, uint64_t count, const Type *type, Run *run) {
    *run = (Run){.start = in.at};
    while (count-- > 0 && row_read(&run->compiled, chunk, type, &in)) {
        uint64_t kind = row_number(&run->compiled, KIND);
        run->count++;
        run->end = in.at;
        if (kind == FRAME_TYPE_JIT || kind == FRAME_TYPE_C1) {
            return true;
        }
        if (kind != FRAME_TYPE_INLINED) {
            run->start = in.at;
            run->count = 0;
        }
    }
    return false;
}

Cursor blame_stack(Blame *blame, const Type *type, uint64_t key, uint32_t verdict) {
    Cursor recorded = chunk_constant(blame->chunk, type, key), rest = recorded;
    Row stack;
    if (!blame_changes_stack(blame, verdict) || !row_read(&stack, blame->chunk, type, &rest)) {
        return recorded;
    }
    const Type *frame_type;
    uint64_t count;
    int position = row_find(&stack, "frames");
    Cursor frames = row_array(&stack, position, &count, &frame_type);
    Run run;
    if (!is_our_frame(frame_type) || !find_run(blame->chunk, frames, count, frame_type, &run)) {
        return recorded; /* it was cut short by 'jstackdepth' */
    }
    Text bytes = frames_of(blame, verdict);
    BlamedFrame compiled = {.method = row_number(&run.compiled, METHOD)};
    const BlamedFrame *blamed = bytes.size ? (const void *)bytes.data : &compiled;
    size_t blamed_count = bytes.size ? bytes.size / sizeof *blamed : 1;

    Buffer *out = &blame->scratch;
    buffer_clear(out);
    buffer_append(out, recorded.at, (size_t)(row_number(&stack, position) - (uintptr_t)recorded.at));
    wire_number(out, count - run.count + blamed_count);
    buffer_append(out, frames.at, (size_t)(run.start - frames.at));
    for (size_t i = 0; i < blamed_count; i++) {
        write_frame(blamed[i], i + 1 < blamed_count ? FRAME_TYPE_INLINED : row_number(&run.compiled, KIND),
                    out);
    }
    buffer_append(out, run.end, (size_t)(rest.at - run.end));
    blame->failed |= out->failed;
    return out->failed ? recorded : cursor_over(out->data, out->size);
}

bool blame_finish(Blame *blame) {
    bool whole = !blame->audit || blame->auditor->close(blame->audit);
    table_free(&blame->known);
    interner_free(&blame->verdicts);
    buffer_free(&blame->scratch);
    return whole && !blame->failed;
}
