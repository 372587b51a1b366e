#include "audit/rules.h"

#include <strings.h>

#include "audit/bytecode_path.h"
#include "audit/loops.h"
#include "base/bytecode.h"

enum {
    FARTHEST_CHECK = 8,   /* instructions before its access */
    LONG_RUN = 48,        /* instructions with no branch or anchor among them */
    LEAST_WORK = 16,      /* with less bytecode than this, its amount says little of where time goes */
    UNKNOWN_CALL_WORK = 4 /* a guess at a small method */
};

static uint32_t anchor_place(const Listing *listing, uint32_t anchor) {
    return listing_at(listing, anchor)->place;
}

/* An anchor, or the first access to an array after its range check. */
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
                                  bytecode_is_array_access(source_opcode(&listing->source, earlier->place));
            return is_range_check ? earlier->place : 0;
        }
    }
    return 0;
}

/* A call's null check is done by whichever access to the receiver comes first, often one in the callee. */
static bool may_be_callees(const Listing *listing, const Instruction *instruction) {
    return instruction->anchor == ANCHOR_FAULT &&
           bytecode_is_call(source_opcode(&listing->source, instruction->place));
}

static bool has_part(Text whole, Text part) {
    enum { LONGEST_STUB_NAME = 128 };
    for (size_t at = 0; at + part.size <= whole.size && at + part.size <= LONGEST_STUB_NAME; at++) {
        if (strncasecmp(whole.data + at, part.data, part.size) == 0) {
            return part.size > 2;
        }
    }
    return false;
}

static bool is_barrier(Text stub) {
    return has_part(stub, text_of("barrier")) || has_part(stub, text_of("write_ref")) ||
           has_part(stub, text_of("g1_wb")) || has_part(stub, text_of("Shenandoah"));
}

/* The one copy of a method that all the calls are in. */
typedef struct {
    uint32_t place;
    bool is_ambiguous;
} Caller;

static void add_caller(const Source *source, Caller *caller, uint32_t place) {
    caller->is_ambiguous |= caller->place && !source_same_copy(source, caller->place, place);
    caller->place = caller->place ? caller->place : place;
}

/* A stub stands for an intrinsic between the anchors, and is often named after it. The checks that go before a
 * stub have the place of that call. With `must_be_sure`, it is not enough that there is no other intrinsic. */
static uint32_t stub_place(Listing *listing, const Instruction *call, bool must_be_sure) {
    Source *source = &listing->source;
    Text stub = call->callee ? interner_get(&listing->callees, call->callee) : text_of("");
    uint32_t from = anchor_place(listing, call->before);
    Caller named = {0}, any = {0};
    if (!stub.size || is_barrier(stub)) {
        return 0;
    }
    Tour tour = {.source = source};
    tour_between(&tour, from, anchor_place(listing, call->after));
    for (size_t i = 0; i < tour_count(&tour); i++) {
        Sight sight = tour_sights(&tour)[i];
        if (sight.kind == SIGHT_INTRINSIC) {
            bool is_named = has_part(stub, method_simple_name(source_callee(source, sight.place)));
            add_caller(source, is_named ? &named : &any, sight.place);
        }
        any.is_ambiguous |= sight.kind == SIGHT_UNKNOWN;
    }
    any.is_ambiguous |= tour.lost || must_be_sure;
    tour_free(&tour);
    if (source_calls_intrinsic(source, from) && (!named.place || named.place == from)) {
        return named.place || !must_be_sure ? from : 0;
    }
    Caller caller = named.place ? named : any;
    return caller.is_ambiguous ? 0 : caller.place;
}

static uint32_t work_of(Sight sight) {
    return sight.kind == SIGHT_UNKNOWN ? UNKNOWN_CALL_WORK : sight.work;
}

static bool is_nearly_all(uint32_t part, uint32_t whole) {
    return 10 * part >= 9 * whole;
}

/* The work in a copy of a method: with what was inlined into it, or without. */
static uint32_t work_in(const Tour *tour, uint32_t place, bool with_callees) {
    uint32_t work = 0;
    for (size_t i = 0; i < tour_count(tour); i++) {
        Sight sight = tour_sights(tour)[i];
        bool counts = with_callees
                          ? source_is_under(tour->source, place, sight.place)
                          : sight.kind == SIGHT_WORK && source_same_copy(tour->source, place, sight.place);
        work += counts ? work_of(sight) : 0;
    }
    return work;
}

