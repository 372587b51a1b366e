/* What a library has in memory. That is all there is once its file has been deleted or replaced. */
#pragma once

#include <link.h>

#include "agent/native/elf.h"

typedef struct {
    Address table, names;
    size_t count;
} SymbolTable;

/* 0 if it has none. */
Address image_dynamic_section(const struct dl_phdr_info *library);

/* What an entry of that section points to. */
Address image_address_in(const Elf64_Dyn *entry, Address dynamic_section, Address bias);

/* Its exported symbols, from its dynamic section. The count is 0 if they can't be found. */
SymbolTable image_symbols(Address dynamic_section, Address bias);

/* A function of the first library that was loaded with this soname; 0 if there is none. dlopen won't do, as
 * musl's finds a library only by its file. */
Address image_find_export(const char *soname, const char *name);

/* Maps the file that is mapped at an address, even if it has been deleted. That needs the privilege to open
 * /proc/self/map_files, or a descriptor of the file that is still open in this process. */
bool image_open_file(ElfFile *file, Address inside);
