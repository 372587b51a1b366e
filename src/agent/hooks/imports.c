#include "agent/hooks/imports.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/native/image.h"
#include "base/error.h"

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *library, Address address) {
    for (const Elf64_Phdr *each = library->dlpi_phdr; each < library->dlpi_phdr + library->dlpi_phnum; each++) {
        if (each->p_type == PT_LOAD && address - (library->dlpi_addr + each->p_vaddr) < each->p_memsz) {
            return each;
        }
    }
    return NULL;
}

bool library_contains(const struct dl_phdr_info *library, Address address) {
    return segment_at(library, address) != NULL;
}

typedef struct {
    const struct dl_phdr_info *library;
    const Elf64_Sym *symbols;
    const char *names;
    void (*visit)(const ImportSlot *slot, void *state);
    void *state;
} ImportScan;

static void visit_relocation(const ImportScan *scan, const Elf64_Rela *relocation) {
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    if ((type != RELOCATION_ADDRESS && type != RELOCATION_GOT && type != RELOCATION_PLT) ||
        relocation->r_addend) {
        return;
    }
    const struct dl_phdr_info *library = scan->library;
    const Elf64_Sym *symbol = &scan->symbols[ELF64_R_SYM(relocation->r_info)];
    Address place = library->dlpi_addr + relocation->r_offset;
    const Elf64_Phdr *segment = segment_at(library, place);
    if (segment && (segment->p_flags & (PF_W | PF_X)) == PF_W && place % WORD == 0) {
        ImportSlot slot = {scan->names + symbol->st_name, (_Atomic Address *)place,
                           .is_data = type == RELOCATION_ADDRESS};
        Address value = *slot.place;
        bool is_own_function = symbol->st_shndx != SHN_UNDEF && value == library->dlpi_addr + symbol->st_value;
        slot.is_unbound = type == RELOCATION_PLT && !is_own_function && library_contains(library, value);
        scan->visit(&slot, scan->state);
    }
}

static void visit_table(const ImportScan *scan, Address table, size_t size, size_t skipped) {
    for (size_t i = skipped; table && i < size / sizeof(Elf64_Rela); i++) {
        visit_relocation(scan, (const Elf64_Rela *)table + i);
    }
}

void imports_visit(const struct dl_phdr_info *library, void (*visit)(const ImportSlot *slot, void *state),
                   void *state) {
    Address dynamic = image_dynamic_section(library), addresses[DT_JMPREL + 1] = {0};
    size_t numbers[DT_JMPREL + 1] = {0}, relative_count = 0;
    for (const Elf64_Dyn *entry = (const Elf64_Dyn *)dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if ((uint64_t)entry->d_tag < COUNT_OF(addresses)) {
            addresses[entry->d_tag] = image_address_in(entry, dynamic, library->dlpi_addr);
            numbers[entry->d_tag] = entry->d_un.d_val;
        }
        relative_count = entry->d_tag == DT_RELACOUNT ? entry->d_un.d_val : relative_count;
    }
    ImportScan scan = {library, (const Elf64_Sym *)addresses[DT_SYMTAB], (const char *)addresses[DT_STRTAB],
                       visit, state};
    if (scan.symbols && scan.names) {
        visit_table(&scan, addresses[DT_RELA], numbers[DT_RELASZ], relative_count);
        visit_table(&scan, addresses[DT_JMPREL], numbers[DT_PLTRELSZ], 0);
    }
}

/* Has the kernel add 0 to the word, atomically, and wake nobody. The library's headers can't tell, as another
 * interposer may have made the page writable, and rely on that. */
static bool is_writable(_Atomic Address *place) {
    enum { PRIVATE_WAKE_OP = 128 + 5, ADD_ZERO = 1 << 28 };
    uint32_t unused = 0;
    return syscall(SYS_futex, &unused, PRIVATE_WAKE_OP, 0, NULL, place, ADD_ZERO) >= 0;
}

bool import_replace(const ImportSlot *slot, Address expected, Address value) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((Address)slot->place / page_size * page_size);
    bool was_writable = is_writable(slot->place);
    if (!was_writable && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    atomic_compare_exchange_strong(slot->place, &expected, value);
    if (!was_writable) {
        mprotect(page, page_size, PROT_READ);
    }
    return true;
}
