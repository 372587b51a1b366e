#include "agent/writer/code_capture.h"

#include "agent/hotspot/code.h"
#include "agent/hotspot/compilers.h"
#include "agent/hotspot/recompile_queue.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"

enum { SAMPLES_TO_COPY = 3, SAMPLES_TO_RECOMPILE = 5, DOUBLINGS = 8, PAUSE_PER_COPY_TIME = 50 };

#define MOST_COPY_DEBT (10 * SECOND) /* allows a burst of 200 ms of copying */

/* Flags that share an entry of `sample_counts` with the count. */
#define COPIED (UINT64_C(1) << 63)
#define RECOMPILE_QUEUED (UINT64_C(1) << 62)

/* The threshold rises as the budget is used, to leave room for code that gets hot late. */
static uint64_t samples_to_copy(const CodeCapture *code) {
    size_t used = code->written + code->copier.events.size;
    return used < code->budget ? (uint64_t)SAMPLES_TO_COPY << (DOUBLINGS * used / code->budget) : UINT64_MAX;
}

/* Where guarded loads go through the kernel, a copy takes ten times as long. Copying is then limited to a
 * fiftieth of the time. */
static void copy_nmethod(CodeCapture *code, CodePosition position) {
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    guard_begin();
    nmethod_copier_add(&code->copier, position);
    guard_end();
    if (guard_is_slow()) {
        code->debt_ends_at = MAX(code->debt_ends_at, clock_now()) +
                             PAUSE_PER_COPY_TIME * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    }
}

void code_capture_count(CodeCapture *code, CodePosition position, uint32_t weight) {
    NmethodCopier *copier = &code->copier;
    if (table_bytes(&code->sample_counts) + table_bytes(&copier->methods) > copier->memory_limit) {
        table_free(&code->sample_counts);
        table_free(&copier->methods);
    }
    uint64_t entry = table_get(&code->sample_counts, position.compile_id) + weight;
    uint64_t samples = entry & ~(COPIED | RECOMPILE_QUEUED);
    if (!(entry & COPIED) && samples >= samples_to_copy(code) && copier->events.size < copier->memory_limit &&
        code->debt_ends_at <= clock_now() + MOST_COPY_DEBT) {
        entry |= COPIED;
        copy_nmethod(code, position);
    }
    if (code->recompiles && !(entry & RECOMPILE_QUEUED) && samples >= SAMPLES_TO_RECOMPILE &&
        compilers_basis(position.compile_id, position.level) == BASIS_EARLY_CODE &&
        recompile_queue_add(position.nmethod, position.compile_id)) {
        entry |= RECOMPILE_QUEUED;
    }
    table_put(&code->sample_counts, position.compile_id, entry);
}

static Basis basis_of(CodePosition position) {
    Basis basis = compilers_basis(position.compile_id, position.level);
    if (position.match == PC_MATCH_CALL || position.match == PC_MATCH_FRAME_EDGE) {
        return BASIS_EXACT;
    }
    return basis != BASIS_NEAR_RECORD             ? basis
           : position.match == PC_MATCH_LEAF_CALL ? BASIS_STUB_CALL
           : position.match == PC_MATCH_GAP       ? BASIS_GAP
                                                  : basis;
}

void code_capture_write_position(CodePosition position, bool auditable, uint64_t ticks, Buffer *out) {
    size_t event = wire_begin_record(out, TYPE_CODE_POSITION);
    wire_number(out, ticks);
    wire_number(out, auditable ? position.compile_id : 0);
    wire_number(out, position.offset);
    buffer_append_byte(out, position.match == PC_MATCH_CALL || position.match == PC_MATCH_LEAF_CALL);
    wire_number(out, basis_of(position));
    wire_end_record(out, event);
}

/* Samples take priority: if memory is short, the copies are dropped, and made again later. */
void code_capture_flush(CodeCapture *code, Buffer *records) {
    Buffer *events = &code->copier.events;
    if (!events->size && !events->failed) {
        return;
    }
    code->written += events->size;
    buffer_append_text(events, buffer_text(records));
    if (events->failed || records->failed) {
        table_free(&code->sample_counts);
        nmethod_copier_forget(&code->copier);
        return;
    }
    buffer_free(records);
    *records = *events;
    *events = (Buffer){0};
}

void code_capture_forget(CodeCapture *code) {
    table_free(&code->sample_counts);
    nmethod_copier_forget(&code->copier);
    code->written = 0;
}
