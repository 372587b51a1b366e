/* An ELF file, mapped and read with guarded loads: a package upgrade may shorten it under us. */
#pragma once

#include <elf.h>
#include <stdbool.h>

#include "os/guard.h"

typedef struct {
    Address base;
    size_t size;
    bool mapped; /* by us */
} ElfFile;

typedef struct {
    uint8_t bytes[32];
    size_t size; /* 0 if there is none */
} BuildId;

/* Maps it, and reads nothing yet. */
bool elf_open(ElfFile *file, const char *path);
void elf_close(ElfFile *file);

/* Drops the pages that were read from the process's resident memory. They stay in the page cache. */
void elf_drop_pages(const ElfFile *file);

/* False if the section is missing, or does not lie within the file. */
bool elf_section_at(const ElfFile *file, size_t index, Elf64_Shdr *section);
bool elf_section_named(const ElfFile *file, const char *name, Elf64_Shdr *section);

BuildId elf_build_id(const ElfFile *file);

/* Finds the build id in a section or segment of ELF notes. */
BuildId elf_build_id_in(Address notes, size_t size);

/* Closes a file from another build, whose names would be wrong. Returns whether it is still open. */
bool elf_keep_if_build(ElfFile *file, const BuildId *wanted);

/* Replaces a library's file that is stripped, or not open, by its separate debug file if there is one. */
void elf_prefer_debug_file(ElfFile *file, const char *path, const BuildId *loaded);
