/* Code that only a jump table or an exception leads to is the root of a search of its own, so it does not count
 * as part of the loop around it. */
#include "audit/flow.h"

enum { MOST_LOOPS = 2048, DEEPEST_LOOP = 32, VISITING = UINT32_MAX };

/* An edge is numbered `2 * instruction + taken`: the instruction that it leaves, and 1 for a taken branch. */
typedef struct {
    Listing *listing;
    uint32_t *first_in; /* for each instruction, an edge that leads to it */
    uint32_t *next_in;  /* for each edge, another with the same end */
    uint32_t *stack;
    uint32_t unranked;
} FlowGraph;

static void rank_from(FlowGraph *flow, uint32_t root) {
    Listing *listing = flow->listing;
    size_t depth = 0;
    if (root <= listing_count(listing) && !listing_at(listing, root)->rank) {
        flow->stack[depth++] = root;
    }
    while (depth) {
        Instruction *top = listing_at(listing, flow->stack[depth - 1]);
        top->rank = VISITING;
        if (top->target && !listing_at(listing, top->target)->rank) {
            flow->stack[depth++] = top->target;
        } else if (top->next && !listing_at(listing, top->next)->rank) {
            flow->stack[depth++] = top->next;
        } else {
            top->rank = flow->unranked--;
            BUFFER_ITEMS(&listing->order, uint32_t)[top->rank] = flow->stack[--depth];
        }
    }
}

static void link_edges(FlowGraph *flow) {
    for (uint32_t edge = 2; edge / 2 <= listing_count(flow->listing); edge++) {
        const Instruction *from = listing_at(flow->listing, edge / 2);
        uint32_t end = edge % 2 ? from->target : from->next;
        flow->next_in[edge] = flow->first_in[end];
        flow->first_in[end] = edge;
    }
}

/* Pushes the instructions that lead to this one, unless they come before the loop's head. */
static size_t push_predecessors(FlowGraph *flow, uint32_t number, uint32_t head, size_t depth) {
    for (uint32_t edge = flow->first_in[number]; edge; edge = flow->next_in[edge]) {
        if (listing_at(flow->listing, edge / 2)->rank >= listing_at(flow->listing, head)->rank) {
            flow->stack[depth++] = edge / 2;
        }
    }
    return depth;
}

/* Collects a loop's body, walking backwards from its back edges. Any loop that it meets is already complete,
 * and becomes a child. */
static void gather_loop(FlowGraph *flow, uint32_t head) {
    Listing *listing = flow->listing;
    size_t depth = push_predecessors(flow, head, head, 0);
    uint32_t number = listing_loop_count(listing) + 1;
    Loop *loop = depth ? buffer_extend(&listing->loops, sizeof *loop) : NULL;
    if (!loop) {
        return;
    }
    *loop = (Loop){.head = head, .size = 1};
    listing_at(listing, head)->loop = number;
    while (depth) {
        uint32_t member = flow->stack[--depth], outermost = listing_at(listing, member)->loop;
        while (listing_loop(listing, outermost)->parent) {
            outermost = listing_loop(listing, outermost)->parent;
        }
        if (!outermost) {
            listing_at(listing, member)->loop = number;
            loop->size++;
            depth = push_predecessors(flow, member, head, depth);
        } else if (outermost != number) {
            listing_loop(listing, outermost)->parent = number;
            loop->has_children = true;
            depth = push_predecessors(flow, listing_loop(listing, outermost)->head, head, depth);
        }
    }
}

/* Inner loops are found first, so each has a lower number than its parent. Of two siblings, the later in the
 * code has the lower number. */
static bool find_loops(FlowGraph *flow) {
    Listing *listing = flow->listing;
    bool fits = true;
    for (uint32_t rank = listing_count(listing); fits && rank > 0; rank--) {
        gather_loop(flow, BUFFER_ITEMS(&listing->order, uint32_t)[rank]);
        fits = listing_loop_count(listing) <= MOST_LOOPS;
    }
    for (uint32_t number = listing_loop_count(listing); number > 0; number--) {
        Loop *loop = listing_loop(listing, number);
        loop->depth = listing_loop(listing, loop->parent)->depth + 1;
        fits &= loop->depth <= DEEPEST_LOOP;
    }
    return fits;
}

bool flow_find(Listing *listing) {
    size_t slots = listing_count(listing) + 1;
    Buffer scratch = {0};
    uint32_t *numbers = buffer_extend(&scratch, 5 * slots * sizeof *numbers);
    bool fits = numbers && buffer_extend(&listing->order, slots * sizeof *numbers) &&
                buffer_extend(&listing->loops, sizeof(Loop));
    catalog_fail_if(listing->tree.catalog, !fits);
    if (fits) {
        FlowGraph flow = {listing, numbers, numbers + slots, numbers + 3 * slots, listing_count(listing)};
        rank_from(&flow, listing_find(listing, listing->osr_entry));
        for (uint32_t root = 1; flow.unranked; root++) {
            rank_from(&flow, root);
        }
        link_edges(&flow);
        fits = find_loops(&flow);
        catalog_fail_if(listing->tree.catalog, listing->loops.failed);
    }
    buffer_free(&scratch);
    return fits;
}
