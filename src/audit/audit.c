#include "audit/audit.h"

#include "audit/loops.h"
#include "audit/record_check.h"
#include "audit/rules.h"
#include "base/memory.h"

enum { USELESS = 1 };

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
    if ((uintptr_t)listing > USELESS) {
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
    if (!listing || !listing_read(listing, &audit->catalog, audit->decoder, event)) {
        discard(listing);
        return NULL;
    }
    loops_prepare(listing);
    listing->basis = scramble_test(listing);
    return listing;
}

Listing *audit_listing(Audit *audit, uint32_t compile_id) {
    uint64_t known = table_get(&audit->listings, compile_id);
    Row event;
    if (known || !catalog_compiled(&audit->catalog, compile_id, &event)) {
        return known > USELESS ? (Listing *)(uintptr_t)known : NULL;
    }
    Listing *listing = read_listing(audit, &event);
    if (!table_put(&audit->listings, compile_id, listing ? (uintptr_t)listing : USELESS)) {
        audit->catalog.failed = true;
        discard(listing);
        return NULL;
    }
    return listing;
}

static bool judge(void *audit, Spot *spot, Buffer *frames) {
    Listing *listing = audit_listing(audit, spot->compile_id);
    uint32_t instruction = listing ? listing_sampled(listing, spot->offset, spot->in_call) : 0;
    if (!instruction) {
        return false;
    }
    Finding finding = rules_apply(listing, instruction, spot->in_call);
    if (finding.basis == BASIS_NEAR_RECORD && listing_at(listing, instruction)->offset == spot->offset) {
        /* A branch may have led here, and the agent has taken the record of whatever lies before. */
        finding.place = listing_record(listing, listing_at(listing, instruction)->record)->place;
    }
    spot->basis = finding.basis;
    bool is_line_known = finding_has_line(finding);
    for (Place place = {.caller = finding.place}; place.caller; is_line_known = true) {
        place = source_at(&listing->source, place.caller);
        BlamedFrame frame = {place.method->key, is_line_known ? method_line(place.method, place.bci) : 0,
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

const Auditor auditor = {open_any, judge, close_any};
