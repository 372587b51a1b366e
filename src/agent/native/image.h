/* What a library has in memory. That is all there is once its file has been deleted or replaced. */
#pragma once

#include <link.h>

#include "agent/native/elf.h"

typedef struct {
    Address table, names;
    size_t count;
} SymbolTable;

/* These three are for a callback of dl_iterate_phdr. The loader keeps the library mapped meanwhile, so they
 * read it directly. They give an entry of its dynamic section, what that points to, and a symbol that it
 * defines; or else 0. */
const Elf64_Dyn *image_dynamic_entry(const struct dl_phdr_info *library, int64_t tag);
Address image_dynamic_address(const struct dl_phdr_info *library, int64_t tag);
Address image_export(const struct dl_phdr_info *library, const char *name);

/* Its exported symbols, from its dynamic section. The count is 0 if they can't be found. */
SymbolTable image_symbols(Address dynamic_section, Address bias);

/* A function of the first library that was loaded with this soname; 0 if there is none. dlopen won't do, as
 * musl's finds a library only by its file. */
Address image_find_export(const char *soname, const char *name);

/* Maps the file that is mapped at an address, even if it has been deleted. That needs the privilege to open
 * /proc/self/map_files, or a descriptor of the file that is still open in this process. */
bool image_open_file(ElfFile *file, Address inside);
