#include "audit/anchors.h"

enum { LONGEST_SLOW_PATH = 96 };

static void set_anchor(Listing *listing, uint32_t number, AnchorKind kind, uint32_t place) {
    Instruction *instruction = listing_at(listing, number);
    if (place && number && number <= listing_count(listing) && !instruction->anchor) {
        instruction->anchor = kind;
        instruction->place = place;
    }
}

/* A call's record is at its end, and a poll's at its start. A safepoint with no live variables is not flagged
 * as one, so calls to Java methods and calls that never return count without the flag. */
static void anchor_safepoints(Listing *listing) {
    InlineTree *tree = &listing->tree;
    for (uint32_t i = 1; i < BUFFER_COUNT(&listing->records, DebugRecord); i++) {
        const DebugRecord *record = listing_record(listing, i);
        uint32_t number = listing_find(listing, record->offset);
        const Instruction *previous = listing_at(listing, number - 1);
        if (listing_at(listing, number)->offset != record->offset) {
            continue;
        }
        if (previous->flow == FLOW_CALL && (record->safepoint || previous->calls_java || !previous->next)) {
            set_anchor(listing, number - 1, ANCHOR_CALL, record->place);
            catalog_fail_if(tree->catalog, previous->next && !table_put(&tree->real_calls, record->place, 1));
        } else if (record->safepoint) {
            set_anchor(listing, number, ANCHOR_POLL, record->place);
        }
    }
}

/* The runtime call that control reaches from an instruction without a conditional branch, or NULL. */
static const Instruction *slow_call_from(const Listing *listing, uint32_t number) {
    for (size_t steps = 0; number && steps < LONGEST_SLOW_PATH; steps++) {
        const Instruction *instruction = listing_at(listing, number);
        if (instruction->anchor || instruction->flow == FLOW_CALL || instruction->flow == FLOW_BRANCH) {
            return instruction->anchor == ANCHOR_CALL && !instruction->calls_java ? instruction : NULL;
        }
        number = instruction->flow == FLOW_JUMP ? instruction->target : instruction->next;
    }
    return NULL;
}

static void anchor_checks(Listing *listing) {
    for (size_t i = 0; i < BUFFER_COUNT(&listing->null_checks, PackedPair); i++) {
        PackedPair check = BUFFER_ITEMS(&listing->null_checks, PackedPair)[i];
        const Instruction *call = slow_call_from(listing, check.value);
        set_anchor(listing, check.at, ANCHOR_FAULT, call ? call->place : 0);
    }
    for (uint32_t number = 1; number <= listing_count(listing); number++) {
        const Instruction *branch = listing_at(listing, number);
        if (branch->flow != FLOW_BRANCH) {
            continue;
        }
        /* A slow path that returns is always out of line. On the fall-through side, a call that returns is just
         * the code that follows. */
        const Instruction *taken = slow_call_from(listing, branch->target),
                          *on = slow_call_from(listing, branch->next);
        const Instruction *call = on && !on->next && !(taken && !taken->next) ? on : taken;
        if (call && (!call->next || branch->target > number)) {
            set_anchor(listing, number, call->next ? ANCHOR_CHECK : ANCHOR_TRAP, call->place);
        }
    }
}

static uint32_t rank_of(const Listing *listing, uint32_t number) {
    return listing_at(listing, number)->rank;
}

/* Every anchor that leads to an instruction precedes it in the bytecode too, so the last is the tightest
 * bound. */
static void find_anchors_before(Listing *listing) {
    for (uint32_t rank = 1; rank <= listing_count(listing); rank++) {
        uint32_t number = BUFFER_ITEMS(&listing->order, uint32_t)[rank];
        const Instruction *from = listing_at(listing, number);
        uint32_t anchor = from->anchor ? number : from->before;
        for (size_t taken = 0; taken < 2; taken++) {
            Instruction *to = listing_at(listing, taken ? from->target : from->next);
            if (to->rank > rank && rank_of(listing, anchor) > rank_of(listing, to->before)) {
                to->before = anchor;
            }
        }
    }
}

/* Prefers an anchor later in the same iteration of a loop. A second pass finds those in the next iteration. */
static void find_anchors_after(Listing *listing, bool in_next_iteration) {
    for (uint32_t rank = listing_count(listing); rank > 0; rank--) {
        Instruction *from = listing_at(listing, BUFFER_ITEMS(&listing->order, uint32_t)[rank]);
        for (size_t taken = 0, ways = in_next_iteration && from->after ? 0 : 2; taken < ways; taken++) {
            uint32_t number = taken ? from->target : from->next;
            const Instruction *to = listing_at(listing, number);
            uint32_t anchor = to->anchor ? number : to->after;
            bool is_own_slow_path = from->anchor >= ANCHOR_CHECK && slow_call_from(listing, number);
            if (anchor && !is_own_slow_path && (in_next_iteration || to->rank > rank) &&
                (!from->after || rank_of(listing, anchor) < rank_of(listing, from->after))) {
                from->after = anchor;
            }
        }
    }
}

void anchors_find(Listing *listing) {
    anchor_safepoints(listing);
    anchor_checks(listing);
    find_anchors_before(listing);
    find_anchors_after(listing, false);
    find_anchors_after(listing, true);
}
