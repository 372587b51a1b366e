#include "hotspot/scopes.h"

#include "hotspot/code.h"

uint32_t unsigned5(Address *at) {
    enum { CONTINUES = 192, LONGEST = 5 };
    uint32_t value = 0;
    for (unsigned i = 0; i < LONGEST; i++) {
        uint8_t byte = load_u8((*at)++);
        value += (uint32_t)(byte - vm.unsigned5_bias) << (6 * i);
        if (byte < CONTINUES) {
            break;
        }
    }
    return value;
}

Scopes scopes_at(Address nmethod, Address pc, RecordChoice choice) {
    Address records = load_place(nmethod, vm.nmethod.records);
    size_t count =
        (uint32_t)(load_place(nmethod, vm.nmethod.records_end) - records) / (uint32_t)vm.nmethod.record_size;
    int32_t least = (int32_t)(pc - blob_code(nmethod)) + (choice == RECORD_AT_OR_BEFORE);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (load_i32(records + middle * vm.nmethod.record_size + vm.nmethod.record_pc) < least) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t chosen = low - (choice == RECORD_AT_OR_BEFORE);
    return (Scopes){
        .stream = load_place(nmethod, vm.nmethod.scopes),
        .metadata = load_place(nmethod, vm.nmethod.metadata),
        .next =
            chosen < count ? load_u32(records + chosen * vm.nmethod.record_size + vm.nmethod.record_scope) : 0,
    };
}

Scope scopes_next(Scopes *scopes) {
    Address at = scopes->stream + scopes->next;
    scopes->next = unsigned5(&at);
    size_t method_number = unsigned5(&at);
    int32_t bci = (int32_t)(unsigned5(&at) - 1);
    return (Scope){method_number ? load_word(scopes->metadata + (method_number - 1) * WORD) : 0, bci};
}
