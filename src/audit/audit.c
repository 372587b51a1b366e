#include "audit/audit.h"

#include "audit/anchors.h"
#include "audit/flow.h"
#include "audit/loops.h"
#include "audit/record_check.h"
#include "audit/rules.h"
#include "base/memory.h"

enum { UNUSABLE = 1 };

Audit *audit_open(const Chunk *chunk) {
    Audit *audit = memory_allocate(sizeof *audit);
    if (!audit || !(audit->decoder = decoder_open())) {
        memory_free(audit, sizeof *audit);
        return NULL;
    }
    catalog_open(&audit->catalog, chunk);
    return audit;
}

static void discard(Listing *listing) {
    if ((uintptr_t)listing > UNUSABLE) {
        listing_free(listing);
        memory_free(listing, sizeof *listing);
    }
}

bool audit_close(Audit *audit) {
    bool whole = !audit->catalog.failed;
    for (size_t i = 0; i < audit->listings.capacity; i++) {
        discard((Listing *)(uintptr_t)audit->listings.slots[i].value);
    }
    table_free(&audit->listings);
    catalog_close(&audit->catalog);
    decoder_close(audit->decoder);
    memory_free(audit, sizeof *audit);
    return whole;
}

static Listing *read_listing(Audit *audit, const Row *event) {
    Listing *listing = memory_allocate(sizeof *listing);
    audit->catalog.failed |= !listing;
    if (!listing || !listing_read(listing, &audit->catalog, audit->decoder, event) || !flow_find(listing)) {
        discard(listing);
        return NULL;
    }
    anchors_find(listing);
    loops_prepare(listing);
    listing->basis = record_check_run(listing);
    return listing;
}

Listing *audit_listing(Audit *audit, uint32_t compile_id) {
    uint64_t known = table_get(&audit->listings, compile_id);
    Row event;
    if (known || !catalog_compiled(&audit->catalog, compile_id, &event)) {
        return known > UNUSABLE ? (Listing *)(uintptr_t)known : NULL;
    }
    Listing *listing = read_listing(audit, &event);
    if (!table_put(&audit->listings, compile_id, listing ? (uintptr_t)listing : UNUSABLE)) {
        audit->catalog.failed = true;
        discard(listing);
        return NULL;
    }
    return listing;
}

static bool attribute(void *audit, CodePc *pc, Buffer *frames) {
    Listing *listing = audit_listing(audit, pc->compile_id);
    uint32_t instruction = listing ? listing_sampled(listing, pc->offset, pc->in_call) : 0;
    if (!instruction) {
        return false;
    }
    RuleResult result = rules_apply(listing, instruction, pc->in_call);
    if (result.basis == BASIS_NEAR_RECORD && listing_at(listing, instruction)->offset == pc->offset) {
        /* This is a branch target. The agent took the record of the instruction before it, which may not have
         * run. */
        result.place = listing_record(listing, listing_at(listing, instruction)->record)->place;
    }
    pc->basis = result.basis;
    bool is_line_known = rule_result_has_line(result);
    for (BytecodePlace place = {.caller = result.place}; place.caller; is_line_known = true) {
        place = inline_tree_at(&listing->tree, place.caller);
        AttributedFrame frame = {place.method->key, is_line_known ? method_line(place.method, place.bci) : 0,
                                 place.bci};
        buffer_append(frames, &frame, sizeof frame);
    }
    return true;
}

static void *open_any(const Chunk *chunk) {
    return audit_open(chunk);
}

static bool close_any(void *audit) {
    return audit_close(audit);
}

const Auditor auditor = {open_any, attribute, close_any};
