#include "agent/hotspot/scopes.h"

#include "agent/hotspot/code.h"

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

size_t pc_desc_count(Address nmethod) {
    Address size = blob_section(nmethod, vm.nmethod.pc_descs_end) - blob_section(nmethod, vm.nmethod.pc_descs);
    return (uint32_t)size / (uint32_t)vm.nmethod.pc_desc_size;
}

static int32_t pc_desc_offset(Address pc_descs, size_t index) {
    return load_i32(pc_descs + index * vm.nmethod.pc_desc_size + vm.nmethod.pc_desc_pc_offset);
}

ScopeChain scopes_of_pc_desc(Address nmethod, size_t index) {
    Address pc_descs = blob_section(nmethod, vm.nmethod.pc_descs);
    return (ScopeChain){
        .stream = blob_section(nmethod, vm.nmethod.scopes_data),
        .metadata = blob_section(nmethod, vm.nmethod.metadata),
        .next = load_u32(pc_descs + index * vm.nmethod.pc_desc_size + vm.nmethod.pc_desc_scope_offset),
        .offset = pc_desc_offset(pc_descs, index),
    };
}

ScopeChain scopes_at(Address nmethod, Address pc, PcDescChoice choice) {
    Address pc_descs = blob_section(nmethod, vm.nmethod.pc_descs);
    size_t count = pc_desc_count(nmethod);
    int32_t least = (int32_t)(pc - blob_code(nmethod)) + (choice == PC_DESC_AT_OR_BEFORE);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (pc_desc_offset(pc_descs, middle) < least) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t chosen = low - (choice == PC_DESC_AT_OR_BEFORE);
    if (chosen == 0 || chosen >= count) {
        return (ScopeChain){.span = UINT32_MAX};
    }
    ScopeChain scopes = scopes_of_pc_desc(nmethod, chosen);
    scopes.span = (uint32_t)scopes.offset - (uint32_t)pc_desc_offset(pc_descs, chosen - 1);
    return scopes;
}

bool scopes_have_jvm_state(ScopeChain scopes) {
    enum { DEEPEST = 128 };
    for (unsigned depth = 0; scopes.next && depth < DEEPEST; depth++) {
        Address at = scopes.stream + scopes.next;
        scopes.next = unsigned5(&at);
        unsigned5(&at); /* the method */
        unsigned5(&at); /* the bytecode */
        for (int locals_stack_and_monitors = 0; locals_stack_and_monitors < 3; locals_stack_and_monitors++) {
            if (unsigned5(&at)) {
                return true;
            }
        }
    }
    return false;
}

ScopeDesc scopes_next(ScopeChain *scopes) {
    Address at = scopes->stream + scopes->next;
    scopes->next = unsigned5(&at);
    size_t method_number = unsigned5(&at);
    int32_t bci = (int32_t)(unsigned5(&at) - 1);
    return (ScopeDesc){method_number ? load_word(scopes->metadata + (method_number - 1) * WORD) : 0, bci};
}
