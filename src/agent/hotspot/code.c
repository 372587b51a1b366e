#include "agent/hotspot/code.h"

#include <string.h>

#include "base/min_max.h"

enum { MOST_HEAPS = 8, MOST_METHOD_ENTRIES = 64, FREE_SEGMENT = 0xff, MOST_HOPS = 4096 };

typedef struct {
    Address low, segment_map;
    Address high; /* the address of the variable that holds its end, which grows */
    unsigned segment_shift;
} CodeHeap;

/* Global, like `vm`, and never changed after code_init. */
static struct {
    CodeHeap heaps[MOST_HEAPS];
    size_t heap_count;
    Address interpreter_start, interpreter_end, call_stub_return;
    MethodEntry method_entries[MOST_METHOD_ENTRIES];
    size_t method_entry_count;
} code_cache;

/* A CodeHeap and its segment map only grow, so they are permanent memory for guarded loads. */
static void add_heap(Address heap) {
    const size_t spaces[] = {vm.code_heap.memory, vm.code_heap.segment_map};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        guard_add_permanent(load_word(heap + spaces[i] + vm.code_heap.low),
                            (Address *)(heap + spaces[i] + vm.code_heap.high));
    }
    code_cache.heaps[code_cache.heap_count++] = (CodeHeap){
        .low = load_word(heap + vm.code_heap.memory + vm.code_heap.low),
        .high = heap + vm.code_heap.memory + vm.code_heap.high,
        .segment_map = load_word(heap + vm.code_heap.segment_map + vm.code_heap.low),
        .segment_shift = load_u32(heap + vm.code_heap.segment_shift),
    };
}

void code_visit_codelets(void (*visit)(const Codelet *codelet)) {
    Address queue = load_word(vm.interpreter.queue), buffer = load_word(queue + vm.interpreter.buffer);
    Address end = buffer + load_u32(queue + vm.interpreter.end);
    size_t size = 1;
    for (Address at = buffer + load_u32(queue + vm.interpreter.begin); size && at < end; at += size) {
        size = load_u32(at + vm.interpreter.codelet_size);
        Codelet codelet = {at, at + size, .opcode = load_i32(at + vm.interpreter.codelet_opcode)};
        guard_copy_string(codelet.name, load_word(at + vm.interpreter.codelet_description),
                          sizeof codelet.name);
        visit(&codelet);
    }
}

static void add_if_method_entry(const Codelet *codelet) {
    if (code_cache.method_entry_count < MOST_METHOD_ENTRIES && strstr(codelet->name, "method entry point")) {
        code_cache.method_entries[code_cache.method_entry_count++] =
            (MethodEntry){codelet->start, codelet->end};
    }
}

static void scan_interpreter(Address queue) {
    code_cache.interpreter_start = load_word(queue + vm.interpreter.buffer);
    code_cache.interpreter_end = code_cache.interpreter_start + load_u32(queue + vm.interpreter.limit);
    code_visit_codelets(add_if_method_entry);
}

bool code_init(Error *error) {
    code_cache.heap_count = code_cache.method_entry_count = 0;
    if (vm.code_heap.single) {
        add_heap(load_word(vm.code_heap.single));
    } else {
        Address list = load_word(vm.code_heap.list);
        for (size_t i = 0; i < load_u32(list + vm.code_heap.list_length) && i < MOST_HEAPS; i++) {
            add_heap(load_word(load_word(list + vm.code_heap.list_data) + i * WORD));
        }
    }
    scan_interpreter(load_word(vm.interpreter.queue));
    code_cache.call_stub_return = load_word(vm.anchor.call_stub_return);
    return (code_cache.heap_count && code_cache.method_entry_count && code_cache.call_stub_return) ||
           fail(error, "this JVM's layout is unknown: it has no code cache or no template interpreter");
}

/* Each byte of the segment map says how many segments to go back towards the start of its block. */
static Address blob_in(const CodeHeap *heap, Address pc) {
    size_t segment = (pc - heap->low) >> heap->segment_shift;
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        uint8_t back = load_u8(heap->segment_map + segment);
        if (back == FREE_SEGMENT || back > segment) {
            return 0;
        }
        if (back == 0) {
            Address block = heap->low + (segment << heap->segment_shift);
            Address blob = block + vm.code_heap.block_size;
            return load_u8(block + vm.code_heap.block_used) && pc - blob < load_u32(blob + vm.blob.size) ? blob
                                                                                                         : 0;
        }
        segment -= back;
    }
    return 0;
}

static bool is_nmethod(Address blob) {
    Address name = load_word(blob + vm.blob.name);
    Address start = name ? load_word(name) : 0;
    return memcmp(&start, "nmethod", WORD) == 0 || memcmp(&start, "native nmethod", WORD) == 0;
}

/* While an nmethod is being constructed, it has its name before its compile id is valid. Its first PcDesc,
 * whose offset is always -1, is written after both. */
static bool is_finished(Address nmethod) {
    return load_i32(blob_section(nmethod, vm.nmethod.pc_descs) + vm.nmethod.pc_desc_pc_offset) == -1;
}

