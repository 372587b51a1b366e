#include "agent/hotspot/stub_names.h"

#include "base/error.h"

/* What JDKs have put around a name to say who made the stub. */
static const struct {
    const char *before, *after;
} decorations[] = {
    {"", " Runtime1 stub"},
    {"_", "_Java"}, /* to JDK 23 */
    {"C1 Runtime ", "_blob"},
    {"C2 Runtime ", "_blob"},
    {"C2 Runtime ", ""}, /* 24 to 26 */
    {"Shared Runtime ", "_blob"},
    {"Stub Generator ", "_stub"},
    {"", "_blob (C1 runtime)"},
    {"", "_blob (C2 runtime)"},
    {"", "_blob (shared runtime)"}, /* from 27 */
    {"", "_stub (stub gen)"},
};

static const struct {
    const char *name, *plain;
} renamed[] = {
    {"AbstractMethodError throw_exception", "throw_AbstractMethodError"},
    {"IncompatibleClassChangeError throw_exception", "throw_IncompatibleClassChangeError"},
    {"NullPointerException at call throw_exception", "throw_NullPointerException_at_call"},
    {"StackOverflowError throw_exception", "throw_StackOverflowError"},
    {"delayed StackOverflowError throw_exception", "throw_delayed_StackOverflowError"},
    {"ic_miss_stub", "ic_miss"},
    {"wrong_method_stub", "wrong_method"},
    {"wrong_method_abstract_stub", "wrong_method_abstract"},
    {"forward exception", "forward_exception"},
    {"Cont thaw", "cont_thaw"},
    {"Cont thaw return barrier", "cont_returnBarrier"},
    {"Cont thaw return barrier exception", "cont_returnBarrierExc"},
    {"Continuation preempt stub", "cont_preempt"},
    {"method_entry_barrier", "nmethod_entry_barrier"},
    {"polling_page_return_handler", "SafepointBlob"},
    {"polling_page_safepoint_handler", "SafepointBlob"},
    {"polling_page_vectors_safepoint_handler", "SafepointBlob"},
    {"implEncode", "base64_encodeBlock"},
    {"implDecode", "base64_decodeBlock"},
    {"encodeBlock", "base64_encodeBlock"},
    {"decodeBlock", "base64_decodeBlock"},
    {"foward_copy_longs", "forward_copy_longs"},
    {"f2hf", "floatToFloat16"},
    {"hf2f", "float16ToFloat"},
    {"fmod", "libmFmod"},
    {"dcbrt", "libmCbrt"},
    {"dcos", "libmCos"},
    {"dexp", "libmExp"},
    {"dlog", "libmLog"},
    {"dlog10", "libmLog10"},
    {"dpow", "libmPow"},
    {"dsin", "libmSin"},
    {"dsinh", "libmSinh"},
    {"dtan", "libmTan"},
    {"dtanh", "libmTanh"},
    {"libmDcos", "libmCos"},
    {"libmDsin", "libmSin"},
    {"cos", "libmCos"},
    {"exp", "libmExp"},
    {"log", "libmLog"},
    {"log10", "libmLog10"},
    {"pow", "libmPow"},
    {"sin", "libmSin"},
    {"tan", "libmTan"},
};

static Text undecorated(Text name) {
    for (size_t i = 0; i < COUNT_OF(decorations); i++) {
        size_t before = strlen(decorations[i].before), after = strlen(decorations[i].after);
        if (name.size > before + after && text_starts_with(name, decorations[i].before) &&
            text_ends_with(name, decorations[i].after)) {
            return (Text){name.data + before, name.size - before - after};
        }
    }
    return name;
}

Text stub_plain_name(Text name) {
    name = undecorated(name);
    for (size_t i = 0; i < COUNT_OF(renamed); i++) {
        if (text_is(name, renamed[i].name)) {
            return text_of(renamed[i].plain);
        }
    }
    return name;
}
