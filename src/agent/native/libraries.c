#include "agent/native/libraries.h"

#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "agent/native/demangle.h"
#include "agent/native/eh_frame.h"
#include "base/hash.h"
#include "base/libc.h"
#include "base/memory.h"
#include "base/min_max.h"

typedef struct {
    CodeRange code; /* first, so that one comparison serves libraries and ranges */
    Address bias, dynamic_section;
    char *path;
    ElfFile file; /* mapped at once, as it may be deleted later; `symbols` takes it over */
    BuildId build;
    uint32_t tag;
    bool symbols_read, touched, is_visited;
    Symbols symbols;
} LoadedLibrary;

typedef struct {
    unsigned long long changes;
    const char *program;      /* the path of the one that has no name */
    Buffer libraries, paths;  /* room for LoadedLibrary, and for their paths */
    size_t count, path_bytes; /* of all, whether or not they had room */
} LibraryScan;

static LoadedLibrary describe(const struct dl_phdr_info *object) {
    LoadedLibrary library = {.code.start = UINTPTR_MAX, .bias = object->dlpi_addr};
    for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        Address start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            library.code.start = MIN(library.code.start, start);
            library.code.end = MAX(library.code.end, start + segment->p_memsz);
        } else if (segment->p_type == PT_GNU_EH_FRAME) {
            library.code.eh_frame_hdr = start;
        } else if (segment->p_type == PT_DYNAMIC) {
            library.dynamic_section = start;
        } else if (segment->p_type == PT_NOTE && !library.build.size) {
            library.build = elf_build_id_in(start, segment->p_memsz);
        }
    }
    return library;
}

static int count_changes(struct dl_phdr_info *object, size_t size, void *changes) {
    (void)size;
    *(unsigned long long *)changes = object->dlpi_adds + object->dlpi_subs;
    return 1;
}

static bool has_room(const LibraryScan *scan) {
    return scan->count * sizeof(LoadedLibrary) <= scan->libraries.capacity &&
           scan->path_bytes <= scan->paths.capacity;
}

/* Runs under the loader's lock, so it allocates nothing: an interposer's mmap that called dlsym would deadlock
 * with another thread's dlopen. */
static int collect_library(struct dl_phdr_info *object, size_t size, void *argument) {
    LibraryScan *scan = argument;
    count_changes(object, size, &scan->changes);
    LoadedLibrary library = describe(object);
    const char *path = *object->dlpi_name ? object->dlpi_name : scan->program;
    if (!library.code.end || !path) {
        return 0;
    }
    size_t offset = scan->path_bytes;
    scan->path_bytes += strlen(path) + 1;
    scan->count++;
    if (has_room(scan)) {
        library.path = memcpy(scan->paths.data + offset, path, scan->path_bytes - offset);
        BUFFER_ITEMS(&scan->libraries, LoadedLibrary)[scan->count - 1] = library;
    }
    return 0;
}

/* False if memory ran out, or libraries came faster than room for them. */
static bool collect_libraries(LibraryScan *scan) {
    enum { MOST_TRIES = 4 };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        buffer_reserve(&scan->libraries, 2 * scan->count * sizeof(LoadedLibrary));
        buffer_reserve(&scan->paths, 2 * scan->path_bytes);
        scan->count = scan->path_bytes = 0;
        guard_begin();
        dl_iterate_phdr(collect_library, scan);
        guard_end();
        if (has_room(scan)) {
            return true;
        }
    }
    return false;
}

/* Returns a LoadedLibrary for each, and updates `*changes_seen`; or none, if nothing has changed since then or
 * they could not be collected. */
static Buffer list_libraries(unsigned long long *changes_seen) {
    LibraryScan scan = {0};
    Buffer found = {0};
    dl_iterate_phdr(count_changes, &scan.changes);
    if (scan.changes == *changes_seen) {
        return found;
    }
    scan.program = (const char *)getauxval(AT_EXECFN);
    size_t count = collect_libraries(&scan) ? scan.count : 0;
    for (size_t i = 0; i < count && buffer_reserve(&found, sizeof(LoadedLibrary)); i++) {
        LoadedLibrary library = BUFFER_ITEMS(&scan.libraries, LoadedLibrary)[i];
        char *path = memory_allocate(strlen(library.path) + 1);
        if (path) {
            library.path = memcpy(path, library.path, strlen(library.path) + 1);
            buffer_append(&found, &library, sizeof library);
            *changes_seen = scan.changes;
        }
    }
    buffer_free(&scan.libraries);
    buffer_free(&scan.paths);
    return found;
}

