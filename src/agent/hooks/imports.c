#include "agent/hooks/imports.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "agent/native/image.h"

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
        slot.awaits_relocation = type == RELOCATION_PLT && library->dlpi_addr &&
                                 library_contains(library, library->dlpi_addr + value);
        scan->visit(&slot, scan->state);
    }
}

static size_t dynamic_number(const struct dl_phdr_info *library, int64_t tag) {
    const Elf64_Dyn *entry = image_dynamic_entry(library, tag);
    return entry ? entry->d_un.d_val : 0;
}

static void visit_table(const ImportScan *scan, int64_t tag, int64_t size_tag, size_t skipped) {
    const Elf64_Rela *table = (const Elf64_Rela *)image_dynamic_address(scan->library, tag);
    size_t count = table ? dynamic_number(scan->library, size_tag) / sizeof *table : 0;
    for (size_t i = skipped; i < count; i++) {
        visit_relocation(scan, &table[i]);
    }
}

/* The relative relocations, which are most, come first and name no symbol. */
void imports_visit(const struct dl_phdr_info *library, void (*visit)(const ImportSlot *slot, void *state),
                   void *state) {
    ImportScan scan = {library, (const Elf64_Sym *)image_dynamic_address(library, DT_SYMTAB),
                       (const char *)image_dynamic_address(library, DT_STRTAB), visit, state};
    if (scan.symbols && scan.names) {
        visit_table(&scan, DT_RELA, DT_RELASZ, dynamic_number(library, DT_RELACOUNT));
        visit_table(&scan, DT_JMPREL, DT_PLTRELSZ, 0);
    }
}

/* Has the kernel add 0 to the word, atomically, and wake nobody. The library's headers can't tell, as another
 * interposer may have made the page writable, and rely on that. Only -EFAULT means that it is not. */
static long try_writing(_Atomic Address *place) {
    enum { PRIVATE_WAKE_OP = 128 + 5, ADD_ZERO = 1 << 28 };
    uint32_t unused = 0;
    return bare_system_call_of_6(SYS_futex, (long)&unused, PRIVATE_WAKE_OP, 0, 0, (long)place, ADD_ZERO);
}

static bool protect(const ImportSlot *slot, size_t page_size, int access) {
    Address page = (Address)slot->place / page_size * page_size;
    return bare_system_call(SYS_mprotect, (long)page, (long)page_size, access, 0) == 0;
}

bool import_replace(const ImportSlot *slot, Address expected, Address value, size_t page_size) {
    long trial = try_writing(slot->place);
    bool was_writable = trial >= 0;
    if (!was_writable && (trial != -EFAULT || !protect(slot, page_size, PROT_READ | PROT_WRITE))) {
        return false;
    }
    atomic_compare_exchange_strong(slot->place, &expected, value);
    if (!was_writable) {
        protect(slot, page_size, PROT_READ);
    }
    return true;
}
