/* The part of method.h that runs in a signal handler. */
#include "agent/hotspot/method.h"
#include "base/hash.h"

static uint64_t hash_symbol(uint64_t hash, Address symbol) {
    size_t length = load_u16(symbol + vm.symbol.length);
    hash = hash_word(hash, symbol ^ (uint64_t)load_u16(symbol + vm.symbol.hash) << 48);
    /* Generated names differ at their end, so the last eight bytes are hashed. For a shorter name those reach
     * into the Symbol's header, whose reference count changes, so that part is shifted out. */
    uint64_t ending = load_word(symbol + vm.symbol.body + length - WORD);
    return hash_word(hash + length, length >= WORD ? ending : ending >> 8 >> 8 * (WORD - 1 - length));
}

uint32_t method_tag(Address method) {
    Address const_method = load_pointer(method, vm.method.const_method);
    Address pool = load_pointer(const_method, vm.method.constants);
    Address class_name = load_pointer(load_pointer(pool, vm.constant_pool.holder), vm.klass.name);
    if (!class_name) {
        return 0;
    }
    uint64_t name_index = load_u16(const_method + vm.method.name_index);
    uint64_t signature_index = load_u16(const_method + vm.method.signature_index);
    uint32_t slots = load_u32(pool + vm.constant_pool.length);
    bool in_pool = name_index && name_index < slots && signature_index < slots && slots <= UINT16_MAX + 1;
    Address name = in_pool ? load_pointer(pool, vm.constant_pool.header_size + name_index * WORD) : 0;
    if (!name) {
        return 0;
    }
    Address signature = load_word(pool + vm.constant_pool.header_size + signature_index * WORD);
    uint64_t hash =
        hash_word(const_method, signature ^ (uint64_t)load_u16(const_method + vm.method.code_size) << 48);
    return (uint32_t)(hash_symbol(hash_symbol(hash, class_name), name) >> 32) | 1;
}

enum { SLOT_BITS = 13 };

/* A direct-mapped cache whose entries are `key << 32 | tag`, where the key is a hash of the method and the
 * compile id. It is global because all threads' signal handlers share it. */
static _Atomic uint64_t tag_cache[1 << SLOT_BITS];

uint32_t method_tag_in(uint32_t compile_id, Address method) {
    uint64_t key = hash_word(hash_word(0, method), compile_id);
    _Atomic uint64_t *slot = &tag_cache[key >> (64 - SLOT_BITS)];
    uint64_t entry = atomic_load_explicit(slot, memory_order_relaxed);
    uint32_t tag = entry >> 32 == (uint32_t)key && (uint32_t)entry ? (uint32_t)entry : method_tag(method);
    if (tag && entry != (key << 32 | tag)) {
        atomic_store_explicit(slot, key << 32 | tag, memory_order_relaxed);
    }
    return tag;
}

Address method_symbol(Address method, size_t index_field) {
    Address const_method = load_pointer(method, vm.method.const_method);
    Address pool = load_pointer(const_method, vm.method.constants);
    return pool ? load_pointer(pool, vm.constant_pool.header_size + WORD * load_u16(const_method + index_field))
                : 0;
}

/* How many bytes of the method's name follow this prefix; -1 if the name does not have the prefix. */
static ptrdiff_t rest_of_name(Address method, const char *name) {
    Address symbol = method_symbol(method, vm.method.name_index);
    size_t length = symbol ? load_u16(symbol + vm.symbol.length) : 0, same = 0;
    while (same < length && name[same] && load_u8(symbol + vm.symbol.body + same) == (uint8_t)name[same]) {
        same++;
    }
    return name[same] ? -1 : (ptrdiff_t)(length - same);
}

bool method_has_name(Address method, const char *name) {
    return rest_of_name(method, name) == 0;
}

bool method_name_begins(Address method, const char *name) {
    return rest_of_name(method, name) >= 0;
}

int32_t method_bci(Address method, Address bcp) {
    Address const_method = load_pointer(method, vm.method.const_method);
    size_t code_size = const_method ? load_u16(const_method + vm.method.code_size) : 0;
    Address index = bcp - (const_method + vm.method.const_method_size);
    return index < code_size ? (int32_t)index : -1;
}
