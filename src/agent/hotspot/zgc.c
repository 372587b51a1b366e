#include "agent/hotspot/zgc.h"

enum { YOUNG, OLD, GRANULE_SHIFT = 21, MOST_PROBES = 256 };

/* With generations, one of a reference's four remap bits is set. That bit's index has a bit for each
 * generation, which flips with each relocation of that generation. Where it differs from the good mask's, the
 * object may have moved. */
enum { YOUNG_CYCLE = 1, OLD_CYCLE = 2 };

/* A ZForwardingEntry, from its lowest bit: whether it is in use, the object's new offset, and the object's
 * index in its old page. */
enum { OFFSET_BITS = 45, INDEX_SHIFT = 1 + OFFSET_BITS };

/* Global, like `vm`, and never changed after zgc_init. */
static struct {
    bool has_generations;
    Address maps[2];                /* for each granule of the heap, its ZForwarding or 0 */
    Address offset_mask, good_mask; /* variables' addresses */
    size_t header_size;             /* of a ZForwarding, which its entries follow */
} zgc;

/* The structure tables lack ZGeneration, so both are found by scanning the ZHeap. One holds, in this order, its
 * id, pointers to the heap's page allocator and page table, and its forwarding table. */
static void find_generations(Address heap) {
    Address pages = heap + vm.zgc.page_table;
    for (Address at = pages; at < heap + vm.zgc.heap_size; at += WORD) {
        uint8_t id = load_u8(at - 2 * WORD);
        if (load_word(at) == pages && load_word(at - WORD) == heap + vm.zgc.allocator && id <= OLD &&
            !zgc.maps[id]) {
            zgc.maps[id] = load_word(at + WORD + vm.zgc.map);
        }
    }
}

void zgc_init(bool prefers_generations) {
    zgc.has_generations = vm.zgc.good_mask && prefers_generations;
    Address globals = load_pointer(zgc.has_generations ? vm.zgc.globals : vm.zgc.non_generational.globals, 0);
    Address heap = load_word(vm.oops.heap) + vm.zgc.heap;
    zgc.offset_mask =
        load_pointer(globals, zgc.has_generations ? vm.zgc.offset_mask : vm.zgc.non_generational.offset_mask);
    zgc.good_mask =
        load_pointer(globals, zgc.has_generations ? vm.zgc.good_mask : vm.zgc.non_generational.good_mask);
    zgc.header_size = zgc.has_generations ? vm.zgc.forwarding_size : vm.zgc.non_generational.forwarding_size;
    if (zgc.has_generations) {
        find_generations(heap);
    } else if (vm.zgc.non_generational.table) {
        zgc.maps[YOUNG] = load_word(heap + vm.zgc.non_generational.table + vm.zgc.map);
    }
}

bool zgc_check_generations(void) {
    return !zgc.has_generations || (zgc.maps[YOUNG] && zgc.maps[OLD] && zgc.offset_mask && zgc.header_size &&
                                    __builtin_popcount(zgc_remap_bits(load_word(zgc.good_mask))) == 1);
}

/* Thomas Wang's hash, by which ZGC places an entry. */
static uint32_t slot_of(uint32_t index) {
    uint32_t hash = index * 32767 - 1;
    hash = (hash ^ hash >> 12) * 5;
    hash = (hash ^ hash >> 4) * 2057;
    return hash ^ hash >> 16;
}

static Address forwarding_for(Address map, Address offset) {
    return load_pointer(map, (offset >> GRANULE_SHIFT) * WORD);
}

/* An object without an entry has not moved yet. */
static Address forward(Address forwarding, Address offset) {
    if (!forwarding) {
        return offset;
    }
    uint64_t index = (offset - load_word(forwarding)) >> (load_word(forwarding + vm.zgc.alignment) & 63);
    size_t last = load_word(forwarding + vm.zgc.entries) - 1, slot = slot_of((uint32_t)index);
    for (size_t probes = 0; probes < MOST_PROBES; probes++) {
        uint64_t entry = load_word(forwarding + zgc.header_size + ((slot + probes) & last) * WORD);
        if (entry % 2 == 0) {
            break;
        }
        if (entry >> INDEX_SHIFT == index) {
            return entry >> 1 & ((UINT64_C(1) << OFFSET_BITS) - 1);
        }
    }
    return offset;
}

static unsigned remap_bit_of(Address reference) {
    return (unsigned)__builtin_ctzl(zgc_remap_bits(reference) | 0x10);
}

static Address resolve_in_generations(Address reference) {
    unsigned cycles = remap_bit_of(reference), missed = cycles ^ remap_bit_of(load_word(zgc.good_mask));
    Address address = reference >> zgc_address_shift(cycles), offset = address & load_word(zgc.offset_mask);
    Address forwarding = missed & YOUNG_CYCLE ? forwarding_for(zgc.maps[YOUNG], offset) : 0;
    forwarding = !forwarding && missed & OLD_CYCLE ? forwarding_for(zgc.maps[OLD], offset) : forwarding;
    return address > offset ? address - offset + forward(forwarding, offset) : 0;
}

Address zgc_resolve(Address reference) {
    if (zgc.has_generations) {
        return resolve_in_generations(reference);
    }
    if (!reference || !zgc.maps[YOUNG] || reference & load_word(zgc.good_mask)) {
        return reference;
    }
    Address offset = reference & load_word(zgc.offset_mask);
    return load_word(zgc.good_mask) | forward(forwarding_for(zgc.maps[YOUNG], offset), offset);
}

Address zgc_resolve_on_stack(Address reference) {
    return zgc.has_generations ? reference : zgc_resolve(reference);
}
