#include "native/symbols.h"

#include <sys/param.h>

typedef struct {
    Address address;
    uint32_t size; /* 0 if unknown, as in assembly: then it reaches to the next one */
    uint32_t name;
} Function;

enum { LONGEST_UNSIZED = 1024 }; /* in a stripped file, the gap after a function is other functions */

static Elf64_Sym symbol_at(const Symbols *symbols, size_t position) {
    Elf64_Sym symbol;
    guard_copy(&symbol, symbols->table + position * sizeof symbol, sizeof symbol);
    return symbol;
}

static bool function_at(const Symbols *symbols, size_t position, Function *function) {
    Elf64_Sym symbol = symbol_at(symbols, position);
    *function = (Function){symbol.st_value, (uint32_t)symbol.st_size, symbol.st_name};
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF && symbol.st_name;
}

static Address address_at(const Symbols *symbols, size_t position) {
    return load_word(symbols->table + position * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value));
}

/* Of aliases, the last in this order is used. Exported names, like `read` for `__GI___libc_read`, come late in
 * a string table. */
static int by_address(const void *left_position, const void *right_position, void *symbols) {
    uint32_t left = *(const uint32_t *)left_position, right = *(const uint32_t *)right_position;
    Address first = address_at(symbols, left), second = address_at(symbols, right);
    if (first == second) {
        first = symbol_at(symbols, left).st_name;
        second = symbol_at(symbols, right).st_name;
    }
    return (first > second) - (first < second);
}

static size_t bytes_held(const Symbols *symbols) {
    return symbols->index.capacity;
}

static void keep_if_it_fits(Symbols *symbols, size_t *budget) {
    if (symbols->index.failed || !symbols->index.size || bytes_held(symbols) > *budget) {
        buffer_free(&symbols->index);
        return;
    }
    *budget -= bytes_held(symbols);
    buffer_sort(&symbols->index, sizeof(uint32_t), by_address, symbols);
}

void symbols_read_file(Symbols *symbols, ElfFile file, size_t *budget) {
    Elf64_Shdr table, names;
    *symbols = (Symbols){.file = file};
    if ((!elf_section_named(&file, ".symtab", &table) && !elf_section_named(&file, ".dynsym", &table)) ||
        !elf_section_at(&file, table.sh_link, &names)) {
        return;
    }
    symbols->table = file.base + table.sh_offset;
    symbols->count = MIN(table.sh_size / sizeof(Elf64_Sym), UINT32_MAX);
    symbols->names = file.base + names.sh_offset;
    for (uint32_t i = 0; i < symbols->count && bytes_held(symbols) <= *budget; i++) {
        Function function;
        if (function_at(symbols, i, &function)) {
            buffer_append(&symbols->index, &i, sizeof i);
        }
    }
    keep_if_it_fits(symbols, budget);
    elf_rest(&file);
}

void symbols_free(Symbols *symbols, size_t *budget) {
    *budget += bytes_held(symbols);
    buffer_free(&symbols->index);
    elf_close(&symbols->file);
}

static Function last_at_or_before(const Symbols *symbols, Address address) {
    const uint32_t *index = BUFFER_ITEMS(&symbols->index, uint32_t);
    uint32_t best = 0; /* the first symbol is always empty */
    Function function;
    for (size_t low = 0, high = BUFFER_COUNT(&symbols->index, uint32_t); low < high;) {
        size_t middle = (low + high) / 2;
        if (address_at(symbols, index[middle]) <= address) {
            best = index[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (uint32_t i = 0; !index && i < symbols->count; i++) {
        if (address_at(symbols, i) <= address && by_address(&i, &best, (void *)symbols) > 0 &&
            function_at(symbols, i, &function)) {
            best = i;
        }
    }
    return best && function_at(symbols, best, &function) ? function : (Function){0};
}

bool symbols_name(const Symbols *symbols, Address address, char name[LONGEST_SYMBOL]) {
    Function function = last_at_or_before(symbols, address);
    size_t reach = function.size ? function.size : LONGEST_UNSIZED;
    if (!function.address || address - function.address >= reach) {
        return false;
    }
    guard_copy_string(name, symbols->names + function.name, LONGEST_SYMBOL);
    name[strcspn(name, "@")] = '\0'; /* read@@GLIBC_2.2.5 */
    return *name != '\0';
}

void symbols_visit_functions(const Symbols *symbols, FunctionVisitor visit, void *state) {
    char name[LONGEST_SYMBOL];
    Function function;
    for (size_t i = 0; i < symbols->count; i++) {
        if (function_at(symbols, i, &function)) {
            guard_copy_string(name, symbols->names + function.name, sizeof name);
            name[strcspn(name, "@")] = '\0';
            visit(name, function.address, ELF64_ST_TYPE(symbol_at(symbols, i).st_info) == STT_GNU_IFUNC, state);
        }
    }
}

Address symbols_variable(const Symbols *symbols, const char *name) {
    Address address = 0;
    for (size_t i = 0; i < symbols->count && !address; i++) {
        Elf64_Sym symbol = symbol_at(symbols, i);
        char found[128];
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size == WORD) {
            guard_copy_string(found, symbols->names + symbol.st_name, sizeof found);
            address = strcmp(found, name) == 0 ? symbol.st_value : 0;
        }
    }
    elf_rest(&symbols->file);
    return address;
}
