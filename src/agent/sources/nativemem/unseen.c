#include "agent/sources/nativemem/unseen.h"

#include "agent/hooks/bindings.h"
#include "agent/hooks/definitions.h"
#include "agent/hotspot/layout.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"

enum { MOST_FINDINGS = 32 };

/* Functions that show an allocator within a library: jemalloc, also as Rust links it, tcmalloc, mimalloc,
 * rpmalloc, snmalloc, dlmalloc, Go's, and any other under the usual name. */
static const char *const allocators[] = {"je_malloc",        "_rjem_malloc", "mallocx",   "tc_malloc",
                                         "mi_malloc",        "rpmalloc",     "sn_malloc", "dlmalloc",
                                         "runtime.mallocgc", "malloc"};

void unseen_init(UnseenLibraries *unseen) {
    unseen->allocator = definition_of_allocator();
    unseen->c_library = definition_of_c_library();
    unseen->loader = definition_find("__tls_get_addr");
}

static void add_finding(UnseenLibraries *unseen, const char *library, const char *reason) {
    Buffer text = {0};
    buffer_printf(&text, "%s%c%s", library, '\0', reason);
    if (!text.failed && interner_count(&unseen->findings) < MOST_FINDINGS) {
        interner_add_text(&unseen->findings, buffer_text(&text));
    }
    buffer_free(&text);
}

typedef struct {
    UnseenLibraries *unseen;
    const char *library;
} AllocatorSearch;

static bool may_have_allocator(const char *library, CodeRange code, void *state) {
    AllocatorSearch *search = state;
    const UnseenLibraries *unseen = search->unseen;
    const Address others[] = {unseen->allocator, unseen->c_library, unseen->loader, vm.some_function,
                              (Address)unseen_init};
    bool is_other = false;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        is_other |= others[i] >= code.start && others[i] < code.end;
    }
    search->library = library;
    return !is_other;
}

static void check_function(const char *name, Address address, bool is_ifunc, void *state) {
    (void)address, (void)is_ifunc;
    const AllocatorSearch *search = state;
    for (size_t i = 0; i < COUNT_OF(allocators); i++) {
        if (strcmp(name, allocators[i]) == 0) {
            add_finding(search->unseen, search->library,
                        "it has an allocator of its own, of which at most the calls of mmap are seen");
        }
    }
}

void unseen_write(UnseenLibraries *unseen, EmitContext *context, bool writes_all) {
    libraries_visit_new(&context->names->libraries,
                        (LibraryVisitor){may_have_allocator, check_function, &(AllocatorSearch){unseen, NULL}});
    for (size_t i = 0; bindings_failed_library(i); i++) {
        add_finding(unseen, bindings_failed_library(i), "its imports could not be rewritten");
    }
    for (uint32_t i = writes_all ? 0 : unseen->written; i < interner_count(&unseen->findings); i++) {
        Text finding = interner_get(&unseen->findings, i + 1), library = text_of(finding.data);
        size_t record = wire_begin_record(context->out, TYPE_UNSEEN_LIBRARY);
        wire_number(context->out, clock_now() - context->origin);
        wire_string(context->out, library);
        wire_string(context->out, text_after(finding, library.size + 1));
        wire_end_record(context->out, record);
    }
    unseen->written = interner_count(&unseen->findings);
}
