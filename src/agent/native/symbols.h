/* Function names by address, for one ELF file. A zeroed Symbols knows no name. */
#pragma once

#include "agent/native/image.h"
#include "base/buffer.h"

enum { LONGEST_SYMBOL = 1024 };

/* Divides the addresses into equal buckets, and the table into runs of symbols. For each bucket it lists the
 * runs that have a function in it. That takes about two bytes a function at most, and no sorting. */
typedef struct {
    size_t covered; /* so many of the first symbols; fewer than all if memory is short */
    Address lowest;
    unsigned bucket_shift, block_shift;
    size_t bucket_count;
    uint32_t *ends; /* of each bucket's part of `runs` */
    uint16_t *blocks;
    size_t block_count;
} SymbolIndex;

typedef struct {
    ElfFile file;
    Address table; /* the file's own symbols */
    size_t count;
    Address names;
    SymbolIndex index;
    uint64_t search_debt_until; /* a clock_now time; see symbols_name */
} Symbols;

/* Takes the file over. Uses at most `*budget` bytes, and subtracts what it keeps. */
void symbols_read_file(Symbols *symbols, ElfFile file, size_t *budget);
void symbols_read_table(Symbols *symbols, SymbolTable table, size_t *budget);
void symbols_free(Symbols *symbols, size_t *budget);

/* The name of the function that holds an address, as the file numbers them. Searching what the index does not
 * cover takes at most a fiftieth of the time, and beyond that the name is not found. */
bool symbols_name(Symbols *symbols, Address address, char name[LONGEST_SYMBOL]);

typedef void (*FunctionVisitor)(const char *name, Address address, bool is_ifunc, void *state);

/* A chooser is an indirect function, which returns the one to use. */
void symbols_visit_functions(const Symbols *symbols, FunctionVisitor visit, void *state);

/* The address of a variable, or 0. */
Address symbols_variable(const Symbols *symbols, const char *name);
