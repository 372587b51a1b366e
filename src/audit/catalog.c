#include "audit/catalog.h"

#include "base/bytecode.h"
#include "base/parallel.h"

enum { MOST_LOOPS = 256, MOST_LINES = 65536, LONGEST_NAME = 1024 };

bool catalog_compiled(const Catalog *catalog, uint32_t compile_id, Row *row) {
    uint64_t position = compile_id ? table_get(&catalog->compiled, compile_id) : 0;
    EventRecord event =
        position ? BUFFER_ITEMS(&catalog->compiled_events, EventRecord)[position - 1] : (EventRecord){0};
    return row_read(row, catalog->chunk, event.type, &event.body);
}

PackedTable packed_table_open(Catalog *catalog, const Row *row, const char *name) {
    PackedTable items = {.catalog = catalog};
    row_bytes(row, row_find(row, name), &items.bytes);
    items.in = cursor_over((const uint8_t *)buffer_text(&items.bytes).data, items.bytes.size);
    return items;
}

bool packed_table_next(PackedTable *items, size_t size, uint32_t *numbers) {
    for (size_t i = 0; i < size; i++) {
        numbers[i] = (uint32_t)cursor_varint(&items->in);
    }
    if (items->in.failed) {
        catalog_fail_if(items->catalog, items->bytes.failed);
        buffer_free(&items->bytes);
    }
    return !items->in.failed;
}

/* Appends the name, with its class if it is a Java method. Returns whether it is one. */
static bool read_name(const Row *method, Buffer *name, Buffer *out) {
    Row class;
    buffer_clear(name);
    row_text(method, row_find(method, "descriptor"), name);
    bool is_java = !text_is(buffer_text(name), "()L;");
    buffer_clear(name);
    if (is_java && row_follow(method, row_find(method, "type"), &class)) {
        row_text(&class, row_find(&class, "name"), name);
        buffer_append_byte(name, '.');
    }
    row_text(method, row_find(method, "name"), name);
    for (size_t i = name->size > LONGEST_NAME ? name->size - LONGEST_NAME : 0; i < name->size; i++) {
        buffer_append_byte(out, is_java && name->data[i] == '/' ? '.' : name->data[i]);
    }
    out->failed |= name->failed;
    return is_java;
}

