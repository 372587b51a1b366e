/* Many routines share one blob, and HotSpot lists them in StubCodeDesc::_list. JVMTI would replay that list,
 * but enabling its event in a running JVM can crash it (JDK-8212155), so we read the list ourselves. It is
 * absent from the structure tables: we find it by its symbol, and trust an entry only if its range lies in the
 * pc's blob. */
#include "agent/hotspot/stubs.h"

#include "agent/hotspot/checks.h"
#include "agent/hotspot/code.h"
#include "agent/hotspot/stub_names.h"
#include "base/log.h"

enum { NEXT = 0, FIRST_RANGE = 3 * WORD, LAST_RANGE = 4 * WORD, MOST_ROUTINES = 4096 };

/* Global, because the search reads all of libjvm's symbols, and its result holds for the life of the JVM. */
static struct {
    Address variable; /* StubCodeDesc::_list, or 0 */
    bool was_searched;
} stub_list;

static Address routine_name(Address blob, Address pc) {
    Address blob_end = blob + load_u32(blob + vm.blob.size);
    Address entry = load_pointer(stub_list.variable, 0);
    for (size_t i = 0; entry && i < MOST_ROUTINES; i++, entry = load_pointer(entry, NEXT)) {
        for (size_t range = FIRST_RANGE; range <= LAST_RANGE; range += WORD) { /* JDK 8 has an index first */
            Address begin = load_word(entry + range);
            Address end = load_word(entry + range + WORD);
            if (blob < begin && begin <= pc && pc < end && end <= blob_end) {
                return load_word(entry + vm.stub_name);
            }
        }
    }
    return 0;
}

/* The list must name the call stub, whose address the structure tables give. */
static void find_list(Libraries *libraries) {
    stub_list.was_searched = true;
    stub_list.variable = libraries_variable(libraries, vm.some_function, "_ZN12StubCodeDesc5_listE");
    Address pc = load_word(vm.anchor.call_stub_return);
    char name[64];
    guard_copy_string(name, routine_name(code_find(pc).blob, pc), sizeof name);
    if (stub_list.variable && !strstr(name, "call_stub")) {
        Error error;
        stub_list.variable = 0;
        fail_self_check(&error, "stub names");
        log_message(LOG_WARN, "stubs are named by their groups only: %s", error.text);
    }
}

bool stub_name(Libraries *libraries, Address pc, Buffer *name) {
    CodeLookup code = code_find(pc);
    if (code.kind == CODE_INTERPRETER) {
        buffer_printf(name, "Interpreter");
    } else if (code.kind == CODE_STUB || code.kind == CODE_CALL_STUB) {
        char text[128];
        if (!stub_list.was_searched) {
            find_list(libraries);
        }
        Address routine = routine_name(code.blob, pc);
        guard_copy_string(text, routine ? routine : load_word(code.blob + vm.blob.name), sizeof text);
        buffer_append_text(name, stub_plain_name(text_of(text)));
    }
    return name->size > 0;
}
