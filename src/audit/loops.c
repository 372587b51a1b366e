/* A machine loop with anchors comes from the innermost bytecode loop that contains them all. But C2 hoists
 * every check out of the hottest loops, which leaves them no anchors. Such a loop comes from one that lies
 * between the anchors on either side of it.
 *
 * C2 turns one bytecode loop into a short pre-loop, a long unrolled main loop, and short post-loops. Where
 * several such groups lie between the same anchors, their main loops are matched in order. */
#include "audit/loops.h"

#include "audit/bytecode_path.h"

enum { MOST_CANDIDATES = 8 };

void loops_prepare(Listing *listing) {
    InlineTree *tree = &listing->tree;
    for (uint32_t number = 1; number <= listing_count(listing); number++) {
        const Instruction *instruction = listing_at(listing, number);
        for (Loop *loop = listing_loop(listing, instruction->loop); instruction->anchor && loop->head;
             loop = listing_loop(listing, loop->parent)) {
            loop->match = loop->is_anchored ? loop->match : bytecode_loop_at(tree, instruction->place);
            loop->is_anchored = loop->is_matched = true;
            while (loop->match && !bytecode_loop_contains(tree, loop->match, instruction->place)) {
                loop->match = bytecode_loop_around(tree, loop->match);
            }
        }
    }
}

typedef struct {
    uint32_t outer; /* the bytecode loop that they must be inside, if any */
    uint32_t loops[MOST_CANDIDATES];
    size_t count; /* may exceed MOST_CANDIDATES; the excess is not stored */
} LoopCandidates;

static bool is_inside(const InlineTree *tree, const LoopCandidates *candidates, uint32_t loop) {
    return loop && loop != candidates->outer &&
           (!candidates->outer || bytecode_loop_contains(tree, candidates->outer, loop));
}

/* Only innermost loops count, so a loop replaces the last candidate if that contains it. */
static void consider(const InlineTree *tree, LoopCandidates *candidates, uint32_t loop) {
    if (!is_inside(tree, candidates, loop)) {
        return;
    }
    size_t count = candidates->count;
    count -=
        count && count <= MOST_CANDIDATES && bytecode_loop_contains(tree, candidates->loops[count - 1], loop);
    if (count < MOST_CANDIDATES) {
        candidates->loops[count] = loop;
    }
    candidates->count = count + 1;
}

/* The nearest enclosing loop that has anchors. */
static uint32_t anchored_parent(const Listing *listing, uint32_t number) {
    while (number && !listing_loop(listing, number)->is_anchored) {
        number = listing_loop(listing, number)->parent;
    }
    return number;
}

static bool are_neighbours(const Listing *listing, const Loop *left, const Loop *right) {
    const Instruction *a = listing_at(listing, left->head), *b = listing_at(listing, right->head);
    return !right->has_children && !right->is_anchored && a->before == b->before && a->after == b->after;
}

/* The loop's position, from 1, among the main loops between the same anchors; 0 for a pre-loop or post-loop.
 * Adds the number of main loops to `count`. */
static size_t rank_among_long(const Listing *listing, uint32_t number, size_t *count) {
    const Loop *own = listing_loop(listing, number);
    uint32_t shortest = own->size;
    for (uint32_t i = 1; i <= listing_loop_count(listing); i++) {
        const Loop *loop = listing_loop(listing, i);
        shortest = are_neighbours(listing, own, loop) && loop->size < shortest ? loop->size : shortest;
    }
    size_t rank = 0;
    bool was_long = false;
    for (uint32_t i = listing_loop_count(listing); i > 0; i--) {
        const Loop *loop = listing_loop(listing, i);
        if (are_neighbours(listing, own, loop)) {
            bool is_long = 2 * loop->size > 3 * shortest;
            *count += is_long && !was_long;
            rank = i == number && is_long ? *count : rank;
            was_long = is_long;
        }
    }
    return rank;
}

static uint32_t choose(const Listing *listing, uint32_t number, const LoopCandidates *candidates) {
    size_t count = 0, rank = rank_among_long(listing, number, &count);
    return rank && count == candidates->count && count <= MOST_CANDIDATES ? candidates->loops[rank - 1] : 0;
}

static uint32_t match_by_neighbours(Listing *listing, uint32_t number) {
    InlineTree *tree = &listing->tree;
    const Instruction *head = listing_at(listing, listing_loop(listing, number)->head);
    uint32_t parent = anchored_parent(listing, number);
    LoopCandidates candidates = {.outer = listing_loop(listing, parent)->match};
    bool follows_in_iteration = !parent || listing_loop_contains(listing, parent, head->before);
    bool precedes_in_iteration = !parent || (listing_loop_contains(listing, parent, head->after) &&
                                             listing_at(listing, head->after)->rank > head->rank);
    uint32_t from = follows_in_iteration ? listing_at(listing, head->before)->place : candidates.outer;
    uint32_t to = listing_at(listing, head->after)->place;
    if (parent && !candidates.outer) {
        return 0;
    }
    if (!precedes_in_iteration) {
        BytecodePlace outer = inline_tree_at(tree, candidates.outer);
        to = inline_tree_place(tree, outer.caller, outer.method, bytecode_loop_end(tree, candidates.outer));
    }
    /* An anchor in an earlier machine loop shows that its bytecode loop has begun, and may have ended. */
    uint32_t begun = bytecode_loop_at(tree, from), earlier = listing_at(listing, head->before)->loop;
    bool may_be_over = earlier && !listing_loop_contains(listing, earlier, listing_loop(listing, number)->head);
    consider(tree, &candidates, may_be_over ? 0 : begun);

    BytecodePath path = {.tree = tree};
    path_between(&path, from, to);
    for (size_t i = 0; i < path_count(&path); i++) {
        consider(tree, &candidates, path_items(&path)[i].kind == PATH_LOOP ? path_items(&path)[i].place : 0);
    }
    bool incomplete = path.incomplete;
    path_free(&path);
    uint32_t coming = bytecode_loop_at(tree, to);
    if (candidates.count > 1 || (candidates.count && may_be_over && is_inside(tree, &candidates, begun))) {
        return incomplete ? 0 : choose(listing, number, &candidates);
    }
    consider(tree, &candidates, candidates.count ? 0 : begun);
    consider(tree, &candidates, candidates.count ? 0 : coming);
    /* With no candidate inside the outer loop, this is the outer loop itself, strip-mined by C2. */
    return incomplete ? 0 : candidates.count ? candidates.loops[0] : candidates.outer;
}

uint32_t loops_match(Listing *listing, uint32_t number) {
    Loop *loop = listing_loop(listing, number);
    if (number && !loop->is_matched && !loop->has_children) {
        loop->match = match_by_neighbours(listing, number);
        loop->is_matched = true;
    }
    return loop->match;
}
