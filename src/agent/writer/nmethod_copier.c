#include "agent/writer/nmethod_copier.h"

#include "agent/hotspot/bytecodes.h"
#include "agent/hotspot/code.h"
#include "agent/hotspot/compilers.h"
#include "agent/hotspot/scopes.h"
#include "agent/native/code_map.h"
#include "arch/frames.h"
#include "base/bytecode.h"
#include "base/hash.h"
#include "jfr/wire.h"

/* An inlined method need not appear in any PcDesc, so callees are copied too, if they are small enough for C2
 * to inline (FreqInlineSize). */
enum { CALLEE_LEVELS = 3, LARGEST_INLINED = 325, DEEPEST_SCOPE = 128 };

static void add_item(Buffer *table, size_t size, const uint64_t *numbers) {
    for (size_t i = 0; i < size; i++) {
        wire_number(table, numbers[i]);
    }
}

static void write_packed(Buffer *bytes, Buffer *out) {
    wire_bytes(out, buffer_text(bytes));
    out->failed |= bytes->failed;
    buffer_free(bytes);
}

static uint32_t copy_method(NmethodCopier *copier, Address method, unsigned levels);

/* A call that can't have been inlined is left out. One whose method is not known has the id 0. */
static void copy_callees(NmethodCopier *copier, Address method, Text code, unsigned levels, Buffer *calls) {
    for (size_t bci = 0, length; (length = bytecode_length(code, bci)); bci += length) {
        uint8_t opcode = bytecode_at(code, bci);
        if (!bytecode_is_call(opcode)) {
            continue;
        }
        Address callee = bytecodes_callee(method, code, bci);
        bool fits = callee && (method_is_intrinsic(callee) ||
                               (method_has_run(callee) && method_code_size(callee) <= LARGEST_INLINED));
        bool descends = fits && levels > 0 && copier->events.size < copier->memory_limit;
        if (fits || (opcode != OP_INVOKESTATIC && opcode != OP_INVOKESPECIAL)) {
            add_item(calls, 2, (uint64_t[]){bci, descends ? copy_method(copier, callee, levels - 1) : 0});
        }
    }
}

/* Returns its id, or 0 if the address is not a Method. It is written again, under the same id, if more levels
 * of callees are needed. */
static uint32_t copy_method(NmethodCopier *copier, Address method, unsigned levels) {
    Frame frame = {.method = method, .tag = method_tag(method)};
    uint64_t key = hash_word(hash_word(0, method), frame.tag);
    uint64_t known = table_get(&copier->methods, key);
    if (!frame.tag || (known && known >> 32 >= levels)) {
        return (uint32_t)known;
    }
    uint32_t id = known ? (uint32_t)known : ++copier->last_id;
    table_put(&copier->methods, key, (uint64_t)levels << 32 | id);
    Buffer code = {0}, lines = {0}, calls = {0}, *out = &copier->events;
    bytecodes_read(method, &code);
    copy_callees(copier, method, buffer_text(&code), levels, &calls);
    for (const LineStart *line = names_lines(copier->names, frame); line->bci != NO_BCI; line++) {
        add_item(&lines, 2, (uint64_t[]){line->bci, line->line});
    }
    size_t event = wire_begin_record(out, TYPE_BYTECODE);
    wire_number(out, copier->ticks);
    wire_number(out, id);
    wire_number(out, names_method(copier->names, frame));
    buffer_append_byte(out, method_is_intrinsic(method));
    write_packed(&code, out);
    write_packed(&lines, out);
    write_packed(&calls, out);
    wire_end_record(out, event);
    return id;
}

typedef struct {
    Interner distinct;
    Buffer scopes, pc_descs, null_checks, calls;
} NmethodTables;

/* Scopes form a tree, and each is numbered after its caller. */
static uint32_t copy_scope(NmethodCopier *copier, ScopeChain scopes, NmethodTables *tables) {
    ScopeDesc chain[DEEPEST_SCOPE];
    size_t depth = 0;
    while (scopes.next && depth < COUNT_OF(chain)) {
        chain[depth++] = scopes_next(&scopes);
    }
    uint32_t number = 0;
    while (!scopes.next && depth-- > 0) {
        uint64_t scope[] = {number, copy_method(copier, chain[depth].method, CALLEE_LEVELS),
                            chain[depth].bci < 0 ? 0 : (uint64_t)chain[depth].bci};
        uint32_t known = interner_count(&tables->distinct);
        number = interner_add(&tables->distinct, scope, sizeof scope);
        tables->scopes.failed |= !number;
        if (number > known) {
            add_item(&tables->scopes, COUNT_OF(scope), scope);
        }
    }
    return number;
}

