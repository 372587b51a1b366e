#include "audit/annotation.h"

#include "audit/audit.h"
#include "audit/rules.h"
#include "base/memory.h"
#include "base/min_max.h"

/* With `only_hot`, a compilation needs this many samples in a chunk, and one in so many of the chunk's. */
enum { LEAST_SAMPLES = 3, HOT = 1000, MOST_LINES = 500000, PARTS_OF_MEMORY = 32 };

/* The state while one chunk is read. */
typedef struct {
    Annotation *annotation;
    Audit *audit;
    Table pcs;    /* from `compile_id << 32 | (2 * offset + in_call)` to a count */
    Table hits;   /* from `compile_id << 32 | (2 * instruction + in_call)` to a count */
    Table chosen; /* from a compile id to its Compilation's position, plus one */
    Table totals; /* from a compile id to its samples */
    uint64_t samples;
    Buffer text;
    bool failed;
} ChunkPass;

static bool is_in_range(const Annotation *annotation, const Chunk *chunk, Cursor event) {
    uint64_t time = chunk_time(chunk, cursor_varint(&event)); /* our events start with their time */
    return !annotation->only_hot || (time >= annotation->range.start && time <= annotation->range.end);
}

static void add_count(ChunkPass *pass, Table *counts, uint64_t key, uint64_t more) {
    pass->failed |= !table_put(counts, key, table_get(counts, key) + more);
}

static void count_samples(ChunkPass *pass, const Chunk *chunk) {
    const Type *position = types_named(&chunk->types, CODE_POSITION_EVENT);
    const Type *sample = types_named(&chunk->types, "jdk.ExecutionSample");
    EventRecord event;
    Row row;
    for (Cursor records = CHUNK_RECORDS_OF(sample, position); chunk_next_event(chunk, &records, &event);) {
        if ((event.type != sample && event.type != position) ||
            !is_in_range(pass->annotation, chunk, event.body)) {
            continue;
        }
        pass->samples += event.type == sample;
        if (event.type == position && row_read(&row, chunk, position, &event.body)) {
            CodePc pc = code_pc_read(&row);
            add_count(pass, &pass->pcs,
                      (uint64_t)pc.compile_id << 32 | (2 * MIN(pc.offset, INT32_MAX) + pc.in_call), 1);
        }
    }
    for (size_t i = 0; i < pass->pcs.capacity; i++) {
        if (pass->pcs.slots[i].value) {
            add_count(pass, &pass->totals, pass->pcs.slots[i].key >> 32, pass->pcs.slots[i].value);
        }
    }
    pass->annotation->samples += pass->samples;
}

static bool is_worth_decoding(const ChunkPass *pass, uint32_t compile_id) {
    uint64_t samples = table_get(&pass->totals, compile_id);
    return !pass->annotation->only_hot || (samples && table_get(&pass->annotation->known_ids, compile_id)) ||
           (samples >= LEAST_SAMPLES && HOT * samples >= pass->samples);
}

static void count_hits(ChunkPass *pass) {
    for (size_t i = 0; i < pass->pcs.capacity; i++) {
        TableSlot pc = pass->pcs.slots[i];
        uint32_t id = (uint32_t)(pc.key >> 32), in_call = pc.key % 2;
        const Listing *listing =
            pc.value && is_worth_decoding(pass, id) ? audit_listing(pass->audit, id) : NULL;
        uint32_t instruction = listing ? listing_sampled(listing, (uint32_t)pc.key / 2, in_call) : 0;
        if (instruction) {
            add_count(pass, &pass->hits, (uint64_t)id << 32 | (2 * instruction + in_call), pc.value);
            pass->annotation->with_listing += pc.value;
        }
    }
}

/* Like the agent, looks for the intrinsic in the records beside the call and then in its checks. The preceding
 * record comes last, because it may be of any code. */
static uint32_t stub_caller(Listing *listing, uint32_t number) {
    const Instruction *call = listing_at(listing, number);
    const DebugRecord *covering = listing_record(listing, call->record);
    const DebugRecord *preceding = covering - (call->record && covering->offset > call[1].offset);
    uint32_t place = place_calls_intrinsic(&listing->tree, preceding->place) ? preceding->place
                     : place_calls_intrinsic(&listing->tree, covering->place)
                         ? covering->place
                         : rules_likely_stub_caller(listing, number);
    return place ? place : preceding->place;
}

