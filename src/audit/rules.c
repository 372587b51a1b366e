#include "audit/rules.h"

#include <strings.h>

#include "audit/bytecode_path.h"
#include "audit/loops.h"
#include "base/bytecode.h"

enum {
    FARTHEST_CHECK = 8,   /* instructions before its access */
    LONG_RUN = 48,        /* instructions with no branch or anchor among them */
    LEAST_WORK = 16,      /* bytecodes; fewer say little about where the time goes */
    UNKNOWN_CALL_WORK = 4 /* bytecodes; a guess at the size of a small method */
};

static uint32_t anchor_place(const Listing *listing, uint32_t anchor) {
    return listing_at(listing, anchor)->place;
}

/* The place of an anchor, or of the first array access after a range check. Otherwise 0. */
static uint32_t checked_place(const Listing *listing, uint32_t number) {
    const Instruction *access = listing_at(listing, number);
    if (access->anchor || !access->is_array_access) {
        return access->place;
    }
    for (uint32_t at = number; at > 1 && number - at < FARTHEST_CHECK && !listing_at(listing, at)->is_target;
         at--) {
        const Instruction *earlier = listing_at(listing, at - 1);
        if (earlier->anchor || earlier->is_array_access || earlier->flow != FLOW_NEXT) {
            bool is_range_check = earlier->anchor == ANCHOR_TRAP &&
                                  bytecode_is_array_access(place_opcode(&listing->tree, earlier->place));
            return is_range_check ? earlier->place : 0;
        }
    }
    return 0;
}

/* A call's null check is done by whichever access to the receiver comes first, often one in the callee. */
static bool may_belong_to_callee(const Listing *listing, const Instruction *instruction) {
    return instruction->anchor == ANCHOR_FAULT &&
           bytecode_is_call(place_opcode(&listing->tree, instruction->place));
}

static bool name_contains(Text whole, Text part) {
    enum { LONGEST_STUB_NAME = 128 };
    for (size_t at = 0; at + part.size <= whole.size && at + part.size <= LONGEST_STUB_NAME; at++) {
        if (strncasecmp(whole.data + at, part.data, part.size) == 0) {
            return part.size > 2;
        }
    }
    return false;
}

static bool is_barrier(Text stub) {
    return name_contains(stub, text_of("barrier")) || name_contains(stub, text_of("write_ref")) ||
           name_contains(stub, text_of("g1_wb")) || name_contains(stub, text_of("Shenandoah"));
}

/* The one inlined copy of a method that all the candidate calls are in. */
typedef struct {
    uint32_t place;
    bool is_ambiguous;
} StubCaller;

static void add_caller(const InlineTree *tree, StubCaller *caller, uint32_t place) {
    caller->is_ambiguous |= caller->place && !place_same_copy(tree, caller->place, place);
    caller->place = caller->place ? caller->place : place;
}

/* A stub implements one of the intrinsics between the anchors, and is often named after it. The checks before a
 * stub have the place of that intrinsic's call. With `must_be_sure` the name must match; otherwise it is enough
 * to be the only intrinsic. */
static uint32_t stub_place(Listing *listing, const Instruction *call, bool must_be_sure) {
    InlineTree *tree = &listing->tree;
    Text stub = call->callee ? interner_get(&listing->callees, call->callee) : text_of("");
    uint32_t from = anchor_place(listing, call->before);
    StubCaller named = {0}, any = {0};
    if (!stub.size || is_barrier(stub)) {
        return 0;
    }
    BytecodePath path = {.tree = tree};
    path_between(&path, from, anchor_place(listing, call->after));
    for (size_t i = 0; i < path_count(&path); i++) {
        PathItem item = path_items(&path)[i];
        if (item.kind == PATH_INTRINSIC) {
            bool is_named = name_contains(stub, method_simple_name(place_callee(tree, item.place)));
            add_caller(tree, is_named ? &named : &any, item.place);
        }
        any.is_ambiguous |= item.kind == PATH_UNKNOWN;
    }
    any.is_ambiguous |= path.incomplete || must_be_sure;
    path_free(&path);
    if (place_calls_intrinsic(tree, from) && (!named.place || named.place == from)) {
        return named.place || !must_be_sure ? from : 0;
    }
    StubCaller caller = named.place ? named : any;
    return caller.is_ambiguous ? 0 : caller.place;
}

static uint32_t work_of(PathItem item) {
    return item.kind == PATH_UNKNOWN ? UNKNOWN_CALL_WORK : item.work;
}

static bool is_nearly_all(uint32_t part, uint32_t whole) {
    return 10 * part >= 9 * whole;
}

/* The work in a copy of a method: with what was inlined into it, or without. */
static uint32_t work_in(const BytecodePath *path, uint32_t place, bool with_callees) {
    uint32_t work = 0;
    for (size_t i = 0; i < path_count(path); i++) {
        PathItem item = path_items(path)[i];
        bool counts = with_callees ? place_is_under(path->tree, place, item.place)
                                   : item.kind == PATH_WORK && place_same_copy(path->tree, place, item.place);
        work += counts ? work_of(item) : 0;
    }
    return work;
}