CodeLookup code_find(Address pc) {
    if (pc >= code_cache.interpreter_start && pc < code_cache.interpreter_end) {
        return (CodeLookup){CODE_INTERPRETER, 0};
    }
    for (const CodeHeap *heap = code_cache.heaps; heap < code_cache.heaps + code_cache.heap_count; heap++) {
        if (pc >= heap->low && pc < load_word(heap->high)) {
            Address blob = blob_in(heap, pc);
            CodeKind kind = pc == code_cache.call_stub_return ? CODE_CALL_STUB : CODE_STUB;
            return (CodeLookup){!blob ? CODE_FREED : is_nmethod(blob) ? CODE_COMPILED : kind, blob};
        }
    }
    return (CodeLookup){CODE_OUTSIDE_CACHE, 0};
}

bool code_is_in_compilation(Address pc, Address nmethod, uint32_t compile_id) {
    CodeLookup code = code_find(pc);
    return code.kind == CODE_COMPILED && code.blob == nmethod &&
           load_u32(nmethod + vm.nmethod.compile_id) == compile_id;
}

bool code_is_compilation(Address nmethod, uint32_t compile_id) {
    return code_is_in_compilation(nmethod, nmethod, compile_id);
}

/* Blocks are allocated and freed meanwhile, so a block's length is trusted only where the segment map agrees
 * that a block starts. */
void code_visit_blobs(void (*visit)(Address blob, void *state), void *state) {
    guard_begin();
    for (const CodeHeap *heap = code_cache.heaps; heap < code_cache.heaps + code_cache.heap_count; heap++) {
        size_t segments = (load_word(heap->high) - heap->low) >> heap->segment_shift;
        for (size_t segment = 0, length; segment < segments; segment += MAX(length, 1)) {
            Address block = heap->low + (segment << heap->segment_shift),
                    blob = block + vm.code_heap.block_size;
            length = load_u8(heap->segment_map + segment) ? 0 : load_u32(block + vm.code_heap.block_length);
            if (length && load_u8(block + vm.code_heap.block_used)) {
                visit(blob, state);
            }
        }
    }
    guard_end();
}

typedef struct {
    void (*visit)(uint32_t compile_id, void *state);
    void *state;
} CompileIdVisitor;

static void visit_compile_id(Address blob, void *argument) {
    const CompileIdVisitor *visitor = argument;
    if (is_nmethod(blob) && is_finished(blob)) {
        atomic_thread_fence(memory_order_acquire);
        visitor->visit(load_u32(blob + vm.nmethod.compile_id), visitor->state);
    }
}

void code_visit_compile_ids(void (*visit)(uint32_t compile_id, void *state), void *state) {
    code_visit_blobs(visit_compile_id, &(CompileIdVisitor){visit, state});
}

static void keep_highest(uint32_t compile_id, void *highest) {
    *(uint32_t *)highest = MAX(*(uint32_t *)highest, compile_id);
}

/* Where stores can pass each other, an nmethod can look finished a moment before its id is there. It will not
 * look so twice. */
uint32_t code_latest_compile_id(void) {
    uint32_t first = 0, second = 0;
    code_visit_compile_ids(keep_highest, &first);
    if (KEEPS_STORES_IN_ORDER) {
        return first;
    }
    code_visit_compile_ids(keep_highest, &second);
    return MIN(first, second);
}

/* A CodeHeap is filled from its start, and a freed block keeps its marks in the segment map. So a binary search
 * finds the high-water mark. */
size_t code_peak_use(void) {
    size_t bytes = 0;
    guard_begin();
    for (const CodeHeap *heap = code_cache.heaps; heap < code_cache.heaps + code_cache.heap_count; heap++) {
        size_t used = 0;
        for (size_t unused = (load_word(heap->high) - heap->low) >> heap->segment_shift; used < unused;) {
            size_t middle = (used + unused) / 2;
            if (load_u8(heap->segment_map + middle) == FREE_SEGMENT) {
                unused = middle;
            } else {
                used = middle + 1;
            }
        }
        bytes += used << heap->segment_shift;
    }
    guard_end();
    return bytes;
}

const MethodEntry *code_method_entry(Address pc) {
    for (const MethodEntry *entry = code_cache.method_entries;
         entry < code_cache.method_entries + code_cache.method_entry_count; entry++) {
        if (pc >= entry->start && pc < entry->end) {
            return entry;
        }
    }
    return NULL;
}

BlobRole blob_role(Address blob) {
    char name[64];
    guard_copy_string(name, load_word(blob + vm.blob.name), sizeof name);
    return strstr(name, "adapters")                                        ? BLOB_ADAPTER
           : strstr(name, "Safepoint") || strstr(name, "polling_page")     ? BLOB_SAFEPOINT
           : vm.virtual.vthread && strstr(name, vm.blob.continuation_name) ? BLOB_CONTINUATIONS
                                                                           : BLOB_OTHER;
}

bool code_heap_range(size_t number, Address *start, Address *end) {
    if (number < code_cache.heap_count) {
        *start = code_cache.heaps[number].low;
        *end = load_word(code_cache.heaps[number].high);
    }
    return number < code_cache.heap_count;
}
