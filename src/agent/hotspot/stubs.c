/* Many routines share one blob, and HotSpot lists them in StubCodeDesc::_list. JVMTI would replay that list,
 * but enabling its event in a running JVM can crash it (JDK-8212155), so we read the list ourselves. It is
 * absent from the structure tables: we find it by its symbol, and trust an entry only if its range lies in the
 * pc's blob. */
#include "agent/hotspot/stubs.h"

#include "agent/hotspot/code.h"

enum { NEXT = 0, NAME = 2 * WORD, FIRST_RANGE = 3 * WORD, LAST_RANGE = 4 * WORD, MOST_ROUTINES = 4096 };

/* Global, because the search reads all of libjvm's symbols, and its result holds for the life of the JVM. */
static struct {
    Address variable; /* StubCodeDesc::_list, or 0 */
    bool was_searched;
} stub_list;

static Address list_head(Libraries *libraries) {
    if (!stub_list.was_searched) {
        stub_list.was_searched = true;
        stub_list.variable = libraries_variable(libraries, vm.some_function, "_ZN12StubCodeDesc5_listE");
    }
    return load_pointer(stub_list.variable, 0);
}

static Address routine_name(Libraries *libraries, Address blob, Address pc) {
    Address blob_end = blob + load_u32(blob + vm.blob.size);
    Address entry = list_head(libraries);
    for (size_t i = 0; entry && i < MOST_ROUTINES; i++, entry = load_pointer(entry, NEXT)) {
        for (size_t range = FIRST_RANGE; range <= LAST_RANGE; range += WORD) { /* JDK 8 has an index first */
            Address begin = load_word(entry + range);
            Address end = load_word(entry + range + WORD);
            if (blob < begin && begin <= pc && pc < end && end <= blob_end) {
                return load_word(entry + NAME);
            }
        }
    }
    return 0;
}

bool stub_name(Libraries *libraries, Address pc, Buffer *name) {
    CodeLookup code = code_find(pc);
    if (code.kind == CODE_INTERPRETER) {
        buffer_printf(name, "Interpreter");
    } else if (code.kind == CODE_STUB || code.kind == CODE_CALL_STUB) {
        char text[128];
        Address routine = routine_name(libraries, code.blob, pc);
        guard_copy_string(text, routine ? routine : load_word(code.blob + vm.blob.name), sizeof text);
        buffer_printf(name, "%s", text);
    }
    return name->size > 0;
}