/* The innermost copy of a method that does nearly all the work. Its work lies together, so it holds the median.
 */
static uint32_t busiest_place(const Tour *tour, uint32_t all) {
    size_t median = 0;
    for (uint32_t work = work_of(tour_sights(tour)[0]); 2 * work < all;) {
        work += work_of(tour_sights(tour)[++median]);
    }
    uint32_t place = tour_sights(tour)[median].place;
    while (place && !is_nearly_all(work_in(tour, place, true), all)) {
        place = source_at(tour->source, place).caller;
    }
    return place;
}

/* The compiler's records show an intrinsic as its call, unless it was inlined like any other method. */
static uint32_t outside_intrinsics(Source *source, uint32_t place) {
    for (uint32_t call = source_at(source, place).caller; call; call = source_at(source, call).caller) {
        place = source_calls_intrinsic(source, call) && !source_shows_callee(source, call) ? call : place;
    }
    return place;
}

/* The code is known to be under `known`, if that is not 0. It stays in doubt unless one method does nearly all
 * of the work. To look further in is only sound where the machine code is as plain as the bytecode. */
static Finding weigh(Tour *tour, uint32_t known, bool looks_further, Basis doubt) {
    uint32_t all = 0;
    for (size_t i = 0; i < tour_count(tour); i++) {
        all += work_of(tour_sights(tour)[i]);
    }
    Finding finding = {BASIS_LOOP, known};
    uint32_t busiest = looks_further && !tour->lost && all >= LEAST_WORK ? busiest_place(tour, all) : 0;
    busiest = busiest ? outside_intrinsics(tour->source, busiest) : 0;
    if (busiest && source_at(tour->source, busiest).caller && !source_same_copy(tour->source, known, busiest)) {
        finding = (Finding){BASIS_SILENT_CALLEE, busiest};
    }
    bool is_sure = finding.place && !tour->lost && is_nearly_all(work_in(tour, finding.place, false), all);
    finding.basis = is_sure ? finding.basis : doubt;
    tour_free(tour);
    return finding;
}