static int by_address(const void *left, const void *right) {
    const CodeRange *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static LoadedLibrary *library_at(const Libraries *libraries, Address pc) {
    CodeRange wanted = {pc, pc + 1, 0};
    size_t count = BUFFER_COUNT(&libraries->loaded, LoadedLibrary);
    return count ? bsearch(&wanted, libraries->loaded.data, count, sizeof(LoadedLibrary), by_address) : NULL;
}

static void forget_loaded(Libraries *libraries) {
    for (size_t i = 0; i < BUFFER_COUNT(&libraries->loaded, LoadedLibrary); i++) {
        LoadedLibrary *library = BUFFER_ITEMS(&libraries->loaded, LoadedLibrary) + i;
        memory_free(library->path, strlen(library->path) + 1);
        symbols_free(&library->symbols, &libraries->budget);
        elf_close(&library->file);
    }
    buffer_free(&libraries->loaded);
}

static const char *path_of(const LoadedLibrary *library) {
    return strcmp(library->path, (const char *)getauxval(AT_EXECFN)) == 0 ? "/proc/self/exe" : library->path;
}

bool libraries_refresh(Libraries *libraries) {
    Buffer found = list_libraries(&libraries->changes_seen);
    size_t count = BUFFER_COUNT(&found, LoadedLibrary);
    if (count == 0) {
        buffer_free(&found);
        return false;
    }
    qsort(found.data, count, sizeof(LoadedLibrary), by_address);
    Buffer ranges = {0};
    for (size_t i = 0; i < count; i++) {
        LoadedLibrary *library = BUFFER_ITEMS(&found, LoadedLibrary) + i;
        LoadedLibrary *known = library_at(libraries, library->code.start);
        if (known && known->bias == library->bias && strcmp(known->path, library->path) == 0 &&
            memcmp(&known->build, &library->build, sizeof(BuildId)) == 0) {
            library->symbols_read = known->symbols_read;
            library->is_visited = known->is_visited;
            library->symbols = known->symbols;
            library->file = known->file;
            known->symbols = (Symbols){0};
            known->file = (ElfFile){0};
        } else {
            elf_open(&library->file, path_of(library));
        }
        uint64_t identity =
            hash_bytes(library->path, strlen(library->path)) ^ hash_bytes(&library->build, sizeof(BuildId));
        library->tag = (uint32_t)hash_word(identity, library->bias) | 1;
        buffer_append(&ranges, &library->code, sizeof library->code);
    }
    code_map_publish(BUFFER_ITEMS(&ranges, CodeRange), BUFFER_COUNT(&ranges, CodeRange));
    buffer_free(&ranges);
    forget_loaded(libraries);
    libraries->loaded = found;
    return true;
}

/* Closes the file unless it is the build that was loaded. Without a build id, the two ELF headers are compared
 * by the offset of the section table, which is at the file's end. */
static bool is_as_loaded(ElfFile *file, const LoadedLibrary *library) {
    Elf64_Ehdr own = {0}, loaded = {0};
    if (file->base && !library->build.size && library->bias) {
        guard_copy(&own, file->base, sizeof own);
        guard_copy(&loaded, library->bias, sizeof loaded);
    }
    if (memcmp(loaded.e_ident, ELFMAG, SELFMAG) == 0 && own.e_shoff != loaded.e_shoff) {
        elf_close(file);
    }
    return elf_keep_if_build(file, &library->build);
}

static void read_symbols(Libraries *libraries, LoadedLibrary *library) {
    ElfFile file = library->file;
    library->file = (ElfFile){0};
    bool is_vdso = library->code.start == getauxval(AT_SYSINFO_EHDR);
    if (!is_vdso && !file.base) {
        elf_open(&file, path_of(library));
    }
    if (!is_vdso && !is_as_loaded(&file, library) && image_open_file(&file, library->code.start)) {
        is_as_loaded(&file, library);
    }
    elf_prefer_debug_file(&file, path_of(library), &library->build);
    if (file.base) {
        symbols_read_file(&library->symbols, file, &libraries->budget);
    } else {
        symbols_read_table(&library->symbols, image_symbols(library->dynamic_section, library->bias),
                           &libraries->budget);
    }
}

static Symbols *symbols_of(Libraries *libraries, LoadedLibrary *library) {
    library->touched = true;
    if (!library->symbols_read) {
        library->symbols_read = true;
        read_symbols(libraries, library);
    }
    return &library->symbols;
}

const char *libraries_name(Libraries *libraries, Address pc, Buffer *name, bool *mangled) {
    LoadedLibrary *library = library_at(libraries, pc);
    char symbol[LONGEST_SYMBOL];
    if (!library) {
        return NULL;
    }
    if (symbols_name(symbols_of(libraries, library), pc - library->bias, symbol)) {
        *mangled = demangle(symbol, name);
    } else {
        Address function = eh_frame_function_start(library->code.eh_frame_hdr, pc);
        buffer_printf(name, "%s+0x%" PRIxPTR, name_in_path(library->path),
                      (function ? function : pc) - library->bias);
    }
    return name_in_path(library->path);
}

uint32_t libraries_tag(const Libraries *libraries, Address pc) {
    const LoadedLibrary *library = library_at(libraries, pc);
    return library ? library->tag : 0;
}

void libraries_visit_new(Libraries *libraries, LibraryVisitor visitor) {
    for (size_t i = 0; i < BUFFER_COUNT(&libraries->loaded, LoadedLibrary); i++) {
        LoadedLibrary *library = BUFFER_ITEMS(&libraries->loaded, LoadedLibrary) + i;
        if (!library->is_visited &&
            visitor.is_wanted(name_in_path(library->path), library->code, visitor.state)) {
            guard_begin();
            symbols_visit_functions(symbols_of(libraries, library), visitor.visit, visitor.state);
            guard_end();
        }
        library->is_visited = true;
    }
}

void libraries_read_kernel(Libraries *libraries, UrgentWork work) {
    if (!libraries->kernel_read) {
        libraries->kernel_read = true;
        kernel_symbols_read(&libraries->kernel, &libraries->budget, work);
    }
}

bool libraries_name_kernel(Libraries *libraries, Address pc, Buffer *name) {
    char symbol[LONGEST_SYMBOL];
    libraries_read_kernel(libraries, (UrgentWork){0});
    bool found = kernel_symbols_name(&libraries->kernel, pc, symbol);
    if (found) {
        demangle(symbol, name);
    }
    return found;
}

Address libraries_variable(Libraries *libraries, Address pc, const char *name) {
    LoadedLibrary *library = library_at(libraries, pc);
    Address address = library ? symbols_variable(symbols_of(libraries, library), name) : 0;
    return address ? library->bias + address : 0;
}

void libraries_drop_pages(Libraries *libraries) {
    for (size_t i = 0; i < BUFFER_COUNT(&libraries->loaded, LoadedLibrary); i++) {
        LoadedLibrary *library = BUFFER_ITEMS(&libraries->loaded, LoadedLibrary) + i;
        if (library->touched) {
            library->touched = false;
            elf_drop_pages(&library->symbols.file);
        }
    }
}

void libraries_free(Libraries *libraries) {
    forget_loaded(libraries);
    kernel_symbols_free(&libraries->kernel);
}

typedef struct {
    FunctionVisitor visit;
    void *state;
    Address bias;
} BiasedVisitor;

static void visit_with_bias(const char *name, Address address, bool is_ifunc, void *argument) {
    const BiasedVisitor *biased = argument;
    biased->visit(name, biased->bias + address, is_ifunc, biased->state);
}

void libraries_visit_functions(unsigned long long *changes_seen, FunctionVisitor visit_function, void *state) {
    Libraries all = {list_libraries(changes_seen), .budget = 0};
    for (size_t i = 0; i < BUFFER_COUNT(&all.loaded, LoadedLibrary); i++) {
        LoadedLibrary *library = BUFFER_ITEMS(&all.loaded, LoadedLibrary) + i;
        if (by_address(&(CodeRange){(Address)describe, (Address)describe + 1, 0}, library) != 0) {
            guard_begin();
            symbols_visit_functions(symbols_of(&all, library), visit_with_bias,
                                    &(BiasedVisitor){visit_function, state, library->bias});
            guard_end();
        }
    }
    forget_loaded(&all);
}
