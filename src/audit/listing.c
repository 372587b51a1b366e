#include "audit/listing.h"

enum { LARGEST_CODE = 1 << 20, BLOCK_OF_CODE = 16 };

uint32_t listing_find(const Listing *listing, uint64_t offset) {
    if (offset >= listing->code.size) {
        return listing_count(listing) + 1;
    }
    uint32_t number = BUFFER_ITEMS(&listing->by_block, uint32_t)[offset / BLOCK_OF_CODE];
    while (listing_at(listing, number + 1)->offset <= offset) {
        number++;
    }
    return number;
}

static uint32_t starting_at(const Listing *listing, uint64_t offset) {
    uint32_t number = listing_find(listing, offset);
    return number <= listing_count(listing) && listing_at(listing, number)->offset == offset ? number : 0;
}

static uint32_t ending_at(const Listing *listing, uint64_t offset) {
    uint32_t number = listing_find(listing, offset);
    return listing_at(listing, number)->offset == offset ? number - 1 : 0;
}

/* An interrupt arrives after the slow instruction has retired, so a sample belongs to the previous one. At a
 * branch target the previous one is unknown, and the sample stays where it is. */
uint32_t listing_sampled(const Listing *listing, uint32_t offset, bool in_call) {
    uint32_t next = starting_at(listing, offset), previous = ending_at(listing, offset);
    bool came_straight = listing_at(listing, previous)->next && !listing_at(listing, next)->is_target;
    return in_call || came_straight ? previous : next;
}

bool listing_loop_contains(const Listing *listing, uint32_t loop, uint32_t instruction) {
    uint32_t inner = listing_at(listing, instruction)->loop;
    while (inner && inner != loop) {
        inner = listing_loop(listing, inner)->parent;
    }
    return inner != 0;
}

/* A target is an offset plus one until all instructions are known. */
static bool read_instructions(Listing *listing, Decoder *decoder) {
    Buffer *instructions = &listing->instructions;
    enum { USUAL_SIZE = 4 };
    buffer_reserve(instructions, listing->code.size / USUAL_SIZE * sizeof(Instruction));
    buffer_extend(instructions, sizeof(Instruction));
    for (size_t offset = 0; offset < listing->code.size;) {
        DecodedInstruction decoded = decoder_decode(decoder, listing->processor, listing->code, offset, NULL);
        bool jumps = decoded.flow == FLOW_BRANCH || decoded.flow == FLOW_JUMP;
        bool stays = jumps && decoded.target >= 0 && (size_t)decoded.target < listing->code.size;
        Instruction instruction = {.offset = (uint32_t)offset,
                                   .target = stays ? (uint32_t)decoded.target + 1 : 0,
                                   .flow = decoded.flow,
                                   .is_array_access = decoded.is_array_access};
        offset += decoded.size;
        if (BUFFER_COUNT(&listing->by_block, uint32_t) * BLOCK_OF_CODE < offset) {
            buffer_append(&listing->by_block, &(uint32_t){(uint32_t)BUFFER_COUNT(instructions, Instruction)},
                          sizeof(uint32_t));
        }
        buffer_append(instructions, &instruction, sizeof instruction);
    }
    buffer_append(instructions, &(Instruction){.offset = (uint32_t)listing->code.size}, sizeof(Instruction));
    instructions->failed |= listing->by_block.failed;
    for (uint32_t number = 1; !instructions->failed && number <= listing_count(listing); number++) {
        Instruction *instruction = listing_at(listing, number);
        instruction->next =
            instruction->flow <= FLOW_BRANCH && number < listing_count(listing) ? number + 1 : 0;
        instruction->target = instruction->target ? starting_at(listing, instruction->target - 1) : 0;
        listing_at(listing, instruction->target)->is_target = instruction->target != 0;
    }
    return !instructions->failed;
}