/* The innermost copy of a method that does nearly all the work. Its items are contiguous in the path, so it
 * contains the median item. */
static uint32_t busiest_place(const BytecodePath *path, uint32_t all) {
    size_t median = 0;
    for (uint32_t work = work_of(path_items(path)[0]); 2 * work < all;) {
        work += work_of(path_items(path)[++median]);
    }
    uint32_t place = path_items(path)[median].place;
    while (place && !is_nearly_all(work_in(path, place, true), all)) {
        place = inline_tree_at(path->tree, place).caller;
    }
    return place;
}

/* The compiler's records show an intrinsic as its call, unless it was inlined like any other method. */
static uint32_t outside_intrinsics(InlineTree *tree, uint32_t place) {
    for (uint32_t call = inline_tree_at(tree, place).caller; call; call = inline_tree_at(tree, call).caller) {
        place = place_calls_intrinsic(tree, call) && !place_has_inlined_callee(tree, call) ? call : place;
    }
    return place;
}

/* Attributes code to the method that has nearly all the work on the path, and frees the path. If there is no
 * such method, the basis is `fallback`. The code is known to be under `known`, if that is not 0.
 * `may_pick_callee` allows an inlined callee, which is sound only where the machine code has no anchors. */
static RuleResult attribute_by_work(BytecodePath *path, uint32_t known, bool may_pick_callee, Basis fallback) {
    uint32_t all = 0;
    for (size_t i = 0; i < path_count(path); i++) {
        all += work_of(path_items(path)[i]);
    }
    RuleResult result = {BASIS_LOOP, known};
    uint32_t busiest = may_pick_callee && !path->incomplete && all >= LEAST_WORK ? busiest_place(path, all) : 0;
    busiest = busiest ? outside_intrinsics(path->tree, busiest) : 0;
    if (busiest && inline_tree_at(path->tree, busiest).caller && !place_same_copy(path->tree, known, busiest)) {
        result = (RuleResult){BASIS_SILENT_CALLEE, busiest};
    }
    bool is_sure = result.place && !path->incomplete && is_nearly_all(work_in(path, result.place, false), all);
    result.basis = is_sure ? result.basis : fallback;
    path_free(path);
    return result;
}

static bool is_in_unanchored_loop(const Listing *listing, uint32_t number) {
    uint32_t loop = listing_at(listing, number)->loop;
    return loop && !listing_loop(listing, loop)->is_anchored;
}

static bool is_in_long_straight_run(const Listing *listing, uint32_t number) {
    uint32_t first = number, last = number;
    while (last - first < LONG_RUN && first > 1 && listing_at(listing, first - 1)->flow == FLOW_NEXT &&
           !listing_at(listing, first - 1)->anchor) {
        first--;
    }
    while (last - first < LONG_RUN && last < listing_count(listing) &&
           listing_at(listing, last)->flow == FLOW_NEXT && !listing_at(listing, last)->anchor) {
        last++;
    }
    return last - first == LONG_RUN;
}

static RuleResult infer_from_loop(Listing *listing, uint32_t loop, bool may_pick_callee, Basis fallback) {
    if (!loop) {
        return (RuleResult){fallback, 0};
    }
    uint32_t outside = outside_intrinsics(&listing->tree, loop);
    if (outside != loop) {
        return (RuleResult){BASIS_LOOP, outside};
    }
    BytecodePath path = {.tree = &listing->tree};
    path_around_loop(&path, loop);
    return attribute_by_work(&path, loop, may_pick_callee, fallback);
}

/* A loop of a few iterations is unrolled completely. That explains long straight-line code if the path has one
 * loop and little else. */
static uint32_t unrolled_loop(const BytecodePath *path) {
    uint32_t loop = 0, work = 0;
    for (size_t i = 0; i < path_count(path); i++) {
        PathItem item = path_items(path)[i];
        if (item.kind == PATH_LOOP && loop) {
            return 0;
        }
        loop = item.kind == PATH_LOOP ? item.place : loop;
    }
    for (size_t i = 0; loop && i < path_count(path); i++) {
        work += place_is_under(path->tree, loop, path_items(path)[i].place) ? 0 : work_of(path_items(path)[i]);
    }
    return work < LEAST_WORK && !path->incomplete ? loop : 0;
}

static RuleResult infer_from_path(Listing *listing, const Instruction *instruction, Basis fallback) {
    BytecodePath path = {.tree = &listing->tree};
    path_between(&path, anchor_place(listing, instruction->before), anchor_place(listing, instruction->after));
    uint32_t loop = unrolled_loop(&path);
    RuleResult busiest = attribute_by_work(&path, 0, true, fallback);
    return loop ? infer_from_loop(listing, loop, true, fallback) : busiest;
}

