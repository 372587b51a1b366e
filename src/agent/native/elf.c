#include "agent/native/elf.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/min_max.h"

/* The JDK's debugger, behind `jhsdb` and `jmap -heap`, takes a file's lowest mapping for the loaded library. So
 * ours go above all libraries, in the lower half of the gap that the first thread's stack leaves above the
 * dynamic loader. This is only a hint for mmap, or NULL: without ASLR the gap is small, and may be taken. */
static void *place_above_libraries(size_t size) {
    enum { LOADER_SIZE = 4 << 20, STACK_GUARD_PAGES = 256 };
    static _Atomic uint64_t used; /* by all mappings so far, open or closed */
    Address lowest = getauxval(AT_BASE) + LOADER_SIZE, stack = getauxval(AT_EXECFN);
    struct rlimit limit;
    if (lowest == LOADER_SIZE || stack < lowest || getrlimit(RLIMIT_STACK, &limit) != 0) {
        return NULL;
    }
    uint64_t page = getauxval(AT_PAGESZ), gap = stack - lowest, length = round_up(size, page);
    uint64_t for_stack = (limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur) + STACK_GUARD_PAGES * page;
    uint64_t room = (gap - MIN(for_stack, gap)) / 2;
    return length < room ? (void *)(lowest + atomic_fetch_add(&used, length) % (room - length)) : NULL;
}

bool elf_open(ElfFile *file, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return false;
    }
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *base = mmap(place_above_libraries(size), size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (base != MAP_FAILED) {
        *file = (ElfFile){(Address)base, size, true};
    }
    return base != MAP_FAILED;
}

void elf_close(ElfFile *file) {
    if (file->mapped) {
        munmap((void *)file->base, file->size);
    }
    *file = (ElfFile){0};
}

void elf_drop_pages(const ElfFile *file) {
    if (file->mapped) {
        madvise((void *)file->base, file->size, MADV_DONTNEED);
    }
}

static bool holds(const ElfFile *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset;
}

static Elf64_Ehdr header_of(const ElfFile *file) {
    Elf64_Ehdr header = {0};
    if (holds(file, 0, sizeof header)) {
        guard_copy(&header, file->base, sizeof header);
    }
    bool usable = memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
                  holds(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    return usable ? header : (Elf64_Ehdr){0};
}

bool elf_section_at(const ElfFile *file, size_t index, Elf64_Shdr *section) {
    Elf64_Ehdr header = header_of(file);
    if (index >= header.e_shnum) {
        return false;
    }
    guard_copy(section, file->base + header.e_shoff + index * sizeof *section, sizeof *section);
    return section->sh_type != SHT_NOBITS && holds(file, section->sh_offset, section->sh_size);
}

bool elf_section_named(const ElfFile *file, const char *name, Elf64_Shdr *section) {
    Elf64_Ehdr header = header_of(file);
    Elf64_Shdr names;
    if (!elf_section_at(file, header.e_shstrndx, &names)) {
        return false;
    }
    for (size_t i = 0; i < header.e_shnum; i++) {
        char found[32];
        if (elf_section_at(file, i, section) && section->sh_name < names.sh_size) {
            guard_copy_string(found, file->base + names.sh_offset + section->sh_name, sizeof found);
            if (strcmp(found, name) == 0) {
                return true;
            }
        }
    }
    return false;
}

BuildId elf_build_id_in(Address notes, size_t size) {
    BuildId id = {0};
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size && !id.size;) {
        Elf64_Nhdr note;
        guard_copy(&note, notes + at, sizeof note);
        at += sizeof note + (((size_t)note.n_namesz + 3) & ~(size_t)3);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= sizeof id.bytes && at + note.n_descsz <= size) {
            id.size = note.n_descsz;
            guard_copy(id.bytes, notes + at, id.size);
        }
        at += ((size_t)note.n_descsz + 3) & ~(size_t)3;
    }
    return id;
}

BuildId elf_build_id(const ElfFile *file) {
    Elf64_Shdr notes;
    bool found = elf_section_named(file, ".note.gnu.build-id", &notes);
    return found ? elf_build_id_in(file->base + notes.sh_offset, notes.sh_size) : (BuildId){0};
}

bool elf_keep_if_build(ElfFile *file, const BuildId *wanted) {
    BuildId id = elf_build_id(file);
    bool same = file->base && id.size == wanted->size && memcmp(id.bytes, wanted->bytes, id.size) == 0;
    if (!same && (id.size || !header_of(file).e_shnum)) {
        elf_close(file);
    }
    return file->base != 0;
}

static bool open_same_build(ElfFile *file, const char *path, const BuildId *wanted) {
    return elf_open(file, path) && elf_keep_if_build(file, wanted);
}

static bool open_by_build_id(ElfFile *debug, const BuildId *id) {
    char path[128] = "/usr/lib/debug/.build-id/";
    size_t length = strlen(path);
    for (size_t i = 0; i < id->size; i++) {
        length +=
            (size_t)snprintf(path + length, sizeof path - length, "%s%02x", i == 1 ? "/" : "", id->bytes[i]);
    }
    snprintf(path + length, sizeof path - length, ".debug");
    return id->size && open_same_build(debug, path, id);
}

static bool open_by_debug_link(ElfFile *debug, const ElfFile *stripped, const char *path, const BuildId *id) {
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    Elf64_Shdr link;
    char name[NAME_MAX + 1], real[PATH_MAX], candidate[PATH_MAX + 2 * NAME_MAX];
    if (!elf_section_named(stripped, ".gnu_debuglink", &link) || !realpath(path, real)) {
        return false;
    }
    guard_copy_string(name, stripped->base + link.sh_offset, sizeof name);
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        snprintf(candidate, sizeof candidate, "%s%.*s%s%s", places[i][0], (int)(name_in_path(real) - real),
                 real, places[i][1], name);
        if (strcmp(candidate, real) != 0 && open_same_build(debug, candidate, id)) {
            return true;
        }
    }
    return false;
}

void elf_prefer_debug_file(ElfFile *file, const char *path, const BuildId *loaded) {
    Elf64_Shdr symbols;
    ElfFile debug;
    if (!elf_section_named(file, ".symtab", &symbols) &&
        (open_by_build_id(&debug, loaded) || open_by_debug_link(&debug, file, path, loaded))) {
        elf_close(file);
        *file = debug;
    }
}