static bool is_in_bare_loop(const Listing *listing, uint32_t number) {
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

static Finding infer_from_loop(Listing *listing, uint32_t loop, bool looks_further, Basis doubt) {
    if (!loop) {
        return (Finding){doubt, 0};
    }
    uint32_t outside = outside_intrinsics(&listing->source, loop);
    if (outside != loop) {
        return (Finding){BASIS_LOOP, outside};
    }
    Tour tour = {.source = &listing->source};
    tour_round(&tour, loop);
    return weigh(&tour, loop, looks_further, doubt);
}

/* A loop of a few rounds is unrolled completely. That explains a long run if the way has one loop, and little
 * else. */
static uint32_t unrolled_loop(const Tour *tour) {
    uint32_t loop = 0, work = 0;
    for (size_t i = 0; i < tour_count(tour); i++) {
        Sight sight = tour_sights(tour)[i];
        if (sight.kind == SIGHT_LOOP && loop) {
            return 0;
        }
        loop = sight.kind == SIGHT_LOOP ? sight.place : loop;
    }
    for (size_t i = 0; loop && i < tour_count(tour); i++) {
        work +=
            source_is_under(tour->source, loop, tour_sights(tour)[i].place) ? 0 : work_of(tour_sights(tour)[i]);
    }
    return work < LEAST_WORK && !tour->lost ? loop : 0;
}

static Finding infer_from_way(Listing *listing, const Instruction *instruction, Basis doubt) {
    Tour tour = {.source = &listing->source};
    tour_between(&tour, anchor_place(listing, instruction->before), anchor_place(listing, instruction->after));
    uint32_t loop = unrolled_loop(&tour);
    Finding busiest = weigh(&tour, 0, true, doubt);
    return loop ? infer_from_loop(listing, loop, true, doubt) : busiest;
}

/* For an instruction that has no record to go by. */
static Finding infer(Listing *listing, uint32_t number, Basis doubt) {
    const Instruction *instruction = listing_at(listing, number);
    uint32_t checked = checked_place(listing, number);
    if (checked) {
        return (Finding){may_be_callees(listing, instruction) ? doubt : BASIS_CHECKED_ACCESS, checked};
    }
    bool is_bare = is_in_bare_loop(listing, number);
    Finding finding = infer_from_loop(listing, loops_match(listing, instruction->loop), is_bare, doubt);
    if (basis_is_doubtful(finding.basis) && !is_bare && is_in_long_straight_run(listing, number)) {
        Finding between = infer_from_way(listing, instruction, doubt);
        finding = between.place ? between : finding;
    }
    return finding;
}

/* The rounds of an unrolled loop can share one record, however far it reaches. */
static bool is_unrolled(Listing *listing, const Instruction *instruction, const Record *record) {
    Source *source = &listing->source;
    uint32_t loop = source_loop_at(source, record->place), match = loops_match(listing, instruction->loop);
    bool is_deeper =
        instruction->loop ? match && loop != match && source_loop_holds(source, match, loop) : loop != 0;
    return is_deeper &&
           listing_at(listing, listing_find(listing, record->offset - 1))->loop == instruction->loop;
}

/* A record stands unless it is about some later instruction, and there is better to be had. An intrinsic is one
 * long instruction to the compiler, loops and all. */
static Finding check_record(Listing *listing, uint32_t number) {
    const Instruction *instruction = listing_at(listing, number);
    const Record *record = listing_record(listing, instruction->record);
    Finding recorded = {BASIS_NEAR_RECORD, 0};
    uint32_t checked = listing_has_own_record(listing, number) ? 0 : checked_place(listing, number);
    if (checked && !source_is_under(&listing->source, checked, record->place)) {
        return infer(listing, number, BASIS_GAP);
    }
    const Method *callee = source_callee(&listing->source, record->place);
    if (callee && callee->intrinsic && (callee->loops.size || is_in_bare_loop(listing, number))) {
        return recorded;
    }
    if (!record->place || record->offset - record[-1].offset > LONGEST_PLAUSIBLE_SPAN) {
        return is_unrolled(listing, instruction, record) ? recorded : infer(listing, number, BASIS_GAP);
    }
    uint32_t loop = instruction->loop, described = listing_find(listing, record->offset - !record->safepoint);
    if (!loop || listing_loop_holds(listing, loop, described) || listing_loop(listing, loop)->has_children) {
        return recorded;
    }
    uint32_t match = loops_match(listing, loop);
    return match && !source_loop_holds(&listing->source, match, record->place)
               ? infer(listing, number, BASIS_GAP)
               : recorded;
}

static Finding find(Listing *listing, uint32_t number, bool in_call) {
    const Instruction *instruction = listing_at(listing, number);
    bool has_records = !basis_is_doubtful(listing->basis);
    if (instruction->anchor == ANCHOR_CALL) {
        return (Finding){BASIS_EXACT, instruction->place};
    }
    if (!in_call) {
        return has_records ? check_record(listing, number) : infer(listing, number, listing->basis);
    }
    uint32_t place = stub_place(listing, instruction, has_records);
    if (place || has_records) {
        return (Finding){BASIS_STUB_CALL, place};
    }
    uint32_t loop = loops_match(listing, instruction->loop);
    return (Finding){listing->basis, loop ? outside_intrinsics(&listing->source, loop) : 0};
}

/* The method that a virtual call names may be overridden, so it is only known to be there if a record shows it.
 */
Finding rules_apply(Listing *listing, uint32_t number, bool in_call) {
    Source *source = &listing->source;
    Finding finding = find(listing, number, in_call);
    bool has_records = !basis_is_doubtful(listing->basis);
    for (uint32_t call = finding.place ? source_at(source, finding.place).caller : 0; call;
         call = source_at(source, call).caller) {
        uint8_t opcode = source_opcode(source, call);
        if ((opcode == OP_INVOKEVIRTUAL || opcode == OP_INVOKEINTERFACE) &&
            !source_shows_callee(source, call)) {
            finding = has_records && in_call ? (Finding){BASIS_STUB_CALL, 0}
                                             : (Finding){has_records ? BASIS_GAP : listing->basis, call};
        }
    }
    return finding;
}
