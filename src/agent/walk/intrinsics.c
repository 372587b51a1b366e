#include "agent/walk/intrinsics.h"

#include "agent/hotspot/bytecodes.h"
#include "agent/hotspot/code.h"
#include "agent/hotspot/method.h"
#include "arch/frames.h"
#include "base/bytecode.h"

enum { FARTHEST_PC_DESC = 192, MOST_PC_DESCS = 16 };

/* Name prefixes of the intrinsics that call stubs. Others, such as Math.min, are so common that they would
 * match by chance. */
static const char stub_intrinsics[][16] = {
    "arraycopy", "copyOf", "clone",   "copyMemory",  "setMemory",   "getChars", "toBytes",   "vectorized",
    "update",    "impl",   "process", "encodeBlock", "decodeBlock", "shift",    "partition", "sort",
    "pow",       "exp",    "log",     "sin",         "cos",         "tan",      "cbrt"};

/* Whether the innermost scope is at a call of one of those. */
static bool calls_stub(ScopeChain scopes) {
    ScopeDesc scope = scopes.next ? scopes_next(&scopes) : (ScopeDesc){0};
    Address const_method = scope.bci >= 0 ? load_pointer(scope.method, vm.method.const_method) : 0;
    char code[3] = "";
    if (const_method) {
        guard_copy(code, const_method + vm.method.const_method_size + (Address)scope.bci, sizeof code);
    }
    Address callee =
        bytecodes_is_call((uint8_t)*code) ? bytecodes_callee(scope.method, (Text){code, sizeof code}, 0) : 0;
    for (size_t i = 0; callee && method_is_intrinsic(callee) && i < COUNT_OF(stub_intrinsics); i++) {
        if (method_name_begins(callee, stub_intrinsics[i])) {
            return true;
        }
    }
    return false;
}

/* The signed distance from `pc` to the nearest other call's return address, in the direction of `step`, or to
 * the limit of the search. */
static int32_t distance_to_call(Address pc, int32_t step) {
    int32_t distance = step;
    for (Address target; distance * step < FARTHEST_PC_DESC; distance += step) {
        if ((target = call_target(pc + (Address)distance)) && code_find(target).kind != CODE_OUTSIDE_CACHE) {
            break;
        }
    }
    return distance;
}

/* Looks back for one of the intrinsic's argument checks. A check branches to a slow path that makes a call, and
 * that call's PcDesc is a safepoint's, so it is right. */
static ScopeChain find_check(Address nmethod, Address pc, int32_t distance) {
    enum { LONGEST_SLOW_PATH = 96, MOST_CHECKS = 8 };
    Address code = blob_code(nmethod), end = nmethod + load_u32(nmethod + vm.nmethod.stub_offset);
    int checks = 0;
    for (Address at = pc; at > pc + (Address)distance && checks < MOST_CHECKS; at--) {
        Address path = branch_target(at);
        if (path <= pc || path >= end) {
            continue;
        }
        checks++;
        ScopeChain scopes = {.offset = (int32_t)(path - code)};
        for (int count = 0; count < MOST_PC_DESCS && !scopes_have_jvm_state(scopes); count++) {
            scopes = scopes_at(nmethod, code + (Address)scopes.offset + 1, PC_DESC_AT_OR_AFTER);
        }
        if (code + (Address)scopes.offset - path < LONGEST_SLOW_PATH && scopes_have_jvm_state(scopes) &&
            calls_stub(scopes)) {
            return scopes;
        }
    }
    return (ScopeChain){0};
}

/* The nearest PcDesc within the signed distance that is at a call of such an intrinsic. */
static ScopeChain find_pc_desc(Address nmethod, Address pc, int32_t distance) {
    int32_t step = distance < 0 ? -1 : 1, limit = (int32_t)(pc - blob_code(nmethod)) + distance;
    Address at = step < 0 ? pc : pc + 1;
    for (int count = 0; count < MOST_PC_DESCS; count++) {
        ScopeChain scopes = scopes_at(nmethod, at, step < 0 ? PC_DESC_AT_OR_BEFORE : PC_DESC_AT_OR_AFTER);
        if (scopes.span == UINT32_MAX || (step < 0 ? scopes.offset <= limit : scopes.offset >= limit)) {
            break;
        }
        if (calls_stub(scopes)) {
            return scopes;
        }
        at = blob_code(nmethod) + (Address)scopes.offset + (Address)step;
    }
    return (ScopeChain){0};
}

ScopeChain scopes_of_stub_call(Address nmethod, Address pc) {
    ScopeChain before = scopes_at(nmethod, pc, PC_DESC_AT_OR_BEFORE);
    if ((Address)before.offset == pc - blob_code(nmethod) && scopes_have_jvm_state(before)) {
        return before;
    }
    int32_t back = distance_to_call(pc, -1);
    ScopeChain found = find_pc_desc(nmethod, pc, back);
    found = found.next ? found : find_check(nmethod, pc, back);
    found = found.next ? found : find_pc_desc(nmethod, pc, distance_to_call(pc, 1));
    return found.next ? found : before;
}