/* Like rules_apply, but where the rules accept the compiler's record, fills in that record's place. */
static RuleResult result_for(Listing *listing, uint32_t number) {
    const Instruction *instruction = listing_at(listing, number);
    RuleResult result = rules_apply(listing, number, instruction->flow == FLOW_CALL);
    if (!result.place && !basis_is_doubtful(result.basis)) {
        result.place = result.basis == BASIS_STUB_CALL ? stub_caller(listing, number)
                                                       : listing_record(listing, instruction->record)->place;
    }
    return result;
}

static bool matches(Annotation *annotation, const Method *method) {
    Text name = buffer_text(&method->name);
    size_t before = name.size - strlen(annotation->suffix);
    return matcher_matches(annotation->matcher, name) ||
           (text_ends_with(name, annotation->suffix) && before > 0 && strchr(".$", name.data[before - 1]));
}

static bool is_wanted(Annotation *annotation, Listing *listing, uint32_t instruction) {
    if (annotation->only_hot) {
        /* Another process can have the same id, so that alone must not let the size grow without end. */
        return annotation->line_count <
               (table_get(&annotation->known_ids, listing->compile_id) ? 2 : 1) *
                   MIN(MOST_LINES, memory_available() / PARTS_OF_MEMORY / sizeof(CodeLine));
    }
    bool wanted = matches(annotation, listing->tree.root);
    for (BytecodePlace place = {.caller = wanted ? 0 : result_for(listing, instruction).place};
         place.caller && !wanted;) {
        place = inline_tree_at(&listing->tree, place.caller);
        wanted = matches(annotation, place.method);
    }
    return wanted;
}

static uint32_t add_string(ChunkPass *pass, Text text) {
    uint32_t number = interner_add_text(&pass->annotation->strings, text);
    pass->failed |= !number || pass->text.failed;
    return number;
}

static void append_frame(const Method *method, uint32_t line, Buffer *out) {
    for (size_t i = 0; i < method->name.size; i++) {
        buffer_append_byte(out, method->name.data[i] == '\n' ? ' ' : method->name.data[i]);
    }
    buffer_printf(out, line ? ":%u\n" : "\n", line);
}

static void describe(ChunkPass *pass, Listing *listing, uint32_t number, CodeLine *line) {
    const Instruction *instruction = listing_at(listing, number);
    RuleResult result = result_for(listing, number);
    line->basis = result.basis;
    line->callee =
        instruction->callee ? add_string(pass, interner_get(&listing->callees, instruction->callee)) : 0;
    buffer_clear(&pass->text);
    decoder_decode(pass->audit->decoder, listing->processor, listing->code, instruction->offset, &pass->text);
    line->text = add_string(pass, buffer_text(&pass->text));
    buffer_clear(&pass->text);
    for (BytecodePlace place = {.caller = result.place}; place.caller;) {
        place = inline_tree_at(&listing->tree, place.caller);
        append_frame(place.method,
                     pass->text.size || rule_result_has_line(result) ? method_line(place.method, place.bci) : 0,
                     &pass->text);
    }
    if (!result.place) {
        append_frame(listing->tree.root, 0, &pass->text);
    }
    line->frames = add_string(pass, buffer_text(&pass->text));
}

/* Finds or adds the Compilation, and returns its position plus one. Call sites are patched as a program runs,
 * so a compilation is not identified by its bytes. */
static uint64_t position_of(ChunkPass *pass, Listing *listing) {
    Annotation *annotation = pass->annotation;
    Compilation compilation = {add_string(pass, buffer_text(&listing->tree.root->name)),
                               listing->compile_id,
                               listing->level,
                               (uint32_t)listing->code.size,
                               listing->osr_entry != 0,
                               listing->basis,
                               .samples = 0};
    uint32_t identity[] = {compilation.name, compilation.compile_id, compilation.size, listing_count(listing)};
    uint32_t position = interner_add(&annotation->identities, identity, sizeof identity);
    pass->failed |= !position;
    if (position <= BUFFER_COUNT(&annotation->compilations, Compilation)) {
        return position;
    }
    for (uint32_t number = 1; number <= listing_count(listing); number++) {
        const Instruction *instruction = listing_at(listing, number);
        const Loop *loop = listing_loop(listing, instruction->loop);
        CodeLine line = {.offset = instruction->offset,
                         .loop = listing_at(listing, loop->head)->offset,
                         .depth = loop->depth};
        buffer_append(&compilation.lines, &line, sizeof line);
    }
    annotation->line_count += listing_count(listing);
    pass->failed |= !table_put(&annotation->known_ids, compilation.compile_id, 1);
    buffer_append(&annotation->compilations, &compilation, sizeof compilation);
    if (annotation->compilations.failed) {
        buffer_free(&compilation.lines);
    }
    pass->failed |= annotation->compilations.failed || compilation.lines.failed;
    return position;
}

