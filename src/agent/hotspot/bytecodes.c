#include "agent/hotspot/bytecodes.h"

#include "agent/hotspot/code.h"
#include "agent/hotspot/method.h"
#include "base/bytecode.h"
#include "base/min_max.h"

enum { MOST_ANCESTORS = 32, MOST_METHODS = 4096, FIRST_PRIVATE = 203 };

/* Global, like `vm`, and never changed after bytecodes_init. */
static struct {
    uint8_t standard[UINT8_MAX + 1]; /* 0 for an opcode that stands for itself */
    size_t known, unknown;
} private_opcodes;

size_t method_code_size(Address method) {
    Address const_method = load_pointer(method, vm.method.const_method);
    return const_method ? load_u16(const_method + vm.method.code_size) : 0;
}

bool method_has_run(Address method) {
    return load_pointer(method, vm.method.method_counters) || load_pointer(method, vm.method.method_data);
}

bool method_is_intrinsic(Address method) {
    return load_int_field(method, vm.method.intrinsic_id) != 0;
}

/* The interpreter rewrites opcodes to faster forms as it runs them, and their numbers differ between JDKs. A
 * form that fuses two instructions leaves the second in place, so it maps to the first. */
static void learn_opcode(const Codelet *codelet) {
    enum { LDC = 18, LDC_W = 19, ILOAD = 21, ALOAD_0 = 42, RETURN = 177, GETFIELD = 180 };
    static const struct {
        const char *part;
        uint8_t opcode;
    } forms[] = {{"getfield", GETFIELD},
                 {"putfield", OP_PUTFIELD},
                 {"aload_0", ALOAD_0},
                 {"access_0", ALOAD_0},
                 {"_iload", ILOAD},
                 {"_icaload", ILOAD},
                 {"invokevfinal", OP_INVOKEVIRTUAL},
                 {"invokehandle", OP_INVOKEVIRTUAL},
                 {"switch", OP_LOOKUPSWITCH},
                 {"aldc_w", LDC_W},
                 {"aldc", LDC},
                 {"return_register", RETURN},
                 {"shouldnotreachhere", 0}};
    if (codelet->opcode < FIRST_PRIVATE || codelet->opcode > UINT8_MAX) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strstr(codelet->name, forms[i].part)) {
            private_opcodes.standard[codelet->opcode] = forms[i].opcode;
            private_opcodes.known++;
            return;
        }
    }
    private_opcodes.unknown++;
}

bool bytecodes_init(void) {
    private_opcodes.known = private_opcodes.unknown = 0;
    code_visit_codelets(learn_opcode);
    return private_opcodes.known && !private_opcodes.unknown;
}

static uint8_t standard_opcode(uint8_t opcode) {
    return private_opcodes.standard[opcode] ? private_opcodes.standard[opcode] : opcode;
}

bool bytecodes_is_call(uint8_t opcode) {
    return bytecode_is_call(standard_opcode(opcode));
}

void bytecodes_read(Address method, Buffer *code) {
    buffer_clear(code);
    uint8_t *bytes = buffer_extend(code, method_code_size(method));
    if (bytes) {
        guard_copy(bytes, load_pointer(method, vm.method.const_method) + vm.method.const_method_size,
                   code->size);
    }
    for (size_t bci = 0, length = 1; bytes && bci < code->size && length; bci += length) {
        bytes[bci] = standard_opcode(bytes[bci]);
        length = bytecode_length(buffer_text(code), bci);
    }
}

static Address slot_of(Address pool, uint16_t index) {
    return index < load_u32(pool + vm.constant_pool.length)
               ? load_word(pool + vm.constant_pool.header_size + index * WORD)
               : 0;
}

/* HotSpot rewrites a call's operand to an index into the ConstantPoolCache, in native byte order. Returns the
 * original index into the constant pool, or 0. */
static uint16_t pool_index(Address pool, uint16_t operand) {
    Address cache = load_pointer(pool, vm.constant_pool.cache);
    Address calls = vm.cp_cache.method_entries ? load_pointer(cache, vm.cp_cache.method_entries) : cache;
    if (!calls || operand >= load_u32(calls)) {
        return 0;
    }
    Address entries = calls + (vm.cp_cache.method_entries ? vm.array_items : vm.cp_cache.header_size);
    return load_u16(entries + operand * vm.cp_cache.entry_size + vm.cp_cache.pool_index);
}

/* The Klass, or 0 until it is resolved. In JDK 8 the slot holds the class's name till then, with the lowest bit
 * set. */
static Address class_in(Address pool, uint16_t index) {
    Address slot = slot_of(pool, index);
    if (!vm.constant_pool.resolved_klasses) {
        return could_be_pointer(slot) ? slot : 0;
    }
    Address classes = load_pointer(pool, vm.constant_pool.resolved_klasses);
    bool exists = classes && (uint16_t)slot < load_u32(classes);
    return exists ? load_pointer(classes, vm.array_items + (uint16_t)slot * WORD) : 0;
}

/* A class's methods are sorted by the addresses of their names. */
static Address declared_method(Address class, Address name, Address signature) {
    bool is_array = load_i32(class + vm.klass.layout_helper) < 0;
    Address methods = is_array ? 0 : load_pointer(class, vm.klass.methods);
    size_t count = methods ? MIN(load_u32(methods), MOST_METHODS) : 0, first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (method_symbol(load_pointer(methods, vm.array_items + middle * WORD), vm.method.name_index) < name) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    for (size_t i = first; name && i < count; i++) {
        Address method = load_pointer(methods, vm.array_items + i * WORD);
        if (method_symbol(method, vm.method.name_index) != name) {
            break;
        }
        if (method_symbol(method, vm.method.signature_index) == signature) {
            return method;
        }
    }
    return 0;
}

/* A Methodref and a NameAndType each pack two 16-bit indices into one slot of the constant pool. */
Address bytecodes_callee(Address method, Text code, size_t bci) {
    Address pool = load_pointer(load_pointer(method, vm.method.const_method), vm.method.constants);
    uint16_t operand;
    memcpy(&operand, code.data + bci + 1, sizeof operand);
    uint16_t index = pool && bytecode_at(code, bci) != OP_INVOKEDYNAMIC ? pool_index(pool, operand) : 0;
    if (!index) {
        return 0;
    }
    Address reference = slot_of(pool, index);
    Address name_and_type = slot_of(pool, (uint16_t)(reference >> 16));
    Address name = slot_of(pool, (uint16_t)name_and_type),
            signature = slot_of(pool, (uint16_t)(name_and_type >> 16));
    Address class = class_in(pool, (uint16_t)reference), callee = 0;
    for (size_t i = 0; class && !callee && i < MOST_ANCESTORS;
         i++, class = load_pointer(class, vm.klass.super)) {
        callee = declared_method(class, name, signature);
    }
    return callee;
}