static void read_pc_descs(NmethodCopier *copier, Address nmethod, size_t code_size, NmethodTables *tables) {
    for (size_t i = 0, count = pc_desc_count(nmethod); i < count && i < code_size; i++) {
        ScopeChain scopes = scopes_of_pc_desc(nmethod, i);
        uint32_t scope = (size_t)scopes.offset <= code_size ? copy_scope(copier, scopes, tables) : 0;
        if (scope) {
            add_item(&tables->pc_descs, 3,
                     (uint64_t[]){(uint64_t)scopes.offset, scope, scopes_have_jvm_state(scopes)});
        }
    }
}

/* The implicit null check table is a count, and then pairs: an instruction that may fault, and where execution
 * continues if it does. */
static void read_null_checks(Address nmethod, size_t code_size, Buffer *checks) {
    Address table = blob_section(nmethod, vm.nmethod.null_checks);
    size_t words = (blob_section(nmethod, vm.nmethod.null_checks_end) - table) / sizeof(uint32_t);
    for (size_t i = 0, count = words ? load_u32(table) : 0; i < count && 2 * i + 2 < words && i < code_size;
         i++) {
        Address pair = table + (1 + 2 * i) * sizeof(uint32_t);
        add_item(checks, 2, (uint64_t[]){load_u32(pair), load_u32(pair + sizeof(uint32_t))});
    }
}

/* Gives any function an id, in an event that has no code. */
static uint32_t copy_name(NmethodCopier *copier, Frame frame) {
    uint64_t method = names_method(copier->names, frame);
    uint64_t id = table_get(&copier->methods, method);
    if (!id) {
        id = ++copier->last_id;
        table_put(&copier->methods, method, id);
        wire_event(&copier->events, TYPE_BYTECODE, 7,
                   (uint64_t[]){copier->ticks, id, method, false, STRING_EMPTY, STRING_EMPTY, STRING_EMPTY});
    }
    return (uint32_t)id;
}

/* The code is not decoded, so any bytes that look like a call are treated as one. The audit looks up only the
 * real calls. */
static void name_calls(NmethodCopier *copier, Address start, size_t code_size, Buffer *calls) {
    for (Address end = start + 1; end <= start + code_size; end++) {
        Address target = call_target(end);
        CodeLookup code = code_find(target);
        Frame frame = {.pc = target, .kind = code.kind == CODE_STUB ? FRAME_STUB : FRAME_NATIVE};
        CodeRange library;
        if (code.kind == CODE_COMPILED) {
            frame = (Frame){.method = load_word(code.blob + vm.nmethod.method), .kind = FRAME_C2};
            frame.tag = target - start < code_size ? 0 : method_tag(frame.method);
        }
        if (code.kind == CODE_STUB || frame.tag || (target && code_map_find(target, &library))) {
            add_item(calls, 2, (uint64_t[]){end - start, copy_name(copier, frame)});
        }
    }
}

void nmethod_copier_add(NmethodCopier *copier, CodePosition position) {
    Address nmethod = position.nmethod, start = blob_code(nmethod);
    Address pc_descs = blob_section(nmethod, vm.nmethod.pc_descs);
    size_t code_size = nmethod + load_u32(nmethod + vm.nmethod.stub_offset) - start;
    if (!code_is_compilation(nmethod, position.compile_id) || code_size > copier->memory_limit / 4) {
        return;
    }
    NmethodTables tables = {0};
    uint32_t method = copy_method(copier, load_word(nmethod + vm.nmethod.method), CALLEE_LEVELS);
    read_pc_descs(copier, nmethod, code_size, &tables);
    read_null_checks(nmethod, code_size, &tables.null_checks);
    name_calls(copier, start, code_size, &tables.calls);

    Buffer *out = &copier->events;
    size_t event = wire_begin_record(out, TYPE_COMPILED_CODE);
    wire_number(out, copier->ticks);
    wire_number(out, position.compile_id);
    wire_number(out, method);
    wire_number(out, position.level);
    wire_number(out, compilers_basis(position.compile_id, position.level));
    wire_number(out, code_is_osr(nmethod) ? load_word(nmethod + vm.nmethod.osr_entry) - start : 0);
    Buffer code = {0};
    if (buffer_extend(&code, code_size)) {
        guard_copy(code.data, start, code_size);
    }
    write_packed(&code, out);
    write_packed(&tables.scopes, out);
    write_packed(&tables.pc_descs, out);
    write_packed(&tables.null_checks, out);
    write_packed(&tables.calls, out);
    wire_string(out, text_of(PROCESSOR_NAME));
    wire_end_record(out, event);
    interner_free(&tables.distinct);
    guard_forget_copies();
    /* From JDK 23 the PcDescs are freed a moment before their nmethod, and the pointer to them changes. */
    if (!code_is_compilation(nmethod, position.compile_id) ||
        blob_section(nmethod, vm.nmethod.pc_descs) != pc_descs) {
        out->size = out->failed ? out->size : event;
    }
}

void nmethod_copier_forget(NmethodCopier *copier) {
    buffer_free(&copier->events);
    table_free(&copier->methods);
}