static bool read_calls(Listing *listing, const Row *event) {
    Catalog *catalog = listing->tree.catalog;
    bool whole = true;
    uint32_t pair[2];
    for (PackedTable calls = packed_table_open(catalog, event, "calls"); packed_table_next(&calls, 2, pair);) {
        Instruction *call = listing_at(listing, ending_at(listing, pair[0]));
        const Method *target = catalog_method(catalog, pair[1]);
        if (target && call->flow == FLOW_CALL && !call->callee) {
            call->calls_java = target->is_java;
            call->callee = interner_add_text(&listing->callees, buffer_text(&target->name));
            call->next = target->never_returns ? 0 : call->next;
            whole &= call->callee != 0;
        }
    }
    for (PackedTable checks = packed_table_open(catalog, event, "nullChecks");
         packed_table_next(&checks, 2, pair);) {
        PackedPair check = {starting_at(listing, pair[0]), starting_at(listing, pair[1])};
        buffer_append(&listing->null_checks, &check, sizeof check);
    }
    return whole && !listing->null_checks.failed;
}

static uint32_t place_of_scope(const Buffer *places, uint32_t scope) {
    return scope && scope <= BUFFER_COUNT(places, uint32_t) ? BUFFER_ITEMS(places, uint32_t)[scope - 1] : 0;
}

static bool read_records(Listing *listing, const Row *event) {
    enum { CALLER, METHOD, BCI };
    enum { OFFSET, SCOPE, IS_SAFEPOINT };
    Catalog *catalog = listing->tree.catalog;
    Buffer places = {0}, *records = &listing->records;
    uint32_t item[3];
    for (PackedTable scopes = packed_table_open(catalog, event, "scopes");
         packed_table_next(&scopes, 3, item);) {
        uint32_t caller = place_of_scope(&places, item[CALLER]);
        const Method *method = catalog_method(catalog, item[METHOD]);
        uint32_t place =
            caller || !item[CALLER] ? inline_tree_recorded_place(&listing->tree, caller, method, item[BCI]) : 0;
        buffer_append(&places, &place, sizeof place);
    }
    uint32_t number = 1;
    buffer_extend(records, sizeof(DebugRecord));
    for (PackedTable items = packed_table_open(catalog, event, "records");
         packed_table_next(&items, 3, item);) {
        DebugRecord record = {item[OFFSET], place_of_scope(&places, item[SCOPE]), item[IS_SAFEPOINT] != 0};
        for (; number <= listing_count(listing) && listing_at(listing, number + 1)->offset <= record.offset;
             number++) {
            listing_at(listing, number)->record = (uint32_t)BUFFER_COUNT(records, DebugRecord);
        }
        buffer_append(records, &record, sizeof record);
    }
    records->failed |= places.failed;
    buffer_free(&places);
    return !records->failed;
}

/* An event without the field is of x86-64. */
static Processor read_processor(Catalog *catalog, const Row *event) {
    Buffer scratch = {0};
    Text name = row_named_text(event, "processor", &scratch);
    Processor processor = decoder_find_processor(name.size ? name : text_of("x86_64"));
    catalog_fail_if(catalog, scratch.failed);
    buffer_free(&scratch);
    return processor;
}

bool listing_read(Listing *listing, Catalog *catalog, Decoder *decoder, const Row *event) {
    uint64_t basis = row_named(event, "basis");
    *listing = (Listing){
        .compile_id = (uint32_t)row_named(event, "compileId"),
        .level = (uint32_t)row_named(event, "level"),
        .osr_entry = (uint32_t)row_named(event, "osrEntry"),
        .processor = read_processor(catalog, event),
        .basis = basis < BASIS_COUNT ? (Basis)basis : BASIS_GAP,
        .tree = {catalog, catalog_method(catalog, (uint32_t)row_named(event, "methodId")),
                 .places = {.capacity = 0}},
    };
    row_bytes(event, row_find(event, "code"), &listing->bytes);
    listing->code = buffer_text(&listing->bytes);
    catalog_fail_if(catalog, listing->bytes.failed);
    if (listing->processor == UNKNOWN_PROCESSOR || !listing->tree.root || !listing->code.size ||
        listing->code.size > LARGEST_CODE) {
        return false;
    }
    if (!read_instructions(listing, decoder) || !read_calls(listing, event) || !read_records(listing, event)) {
        catalog->failed = true;
        return false;
    }
    return true;
}

void listing_free(Listing *listing) {
    Buffer *buffers[] = {&listing->instructions, &listing->records, &listing->loops,   &listing->order,
                         &listing->null_checks,  &listing->bytes,   &listing->by_block};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffer_free(buffers[i]);
    }
    interner_free(&listing->callees);
    inline_tree_free(&listing->tree);
}
