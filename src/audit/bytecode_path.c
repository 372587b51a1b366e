#include "audit/bytecode_path.h"

#include "base/bytecode.h"

enum { MOST_STEPS = 4096, END = UINT16_MAX };

static void see(Tour *tour, SightKind kind, uint32_t place, uint32_t work) {
    if (place) {
        buffer_append(&tour->sights, &(Sight){kind, place, work}, sizeof(Sight));
    }
    tour->lost |= !place;
}

static bool is_work(uint8_t opcode) {
    return bytecode_is_array_access(opcode) || (opcode >= OP_FIRST_ARITHMETIC && opcode < OP_GOTO) ||
           (opcode >= OP_GETSTATIC && opcode <= OP_PUTFIELD) || (opcode >= OP_NEW && opcode < OP_WIDE);
}

static bool is_running(const Source *source, uint32_t place, const Method *method) {
    while (place && source_at(source, place).method != method) {
        place = source_at(source, place).caller;
    }
    return place != 0;
}

static void go_through(Tour *tour, Place start, uint32_t end);

/* What the records show to be inlined there comes before what the call names, which may be overridden. */
static void go_into(Tour *tour, uint32_t call) {
    Source *source = tour->source;
    const Method *named = source_callee(source, call);
    bool is_intrinsic = named && named->intrinsic, is_shown = false;
    if (is_intrinsic) {
        see(tour, SIGHT_INTRINSIC, call, 0);
    }
    for (uint64_t receiver = 0; receiver < 2; receiver++) {
        const Method *shown = (const Method *)(uintptr_t)table_get(&source->inlined, 2ULL * call + receiver);
        if (shown) {
            go_through(tour, (Place){.method = shown, .caller = call}, END);
            is_shown = true;
        }
    }
    if (is_shown || table_get(&source->real_calls, call)) {
        return;
    }
    if (named && !is_running(source, call, named)) {
        go_through(tour, (Place){.method = named, .caller = call}, END);
    } else if (!is_intrinsic) {
        see(tour, SIGHT_UNKNOWN, call, 0);
    }
}

static void go_through(Tour *tour, Place start, uint32_t end) {
    const Method *method = start.method;
    const BytecodeLoop *loops = BUFFER_ITEMS(&method->loops, BytecodeLoop);
    size_t next_loop = 0, loop_count = BUFFER_COUNT(&method->loops, BytecodeLoop);
    uint32_t work = 0;
    for (uint32_t bci = start.bci, length;
         !tour->lost && bci < end && (length = (uint32_t)bytecode_length(method->code, bci)); bci += length) {
        for (; next_loop < loop_count && loops[next_loop].start <= bci; next_loop++) {
            if (loops[next_loop].start == bci && loops[next_loop].end < end) {
                see(tour, SIGHT_LOOP, source_place(tour->source, start.caller, method, bci), 0);
            }
        }
        uint32_t call =
            table_get(&method->calls, bci) ? source_place(tour->source, start.caller, method, bci) : 0;
        work += is_work(bytecode_at(method->code, bci));
        tour->lost |= ++tour->steps > MOST_STEPS;
        if (call) {
            go_into(tour, call);
        }
    }
    if (work) {
        see(tour, SIGHT_WORK, source_place(tour->source, start.caller, method, start.bci), work);
    }
}

/* Leaves a method, for the instruction after its call. */
static Place step_out(Tour *tour, Place place) {
    go_through(tour, place, END);
    place = source_at(tour->source, place.caller);
    place.bci += (uint16_t)bytecode_length(place.method->code, place.bci);
    return place;
}

/* Within one copy of a method. False if `to` comes first, and no loop there leads back to it. */
static bool go_across(Tour *tour, Place from, Place to) {
    if (from.bci <= to.bci) {
        go_through(tour, from, to.bci);
        return true;
    }
    for (size_t i = BUFFER_COUNT(&to.method->loops, BytecodeLoop); i-- > 0;) {
        BytecodeLoop loop = BUFFER_ITEMS(&to.method->loops, BytecodeLoop)[i];
        if (loop.start <= to.bci && from.bci <= loop.end) {
            go_through(tour, from, loop.end);
            from.bci = (uint16_t)loop.start;
            go_through(tour, from, to.bci);
            return true;
        }
    }
    return false;
}

void tour_between(Tour *tour, uint32_t from, uint32_t to) {
    const Source *source = tour->source;
    Place here = from ? source_at(source, from) : (Place){.method = source->root};
    Place there = to ? source_at(source, to) : (Place){.method = source->root, .bci = END};
    Place ahead[DEEPEST_PLACE];
    size_t count = 0;
    there.bci += from && from == to;
    while (here.caller != there.caller || here.method != there.method || !go_across(tour, here, there)) {
        if (here.depth < there.depth) {
            ahead[count++] = there;
            there = source_at(source, there.caller);
        } else if (here.caller) {
            here = step_out(tour, here);
        } else {
            tour->lost = true;
            return;
        }
    }
    while (count-- > 0) {
        go_through(tour, (Place){.method = ahead[count].method, .caller = ahead[count].caller},
                   ahead[count].bci);
    }
}

/* It stops short of the last branch, so that the loop is not a sight itself. */
void tour_round(Tour *tour, uint32_t loop) {
    go_through(tour, source_at(tour->source, loop), source_loop_end(tour->source, loop));
}

void tour_free(Tour *tour) {
    tour->source->catalog->failed |= tour->sights.failed;
    buffer_free(&tour->sights);
}
