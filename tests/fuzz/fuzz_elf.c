/* Any bytes, as a library: its symbols, their demangling, and its unwind tables. */
#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>

#include "agent/native/demangle.h"
#include "agent/native/eh_frame.h"
#include "agent/native/symbols.h"
#include "base/memory.h"

enum { MOST_FUNCTIONS = 40, STACK_WORDS = 64 };

typedef struct {
    Symbols *symbols;
    Address eh_frame_hdr;
    unsigned visited;
} Library;

static void unwind_from(const Library *library, Address pc) {
    Address stack[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++) {
        stack[i] = (Address)&stack[(i * 7 + 1) % STACK_WORDS];
    }
    FrameRegs frame = {pc, (Address)stack, (Address)&stack[8]};
    if (eh_frame_unwind(library->eh_frame_hdr, pc, &frame) == UNWOUND_TO_CALLER && frame.sp <= (Address)stack) {
        abort(); /* a walk that does not climb might never end */
    }
    eh_frame_function_start(library->eh_frame_hdr, pc);
}

static void visit(const char *name, Address address, bool is_ifunc, void *state) {
    (void)is_ifunc;
    Library *library = state;
    char found[LONGEST_SYMBOL];
    Buffer plain = {0};
    if (library->visited++ < MOST_FUNCTIONS) {
        demangle(name, &plain);
        symbols_name(library->symbols, address + 1, found);
        /* In a small library, code lies as far from the tables in the file as it does in memory. */
        for (Address offset = 0; offset < 60; offset += 11) {
            unwind_from(library, library->symbols->file.base + address + offset);
        }
    }
    buffer_free(&plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ElfFile file = {(Address)data, size, .mapped = false};
    Symbols symbols;
    Elf64_Shdr index;
    size_t budget = size % 2 * 1000000;                    /* without one, the table is searched in place */
    guard_install((Address)__sanitizer_print_stack_trace); /* the sanitizer has the signals */
    guard_refresh();
    elf_build_id(&file);
    symbols_read_file(&symbols, file, &budget);
    symbols_variable(&symbols, "sink");
    bool has_index = elf_section_named(&file, ".eh_frame_hdr", &index);
    symbols_visit_functions(&symbols, visit,
                            &(Library){&symbols, has_index ? file.base + index.sh_offset : 0, 0});
    symbols_free(&symbols, &budget);
    if (memory_used() != 0) {
        abort();
    }
    return 0;
}
