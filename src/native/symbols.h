/* Function names by address, for one ELF file. A zeroed Symbols knows no name. */
#pragma once

#include "base/buffer.h"
#include "native/elf.h"

enum { LONGEST_SYMBOL = 1024 };

typedef struct {
    ElfFile file;
    Address table; /* the file's own symbols */
    size_t count;
    Address names;
    Buffer index; /* uint32_t: the functions' positions, by address; empty if it did not fit, and then `table`
                     is searched */
} Symbols;

/* Takes the file over. Uses at most `*budget` bytes, and subtracts what it keeps. */
void symbols_read_file(Symbols *symbols, ElfFile file, size_t *budget);
void symbols_free(Symbols *symbols, size_t *budget);

/* The name of the function that holds an address, as the file numbers them. */
bool symbols_name(const Symbols *symbols, Address address, char name[LONGEST_SYMBOL]);

typedef void (*FunctionVisitor)(const char *name, Address address, bool is_chooser, void *state);

/* A chooser is an indirect function, which returns the one to use. */
void symbols_visit_functions(const Symbols *symbols, FunctionVisitor visit, void *state);

/* The address of a variable, or 0. */
Address symbols_variable(const Symbols *symbols, const char *name);