/* For an instruction that has no record to go by. */
static RuleResult infer(Listing *listing, uint32_t number, Basis fallback) {
    const Instruction *instruction = listing_at(listing, number);
    uint32_t checked = checked_place(listing, number);
    if (checked) {
        return (RuleResult){may_belong_to_callee(listing, instruction) ? fallback : BASIS_CHECKED_ACCESS,
                            checked};
    }
    bool is_unanchored = is_in_unanchored_loop(listing, number);
    RuleResult result =
        infer_from_loop(listing, loops_match(listing, instruction->loop), is_unanchored, fallback);
    if (basis_is_doubtful(result.basis) && !is_unanchored && is_in_long_straight_run(listing, number)) {
        RuleResult between = infer_from_path(listing, instruction, fallback);
        result = between.place ? between : result;
    }
    return result;
}

/* The iterations of an unrolled loop can share one record, however much code that covers. */
static bool is_unrolled(Listing *listing, const Instruction *instruction, const DebugRecord *record) {
    InlineTree *tree = &listing->tree;
    uint32_t loop = bytecode_loop_at(tree, record->place), match = loops_match(listing, instruction->loop);
    bool is_deeper =
        instruction->loop ? match && loop != match && bytecode_loop_contains(tree, match, loop) : loop != 0;
    return is_deeper &&
           listing_at(listing, listing_find(listing, record->offset - 1))->loop == instruction->loop;
}

/* Accepts the record, unless it describes some later instruction and a rule can do better. An intrinsic has one
 * record for all its code, loops included, so a long record is right there. */
static RuleResult check_record(Listing *listing, uint32_t number) {
    const Instruction *instruction = listing_at(listing, number);
    const DebugRecord *record = listing_record(listing, instruction->record);
    RuleResult recorded = {BASIS_NEAR_RECORD, 0};
    uint32_t checked = listing_has_own_record(listing, number) ? 0 : checked_place(listing, number);
    if (checked && !place_is_under(&listing->tree, checked, record->place)) {
        return infer(listing, number, BASIS_GAP);
    }
    const Method *callee = place_callee(&listing->tree, record->place);
    if (callee && callee->intrinsic && (callee->loops.size || is_in_unanchored_loop(listing, number))) {
        return recorded;
    }
    if (!record->place || record->offset - record[-1].offset > LONGEST_PLAUSIBLE_SPAN) {
        return is_unrolled(listing, instruction, record) ? recorded : infer(listing, number, BASIS_GAP);
    }
    uint32_t loop = instruction->loop, described = listing_find(listing, record->offset - !record->safepoint);
    if (!loop || listing_loop_contains(listing, loop, described) || listing_loop(listing, loop)->has_children) {
        return recorded;
    }
    uint32_t match = loops_match(listing, loop);
    return match && !bytecode_loop_contains(&listing->tree, match, record->place)
               ? infer(listing, number, BASIS_GAP)
               : recorded;
}

static RuleResult find(Listing *listing, uint32_t number, bool in_call) {
    const Instruction *instruction = listing_at(listing, number);
    bool has_records = !basis_is_doubtful(listing->basis);
    if (instruction->anchor == ANCHOR_CALL) {
        return (RuleResult){BASIS_EXACT, instruction->place};
    }
    if (!in_call) {
        return has_records ? check_record(listing, number) : infer(listing, number, listing->basis);
    }
    uint32_t place = stub_place(listing, instruction, has_records);
    if (place || has_records) {
        return (RuleResult){BASIS_STUB_CALL, place};
    }
    uint32_t loop = loops_match(listing, instruction->loop);
    return (RuleResult){listing->basis, loop ? outside_intrinsics(&listing->tree, loop) : 0};
}

/* The method that a virtual call names may be overridden, so it is only known to be there if a record shows it.
 * Returns the outermost such call above a place that no record shows, or 0. */
static uint32_t unproven_call(InlineTree *tree, uint32_t place) {
    uint32_t outermost = 0;
    for (uint32_t call = place ? inline_tree_at(tree, place).caller : 0; call;
         call = inline_tree_at(tree, call).caller) {
        uint8_t opcode = place_opcode(tree, call);
        if ((opcode == OP_INVOKEVIRTUAL || opcode == OP_INVOKEINTERFACE) &&
            !place_has_inlined_callee(tree, call)) {
            outermost = call;
        }
    }
    return outermost;
}

RuleResult rules_apply(Listing *listing, uint32_t number, bool in_call) {
    RuleResult result = find(listing, number, in_call);
    uint32_t call = unproven_call(&listing->tree, result.place);
    if (!call) {
        return result;
    }
    bool has_records = !basis_is_doubtful(listing->basis);
    return has_records && in_call ? (RuleResult){BASIS_STUB_CALL, 0}
                                  : (RuleResult){has_records ? BASIS_GAP : listing->basis, call};
}

uint32_t rules_likely_stub_caller(Listing *listing, uint32_t number) {
    uint32_t place = stub_place(listing, listing_at(listing, number), false);
    return unproven_call(&listing->tree, place) ? 0 : place;
}