static int by_start(const void *left, const void *right, void *unused) {
    (void)unused;
    const BytecodeLoop *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void add_back_branch(Buffer *loops, uint32_t head, uint32_t bci) {
    for (size_t i = 0; i < BUFFER_COUNT(loops, BytecodeLoop); i++) {
        if (BUFFER_ITEMS(loops, BytecodeLoop)[i].start == head) {
            BUFFER_ITEMS(loops, BytecodeLoop)[i].end = bci;
            return;
        }
    }
    if (BUFFER_COUNT(loops, BytecodeLoop) < MOST_LOOPS) {
        buffer_append(loops, &(BytecodeLoop){head, bci}, sizeof(BytecodeLoop));
    }
}

/* Where an inner loop is the last statement of an outer one, its exit branch is the outer's back edge, and
 * precedes the inner body. So each loop is extended over those that start inside it. */
static void find_loops(Method *method) {
    for (size_t bci = 0, length; (length = bytecode_length(method->code, bci)); bci += length) {
        int64_t target = bytecode_target(method->code, bci);
        if (target >= 0 && (size_t)target <= bci) {
            add_back_branch(&method->loops, (uint32_t)target, (uint32_t)bci);
        }
    }
    buffer_sort(&method->loops, sizeof(BytecodeLoop), by_start, NULL);
    BytecodeLoop *loops = BUFFER_ITEMS(&method->loops, BytecodeLoop);
    for (size_t outer = 0, count = BUFFER_COUNT(&method->loops, BytecodeLoop); outer < count; outer++) {
        for (size_t inner = outer + 1; inner < count && loops[inner].start <= loops[outer].end; inner++) {
            loops[outer].end = loops[inner].end > loops[outer].end ? loops[inner].end : loops[outer].end;
        }
    }
}

static bool never_returns(Text stub) {
    static const char *const parts[] = {"UncommonTrap", "uncommon_trap",    "throw",
                                        "deoptimize",   "predicate_failed", "handle_exception"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        found |= memmem(stub.data, stub.size, parts[i], strlen(parts[i])) != NULL;
    }
    return found;
}

static bool read_method(Catalog *catalog, Method *method, const Row *row, Buffer *scratch) {
    bool whole = true;
    method->key = row_named(row, "method");
    method->intrinsic = row_named(row, "intrinsic");
    row_bytes(row, row_find(row, "code"), &method->bytes);
    method->code = buffer_text(&method->bytes);
    Row named;
    uint32_t pair[2];
    row_follow(row, row_find(row, "method"), &named);
    method->is_java = read_name(&named, scratch, &method->name);
    method->never_returns = !method->is_java && never_returns(buffer_text(&method->name));
    for (PackedTable lines = packed_table_open(catalog, row, "lines"); packed_table_next(&lines, 2, pair);) {
        if (BUFFER_COUNT(&method->lines, PackedPair) < MOST_LINES) {
            buffer_append(&method->lines, &(PackedPair){pair[0], pair[1]}, sizeof(PackedPair));
        }
    }
    for (PackedTable calls = packed_table_open(catalog, row, "calls"); packed_table_next(&calls, 2, pair);) {
        whole &= table_put(&method->calls, pair[0], (uint64_t)pair[1] + 1);
    }
    find_loops(method);
    return whole && !method->bytes.failed && !method->name.failed && !method->lines.failed &&
           !method->loops.failed;
}

static void read_methods(void *state, size_t first, size_t end) {
    Catalog *catalog = state;
    Buffer scratch = {0};
    for (size_t i = first; i < end; i++) {
        EventRecord event = BUFFER_ITEMS(&catalog->bytecode_events, EventRecord)[i];
        Row row;
        row_read(&row, catalog->chunk, event.type, &event.body);
        catalog_fail_if(catalog,
                        !read_method(catalog, BUFFER_ITEMS(&catalog->methods, Method) + i, &row, &scratch));
    }
    buffer_free(&scratch);
}

static void add_event(Catalog *catalog, EventRecord event, const char *id, Buffer *events, Table *positions) {
    Cursor body = event.body;
    Row row;
    if (row_read(&row, catalog->chunk, event.type, &body)) {
        buffer_append(events, &event, sizeof event);
        catalog_fail_if(catalog, events->failed || !table_put(positions, (uint32_t)row_named(&row, id),
                                                              BUFFER_COUNT(events, EventRecord)));
    }
}

void catalog_open(Catalog *catalog, const Chunk *chunk) {
    const Type *compiled = types_named(&chunk->types, "jplumb.CompiledCode");
    const Type *bytecode = types_named(&chunk->types, "jplumb.Bytecode");
    *catalog = (Catalog){.chunk = chunk};
    EventRecord event;
    for (Cursor records = CHUNK_RECORDS_OF(compiled, bytecode); chunk_next_event(chunk, &records, &event);) {
        if (event.type == compiled) {
            add_event(catalog, event, "compileId", &catalog->compiled_events, &catalog->compiled);
        } else if (event.type == bytecode) {
            add_event(catalog, event, "methodId", &catalog->bytecode_events, &catalog->bytecodes);
        }
    }
    catalog_fail_if(catalog,
                    !buffer_extend(&catalog->methods,
                                   BUFFER_COUNT(&catalog->bytecode_events, EventRecord) * sizeof(Method)));
    parallel_for_ranges(BUFFER_COUNT(&catalog->methods, Method), read_methods, catalog);
}

void catalog_close(Catalog *catalog) {
    BUFFER_FOR_EACH(Method, method, &catalog->methods) {
        buffer_free(&method->bytes);
        buffer_free(&method->name);
        buffer_free(&method->lines);
        table_free(&method->calls);
        buffer_free(&method->loops);
    }
    buffer_free(&catalog->compiled_events);
    buffer_free(&catalog->bytecode_events);
    buffer_free(&catalog->methods);
    table_free(&catalog->compiled);
    table_free(&catalog->bytecodes);
}

const Method *catalog_method(const Catalog *catalog, uint32_t id) {
    uint64_t position = id && catalog->methods.size ? table_get(&catalog->bytecodes, id) : 0;
    return position ? BUFFER_ITEMS(&catalog->methods, Method) + position - 1 : NULL;
}

uint32_t method_line(const Method *method, uint32_t bci) {
    PackedPair best = {0, 0};
    for (size_t i = 0; i < BUFFER_COUNT(&method->lines, PackedPair); i++) {
        PackedPair line = BUFFER_ITEMS(&method->lines, PackedPair)[i];
        best = line.at <= bci && line.at >= best.at ? line : best;
    }
    return best.value;
}

Text method_simple_name(const Method *method) {
    Text name = buffer_text(&method->name);
    const char *dot = memrchr(name.data, '.', name.size);
    return dot ? text_after(name, (size_t)(dot + 1 - name.data)) : name;
}
