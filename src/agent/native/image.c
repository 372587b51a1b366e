#include "agent/native/image.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/min_max.h"

enum { MOST_ENTRIES = 256, MOST_SYMBOLS = 1 << 24 };

/* DT_GNU_HASH has no count of symbols, so this follows the last chain to its end, which is a word with its
 * lowest bit set. */
static size_t count_in_gnu_hash(Address table) {
    uint32_t bucket_count = MIN(load_u32(table), (uint32_t)MOST_SYMBOLS), first = load_u32(table + 4), last = 0;
    Address buckets = table + 16 + load_u32(table + 8) * WORD,
            chains = buckets + bucket_count * sizeof(uint32_t);
    for (uint32_t i = 0; i < bucket_count; i++) {
        last = MAX(last, load_u32(buckets + i * sizeof(uint32_t)));
    }
    for (uint32_t word; last >= first && last < MOST_SYMBOLS &&
                        (word = load_u32(chains + (last - first) * sizeof word)) && word % 2 == 0;) {
        last++;
    }
    return last + 1;
}

/* glibc adds the bias to the entries themselves, but not in the vDSO, which may have been linked for any
 * address. So the one is taken that lies nearer to the section. */
static Address address_in(const Elf64_Dyn *entry, Address dynamic_section, Address bias) {
    Address given = entry->d_un.d_ptr;
    return labs((long)(given - dynamic_section)) < labs((long)(given + bias - dynamic_section)) ? given
                                                                                                : given + bias;
}

static Address dynamic_section_of(const struct dl_phdr_info *library) {
    for (const Elf64_Phdr *each = library->dlpi_phdr; each < library->dlpi_phdr + library->dlpi_phnum; each++) {
        if (each->p_type == PT_DYNAMIC) {
            return library->dlpi_addr + each->p_vaddr;
        }
    }
    return 0;
}

SymbolTable image_symbols(Address dynamic_section, Address bias) {
    SymbolTable symbols = {0};
    Elf64_Dyn entry = {.d_tag = dynamic_section ? DT_NEEDED : DT_NULL};
    for (size_t i = 0; entry.d_tag != DT_NULL && i < MOST_ENTRIES; i++) {
        guard_copy(&entry, dynamic_section + i * sizeof entry, sizeof entry);
        Address address = address_in(&entry, dynamic_section, bias);
        symbols.table = entry.d_tag == DT_SYMTAB ? address : symbols.table;
        symbols.names = entry.d_tag == DT_STRTAB ? address : symbols.names;
        symbols.count = entry.d_tag == DT_HASH       ? load_u32(address + sizeof(uint32_t))
                        : entry.d_tag == DT_GNU_HASH ? count_in_gnu_hash(address)
                                                     : symbols.count;
    }
    symbols.count = symbols.table && symbols.names ? MIN(symbols.count, (size_t)MOST_SYMBOLS) : 0;
    return symbols;
}

const Elf64_Dyn *image_dynamic_entry(const struct dl_phdr_info *library, int64_t tag) {
    const Elf64_Dyn *entry = (const Elf64_Dyn *)dynamic_section_of(library);
    while (entry && entry->d_tag != tag) {
        entry = entry->d_tag == DT_NULL ? NULL : entry + 1;
    }
    return entry;
}

Address image_dynamic_address(const struct dl_phdr_info *library, int64_t tag) {
    const Elf64_Dyn *entry = image_dynamic_entry(library, tag);
    return entry ? address_in(entry, dynamic_section_of(library), library->dlpi_addr) : 0;
}

Address image_export(const struct dl_phdr_info *library, const char *name) {
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_WORDS, HEADER_SIZE = 4 };
    const uint32_t *table = (const uint32_t *)image_dynamic_address(library, DT_GNU_HASH);
    const Elf64_Sym *symbols = (const Elf64_Sym *)image_dynamic_address(library, DT_SYMTAB);
    const char *names = (const char *)image_dynamic_address(library, DT_STRTAB);
    if (!table || !symbols || !names || !table[BUCKET_COUNT]) {
        return 0;
    }
    const uint32_t *buckets = table + HEADER_SIZE + 2 * (size_t)table[FILTER_WORDS],
                   *chains = buckets + table[BUCKET_COUNT];
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++) {
        hash = hash * 33 + (uint8_t)*at;
    }
    for (uint32_t i = buckets[hash % table[BUCKET_COUNT]]; i;
         i = chains[i - table[FIRST_SYMBOL]] % 2 ? 0 : i + 1) {
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0) {
            return library->dlpi_addr + symbols[i].st_value;
        }
    }
    return 0;
}

typedef struct {
    const char *soname, *name;
    Address found;
} ExportSearch;

static int search_library(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    ExportSearch *search = argument;
    const Elf64_Dyn *soname = image_dynamic_entry(library, DT_SONAME);
    const char *names = (const char *)image_dynamic_address(library, DT_STRTAB);
    bool is_it = soname && names && strcmp(names + soname->d_un.d_val, search->soname) == 0;
    search->found = is_it ? image_export(library, search->name) : 0;
    return is_it;
}

Address image_find_export(const char *soname, const char *name) {
    ExportSearch search = {soname, name, 0};
    dl_iterate_phdr(search_library, &search);
    return search.found;
}

typedef struct {
    Address start, end;
    unsigned major, minor;
    uint64_t inode;
} ProcMapping;

static bool find_mapping(Address inside, ProcMapping *mapping) {
    FILE *maps = fopen("/proc/self/maps", "re");
    bool found = false;
    while (maps && !found &&
           fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %*s %*s %x:%x %" SCNu64 "%*[^\n]", &mapping->start,
                  &mapping->end, &mapping->major, &mapping->minor, &mapping->inode) == 5) {
        found = inside >= mapping->start && inside < mapping->end;
    }
    if (maps) {
        fclose(maps);
    }
    return found;
}

static bool open_by_descriptor(ElfFile *file, const ProcMapping *mapping) {
    DIR *descriptors = opendir("/proc/self/fd");
    bool opened = false;
    for (const struct dirent *entry; descriptors && !opened && (entry = readdir(descriptors));) {
        char path[sizeof "/proc/self/fd/" + sizeof entry->d_name];
        struct stat status;
        snprintf(path, sizeof path, "/proc/self/fd/%s", entry->d_name);
        opened = stat(path, &status) == 0 && status.st_ino == mapping->inode &&
                 status.st_dev == makedev(mapping->major, mapping->minor) && elf_open(file, path);
    }
    if (descriptors) {
        closedir(descriptors);
    }
    return opened;
}

bool image_open_file(ElfFile *file, Address inside) {
    ProcMapping mapping;
    char path[64];
    if (!find_mapping(inside, &mapping)) {
        return false;
    }
    snprintf(path, sizeof path, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, mapping.start, mapping.end);
    return elf_open(file, path) || open_by_descriptor(file, &mapping);
}
