#include "native/symbols.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Address address;
    uint32_t size; /* 0 if unknown, as in assembly: then it reaches to the next one */
    uint32_t name;
} Function;

enum { LONGEST_UNSIZED = 64 * 1024 };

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

/* Of aliases, the last in this order is used. Exported names, like `read` for `__GI___libc_read`, come late in
 * a string table. */
static int by_address(const void *left_function, const void *right_function) {
    const Function *left = left_function, *right = right_function;
    if (left->address != right->address) {
        return left->address < right->address ? -1 : 1;
    }
    return (left->name > right->name) - (left->name < right->name);
}

static size_t bytes_held(const Symbols *symbols) {
    return symbols->index.capacity + symbols->kernel_names.capacity;
}

static void keep_if_it_fits(Symbols *symbols, size_t *budget) {
    if (symbols->index.failed || symbols->kernel_names.failed || !symbols->index.size ||
        bytes_held(symbols) > *budget) {
        buffer_free(&symbols->index);
        buffer_free(&symbols->kernel_names);
        return;
    }
    *budget -= bytes_held(symbols);
    qsort(symbols->index.data, BUFFER_COUNT(&symbols->index, Function), sizeof(Function), by_address);
}

void symbols_read_file(Symbols *symbols, ElfFile file, size_t *budget) {
    Elf64_Shdr table, names;
    *symbols = (Symbols){.file = file};
    if ((!elf_section_named(&file, ".symtab", &table) && !elf_section_named(&file, ".dynsym", &table)) ||
        !elf_section_at(&file, table.sh_link, &names)) {
        return;
    }
    symbols->table = file.base + table.sh_offset;
    symbols->count = table.sh_size / sizeof(Elf64_Sym);
    symbols->names = file.base + names.sh_offset;
    for (size_t i = 0; i < symbols->count && bytes_held(symbols) <= *budget; i++) {
        Function function;
        if (function_at(symbols, i, &function)) {
            buffer_append(&symbols->index, &function, sizeof function);
        }
    }
    keep_if_it_fits(symbols, budget);
    elf_rest(&file);
}

void symbols_read_kernel(Symbols *symbols, size_t *budget) {
    *symbols = (Symbols){0};
    FILE *list = fopen("/proc/kallsyms", "re");
    char line[LONGEST_SYMBOL];
    while (list && bytes_held(symbols) <= *budget && fgets(line, sizeof line, list)) {
        char *rest;
        Function function = {.address = strtoull(line, &rest, 16),
                             .name = (uint32_t)symbols->kernel_names.size};
        bool is_code = strlen(rest) > 3 && strchr("tTwW", rest[1]);
        if (is_code && !function.address) {
            break; /* kernel.kptr_restrict hides them */
        }
        if (is_code && !text_starts_with(text_of(rest + 3), "__pfx_")) { /* those name only padding */
            buffer_append(&symbols->index, &function, sizeof function);
            buffer_append(&symbols->kernel_names, rest + 3, strcspn(rest + 3, "\t\n"));
            buffer_append_byte(&symbols->kernel_names, '\0');
        }
    }
    if (list) {
        fclose(list);
    }
    keep_if_it_fits(symbols, budget);
    symbols->names = (Address)symbols->kernel_names.data;
}

void symbols_free(Symbols *symbols, size_t *budget) {
    *budget += bytes_held(symbols);
    buffer_free(&symbols->index);
    buffer_free(&symbols->kernel_names);
    elf_close(&symbols->file);
}

static Function last_at_or_before(const Symbols *symbols, Address address) {
    const Function *index = BUFFER_ITEMS(&symbols->index, Function);
    Function best = {0}, next;
    for (size_t low = 0, high = BUFFER_COUNT(&symbols->index, Function); low < high;) {
        size_t middle = (low + high) / 2;
        if (index[middle].address <= address) {
            best = index[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (size_t i = 0; !index && i < symbols->count; i++) {
        if (function_at(symbols, i, &next) && next.address <= address && by_address(&next, &best) > 0) {
            best = next;
        }
    }
    return best;
}

bool symbols_name(const Symbols *symbols, Address address, char name[LONGEST_SYMBOL]) {
    Function function = last_at_or_before(symbols, address);
    /* In a stripped file the gap after a function is other functions, so only the kernel's reach far. */
    size_t reach = function.size ? function.size : symbols->table ? 1024 : LONGEST_UNSIZED;
    if (!function.address || address - function.address >= reach) {
        return false;
    }
    guard_copy_string(name, symbols->names + function.name, LONGEST_SYMBOL);
    name[strcspn(name, "@")] = '\0'; /* read@@GLIBC_2.2.5 */
    return *name != '\0';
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
