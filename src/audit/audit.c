#include "audit/audit.h"

#include "audit/anchors.h"
#include "audit/flow.h"
#include "audit/loops.h"
#include "audit/record_check.h"
#include "audit/rules.h"
#include "base/memory.h"
#include "base/parallel.h"

typedef struct {
    Listing listing;
    enum { UNREAD, USABLE, UNUSABLE } state;
    Buffer pcs; /* SampledPc *, to be attributed */
} Entry;

Audit *audit_open(const Chunk *chunk) {
    Audit *audit = memory_allocate(sizeof *audit);
    if (!audit || !(audit->decoder = decoder_open())) {
        memory_free(audit, sizeof *audit);
        return NULL;
    }
    catalog_open(&audit->catalog, chunk);
    buffer_extend(&audit->entries, BUFFER_COUNT(&audit->catalog.compiled_events, EventRecord) * sizeof(Entry));
    return audit;
}

bool audit_close(Audit *audit) {
    bool whole = !audit->catalog.failed && !audit->entries.failed;
    BUFFER_FOR_EACH(Entry, entry, &audit->entries) {
        listing_free(&entry->listing);
    }
    buffer_free(&audit->entries);
    catalog_close(&audit->catalog);
    decoder_close(audit->decoder);
    memory_free(audit, sizeof *audit);
    return whole;
}

static Entry *entry_of(const Audit *audit, uint32_t compile_id) {
    uint64_t position = compile_id && audit->entries.size ? table_get(&audit->catalog.compiled, compile_id) : 0;
    return position ? BUFFER_ITEMS(&audit->entries, Entry) + position - 1 : NULL;
}

static bool read_listing(Audit *audit, uint32_t compile_id, Listing *listing) {
    Row event;
    if (!catalog_compiled(&audit->catalog, compile_id, &event) ||
        !listing_read(listing, &audit->catalog, audit->decoder, &event) || !flow_find(listing)) {
        listing_free(listing);
        return false;
    }
    anchors_find(listing);
    loops_prepare(listing);
    listing->basis = record_check_run(listing);
    return true;
}

Listing *audit_listing(Audit *audit, uint32_t compile_id) {
    Entry *entry = entry_of(audit, compile_id);
    if (entry && entry->state == UNREAD) {
        entry->state = read_listing(audit, compile_id, &entry->listing) ? USABLE : UNUSABLE;
    }
    return entry && entry->state == USABLE ? &entry->listing : NULL;
}

static void attribute(Listing *listing, SampledPc *sampled) {
    CodePc *pc = &sampled->pc;
    uint32_t instruction = listing ? listing_sampled(listing, pc->offset, pc->in_call) : 0;
    if (!instruction) {
        return;
    }
    RuleResult result = rules_apply(listing, instruction, pc->in_call);
    if (result.basis == BASIS_NEAR_RECORD && listing_at(listing, instruction)->offset == pc->offset) {
        /* This is a branch target. The agent took the record of the instruction before it, which may not have
         * run. */
        result.place = listing_record(listing, listing_at(listing, instruction)->record)->place;
    }
    sampled->is_audited = true;
    pc->basis = result.basis;
    bool is_line_known = rule_result_has_line(result);
    for (BytecodePlace place = {.caller = result.place}; place.caller; is_line_known = true) {
        place = inline_tree_at(&listing->tree, place.caller);
        AttributedFrame frame = {place.method->key, is_line_known ? method_line(place.method, place.bci) : 0,
                                 place.bci};
        buffer_append(&sampled->frames, &frame, sizeof frame);
    }
}

static void attribute_entry(void *state, size_t item) {
    Audit *audit = state;
    Entry *entry = BUFFER_ITEMS(&audit->entries, Entry) + item;
    BUFFER_FOR_EACH(SampledPc *, sampled, &entry->pcs) {
        attribute(audit_listing(audit, (*sampled)->pc.compile_id), *sampled);
    }
    catalog_fail_if(&audit->catalog, entry->pcs.failed);
    buffer_free(&entry->pcs);
}

void audit_attribute(Audit *audit, SampledPc *pcs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Entry *entry = pcs[i].pc.basis == BASIS_EXACT ? NULL : entry_of(audit, pcs[i].pc.compile_id);
        if (entry) {
            buffer_append(&entry->pcs, &(SampledPc *){&pcs[i]}, sizeof(SampledPc *));
        }
    }
    parallel_for(BUFFER_COUNT(&audit->entries, Entry), attribute_entry, audit);
}

static bool attribute_chunk(void *unused, const Chunk *chunk, SampledPc *pcs, size_t count) {
    (void)unused;
    Audit *audit = count ? audit_open(chunk) : NULL;
    if (audit) {
        audit_attribute(audit, pcs, count);
    }
    return audit ? audit_close(audit) : !count;
}

const Auditor auditor = {attribute_chunk, NULL};
