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
static uint64_t samples_to_keep(const Evidence *evidence) {
    size_t used = evidence->written + evidence->listings.events.size;
    return used < evidence->budget ? (uint64_t)SAMPLES_TO_KEEP << (DOUBLINGS * used / evidence->budget)
                                   : UINT64_MAX;
}

/* Where the kernel has to copy, a listing takes ten times as long, so then they get a fiftieth of the time. */
static void add_listing(Evidence *evidence, CodePosition position) {
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    guard_begin();
    listings_add(&evidence->listings, position);
    guard_end();
    if (guard_is_slow()) {
        evidence->paid_by =
            MAX(evidence->paid_by, clock_now()) + REST_FOR_WORK * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    }
}

void evidence_weigh(Evidence *evidence, CodePosition position, uint32_t weight) {
    Listings *listings = &evidence->listings;
    if (table_bytes(&evidence->heat) + table_bytes(&listings->methods) > listings->room) {
        table_free(&evidence->heat);
        table_free(&listings->methods);
    }
    uint64_t heat = table_get(&evidence->heat, position.compile_id) + weight;
    uint64_t samples = heat & ~(KEPT | ASKED_FOR);
    if (!(heat & KEPT) && samples >= samples_to_keep(evidence) && listings->events.size < listings->room &&
        evidence->paid_by <= clock_now() + SLOW_CREDIT) {
        heat |= KEPT;
        add_listing(evidence, position);
    }
    if (evidence->recompiles && !(heat & ASKED_FOR) && samples >= SAMPLES_TO_RECOMPILE &&
        compilers_basis(position.compile_id, position.level) == BASIS_EARLY_CODE &&
        wanted_add(position.nmethod, position.compile_id)) {
        heat |= ASKED_FOR;
    }
    table_put(&evidence->heat, position.compile_id, heat);
}

static Basis basis_of(CodePosition position) {
    Basis basis = compilers_basis(position.compile_id, position.level);
    if (position.footing == FOOTING_CALL || position.footing == FOOTING_FRAME_EDGE) {
        return BASIS_EXACT;
    }
    return basis != BASIS_NEAR_RECORD              ? basis
           : position.footing == FOOTING_LEAF_CALL ? BASIS_STUB_CALL
           : position.footing == FOOTING_GAP       ? BASIS_GAP
                                                   : basis;
}

void evidence_write_position(CodePosition position, bool auditable, uint64_t ticks, Buffer *out) {
    size_t event = wire_begin_record(out, TYPE_CODE_POSITION);
    wire_number(out, ticks);
    wire_number(out, auditable ? position.compile_id : 0);
    wire_number(out, position.offset);
    buffer_append_byte(out, position.footing == FOOTING_CALL || position.footing == FOOTING_LEAF_CALL);
    wire_number(out, basis_of(position));
    wire_end_record(out, event);
}

/* Samples come first: if memory is short, the listings go, and are made again later. */
void evidence_flush(Evidence *evidence, Buffer *records) {
    Buffer *events = &evidence->listings.events;
    if (!events->size && !events->failed) {
        return;
    }
    evidence->written += events->size;
    buffer_append_text(events, buffer_text(records));
    if (events->failed || records->failed) {
        table_free(&evidence->heat);
        listings_forget(&evidence->listings);
        return;
    }
    buffer_free(records);
    *records = *events;
    *events = (Buffer){0};
}

void evidence_forget(Evidence *evidence) {
    table_free(&evidence->heat);
    listings_forget(&evidence->listings);
    evidence->written = 0;
}
