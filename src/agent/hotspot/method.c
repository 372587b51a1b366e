#include "agent/hotspot/method.h"

#include "agent/hotspot/heap.h"
#include "agent/hotspot/scopes.h"
#include "base/min_max.h"

enum { MODIFIER_BITS = 0x7fff, MOST_LINES = 65536 };

static void read_symbol(Address symbol, Buffer *text) {
    size_t length = symbol ? load_u16(symbol + vm.symbol.length) : 0;
    buffer_clear(text);
    void *bytes = buffer_extend(text, length);
    if (bytes) {
        guard_copy(bytes, symbol + vm.symbol.body, length);
    }
}

static int32_t zigzag(Address *at) {
    uint32_t value = unsigned5(at);
    return (int32_t)((value >> 1) ^ (0 - (value & 1)));
}

/* The compressed line number table follows the bytecodes. Each entry is a pair of deltas from the previous one,
 * packed into one byte if both are small. */
static void read_lines(Address const_method, Buffer *lines) {
    enum { END = 0, LARGE_STEP = 0xff };
    buffer_clear(lines);
    if (!(load_u16(const_method + vm.method.flags) & vm.method.has_line_numbers)) {
        return;
    }
    Address at = const_method + vm.method.const_method_size + load_u16(const_method + vm.method.code_size);
    LineStart start = {0};
    for (uint8_t step;
         BUFFER_COUNT(lines, LineStart) < MOST_LINES && !lines->failed && (step = load_u8(at++)) != END;) {
        start.bci += (uint16_t)(step == LARGE_STEP ? zigzag(&at) : step >> 3);
        start.line += (uint16_t)(step == LARGE_STEP ? zigzag(&at) : step & 7);
        buffer_append(lines, &start, sizeof start);
    }
}

/* Java spells a hidden class Foo$$Lambda/0x1f where the JVM has a plus sign. */
static void respell_hidden_class(Buffer *name) {
    uint8_t *plus = name->size ? memrchr(name->data, '+', name->size) : NULL;
    if (plus && text_starts_with((Text){(char *)plus, name->size - (size_t)(plus - name->data)}, "+0x")) {
        *plus = '/';
    }
}

void class_read_name(Address klass, Buffer *name) {
    read_symbol(load_pointer(klass, vm.klass.name), name);
    respell_hidden_class(name);
}

static void read_description(Address method, MethodDescription *description) {
    Address const_method = load_pointer(method, vm.method.const_method);
    Address holder = load_pointer(load_pointer(const_method, vm.method.constants), vm.constant_pool.holder);
    class_read_name(holder, &description->class_name);
    read_symbol(method_symbol(method, vm.method.name_index), &description->name);
    read_symbol(method_symbol(method, vm.method.signature_index), &description->descriptor);
    read_lines(const_method, &description->lines);
    description->modifiers = load_u16(method + vm.method.access) & MODIFIER_BITS;
    description->class_modifiers = load_u16(holder + vm.klass.access) & MODIFIER_BITS;
}

bool method_describe(Address method, uint32_t tag, MethodDescription *description) {
    guard_begin();
    bool is_there = method_tag(method) == tag;
    if (is_there) {
        read_description(method, description);
        guard_forget_copies();
        is_there = method_tag(method) == tag;
    }
    guard_end();
    return is_there && description->class_name.size && description->name.size &&
           text_starts_with(buffer_text(&description->descriptor), "(");
}

void method_description_free(MethodDescription *description) {
    buffer_free(&description->class_name);
    buffer_free(&description->name);
    buffer_free(&description->descriptor);
    buffer_free(&description->lines);
}

/* The list of ids begins with its length, and then has a place for each of the class's methods, by its number.
 */
Address method_with_id(Address mirror, Address id) {
    enum { MOST_METHODS = 65536 };
    Address klass = heap_klass_in_mirror(mirror);
    Address ids = load_pointer(klass, vm.klass.method_ids), methods = load_pointer(klass, vm.klass.methods);
    for (size_t i = 0, count = ids && methods ? MIN(load_u32(methods), MOST_METHODS) : 0; i < count; i++) {
        Address method = load_pointer(methods, vm.array_items + i * WORD);
        size_t number = load_u16(load_pointer(method, vm.method.const_method) + vm.method.number);
        if (number < load_word(ids) && load_word(ids + (1 + number) * WORD) == id) {
            return method;
        }
    }
    return 0;
}

/* A count of references shares a word with the hash. For the JVM's own symbols that count never changes. */
bool method_check_symbol_hashes(Address klass) {
    uint16_t first = load_u16(load_pointer(klass, vm.klass.name) + vm.symbol.hash);
    Address methods = load_pointer(klass, vm.klass.methods);
    for (size_t i = 0; i < load_u32(methods); i++) {
        Address method = load_pointer(methods, vm.array_items + i * WORD);
        if (load_u16(method_symbol(method, vm.method.name_index) + vm.symbol.hash) != first) {
            return true;
        }
    }
    return false;
}