static void choose_compilations(ChunkPass *pass) {
    for (size_t i = 0; !pass->failed && i < pass->hits.capacity; i++) {
        TableSlot hit = pass->hits.slots[i];
        uint32_t id = (uint32_t)(hit.key >> 32);
        Listing *listing = hit.value && !table_get(&pass->chosen, id) ? audit_listing(pass->audit, id) : NULL;
        if (listing && is_wanted(pass->annotation, listing, (uint32_t)hit.key / 2)) {
            pass->failed |= !table_put(&pass->chosen, id, position_of(pass, listing));
        }
    }
}

static void add_hits(ChunkPass *pass) {
    for (size_t i = 0; !pass->failed && i < pass->hits.capacity; i++) {
        TableSlot hit = pass->hits.slots[i];
        uint64_t position = hit.value ? table_get(&pass->chosen, hit.key >> 32) : 0;
        if (position) {
            Compilation *compilation =
                BUFFER_ITEMS(&pass->annotation->compilations, Compilation) + position - 1;
            CodeLine *line = BUFFER_ITEMS(&compilation->lines, CodeLine) + (uint32_t)hit.key / 2 - 1;
            *(hit.key % 2 ? &line->samples_in_call : &line->samples) += hit.value;
            compilation->samples += hit.value;
        }
    }
}

/* Describing a line costs far more than all else here, and a page shows few. What it shows changes only with
 * the compilation's samples, and so only in a chunk that has its code. */
static void describe_lines(ChunkPass *pass, Listing *listing, Compilation *compilation) {
    CodeLine *lines = BUFFER_ITEMS(&compilation->lines, CodeLine);
    size_t count = BUFFER_COUNT(&compilation->lines, CodeLine);
    Buffer shown = compilation_find_shown(compilation);
    pass->failed |= shown.failed;
    for (size_t i = 0; i < shown.size; i++) {
        bool is_needed = !pass->annotation->only_hot || count == 1 ||
                         memchr(shown.data + i - MIN(i, 1), true, 1 + (i > 0) + (i + 1 < count));
        if (is_needed && !lines[i].frames) {
            describe(pass, listing, (uint32_t)i + 1, &lines[i]);
        }
    }
    buffer_free(&shown);
}

static void describe_chosen(ChunkPass *pass) {
    for (size_t i = 0; !pass->failed && i < pass->chosen.capacity; i++) {
        TableSlot chosen = pass->chosen.slots[i];
        if (chosen.value) {
            describe_lines(pass, audit_listing(pass->audit, (uint32_t)chosen.key),
                           BUFFER_ITEMS(&pass->annotation->compilations, Compilation) + chosen.value - 1);
        }
    }
}

bool annotation_audit_chunk(void *state, const Chunk *chunk, SampledPc *pcs, size_t count) {
    Annotation *annotation = state;
    ChunkPass pass = {.annotation = annotation, .audit = annotation->failed ? NULL : audit_open(chunk)};
    if (!pass.audit) {
        return false;
    }
    audit_attribute(pass.audit, pcs, count);
    count_samples(&pass, chunk);
    count_hits(&pass);
    choose_compilations(&pass);
    add_hits(&pass);
    describe_chosen(&pass);
    table_free(&pass.pcs);
    table_free(&pass.hits);
    table_free(&pass.totals);
    table_free(&pass.chosen);
    buffer_free(&pass.text);
    annotation->failed = !audit_close(pass.audit) || pass.failed;
    return !annotation->failed;
}

bool annotation_add_chunk(void *annotation, const Chunk *chunk, Error *error) {
    return annotation_audit_chunk(annotation, chunk, NULL, 0) || fail(error, "out of memory");
}

void annotation_free(Annotation *annotation) {
    for (size_t i = 0; i < BUFFER_COUNT(&annotation->compilations, Compilation); i++) {
        buffer_free(&BUFFER_ITEMS(&annotation->compilations, Compilation)[i].lines);
    }
    interner_free(&annotation->strings);
    buffer_free(&annotation->compilations);
    interner_free(&annotation->identities);
    table_free(&annotation->known_ids);
}
