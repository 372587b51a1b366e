#include "agent/writer/code_capture.h"

#include "agent/hotspot/code.h"
#include "agent/hotspot/compilers.h"
#include "agent/hotspot/recompile_queue.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"

enum { SAMPLES_TO_KEEP = 3, SAMPLES_TO_RECOMPILE = 5, DOUBLINGS = 8, REST_FOR_WORK = 50 };

#define SLOW_CREDIT (10 * SECOND) /* for a burst of 200 ms */

/* Beside a method's samples, in `heat`. */
#define KEPT (UINT64_C(1) << 63)
#define ASKED_FOR (UINT64_C(1) << 62)

/* The bar rises as the budget goes, so that there is room for what gets hot late. */
static uint64_t samples_to_keep(const CodeCapture *code) {
    size_t used = code->written + code->listings.events.size;
    return used < code->budget ? (uint64_t)SAMPLES_TO_KEEP << (DOUBLINGS * used / code->budget) : UINT64_MAX;
}

/* Where the kernel has to copy, a listing takes ten times as long, so then they get a fiftieth of the time. */
static void add_listing(CodeCapture *code, CodePosition position) {
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    guard_begin();
    listings_add(&code->listings, position);
    guard_end();
    if (guard_is_slow()) {
        code->paid_by =
            MAX(code->paid_by, clock_now()) + REST_FOR_WORK * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    }
}

void code_capture_weigh(CodeCapture *code, CodePosition position, uint32_t weight) {
    Listings *listings = &code->listings;
    if (table_bytes(&code->heat) + table_bytes(&listings->methods) > listings->room) {
        table_free(&code->heat);
        table_free(&listings->methods);
    }
    uint64_t heat = table_get(&code->heat, position.compile_id) + weight;
    uint64_t samples = heat & ~(KEPT | ASKED_FOR);
    if (!(heat & KEPT) && samples >= samples_to_keep(code) && listings->events.size < listings->room &&
        code->paid_by <= clock_now() + SLOW_CREDIT) {
        heat |= KEPT;
        add_listing(code, position);
    }
    if (code->recompiles && !(heat & ASKED_FOR) && samples >= SAMPLES_TO_RECOMPILE &&
        compilers_basis(position.compile_id, position.level) == BASIS_EARLY_CODE &&
        recompile_queue_add(position.nmethod, position.compile_id)) {
        heat |= ASKED_FOR;
    }
    table_put(&code->heat, position.compile_id, heat);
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

/* Samples come first: if memory is short, the listings go, and are made again later. */
void code_capture_flush(CodeCapture *code, Buffer *records) {
    Buffer *events = &code->listings.events;
    if (!events->size && !events->failed) {
        return;
    }
    code->written += events->size;
    buffer_append_text(events, buffer_text(records));
    if (events->failed || records->failed) {
        table_free(&code->heat);
        listings_forget(&code->listings);
        return;
    }
    buffer_free(records);
    *records = *events;
    *events = (Buffer){0};
}

void code_capture_forget(CodeCapture *code) {
    table_free(&code->heat);
    listings_forget(&code->listings);
    code->written = 0;
}
