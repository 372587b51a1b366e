/* Function names by address, for one ELF file. A zeroed Symbols knows no name. */
#pragma once

#include "agent/native/image.h"
#include "base/buffer.h"

enum { LONGEST_SYMBOL = 1024 };

/* The address range is divided into equal buckets, and the symbol table into blocks of consecutive symbols. For
 * each bucket, the index lists the blocks that have a function in it. That takes about two bytes for each
 * function at most, and needs no sorting. */
typedef struct {
    size_t covered; /* how many symbols are indexed, from the first; not all if memory is short */
    Address lowest;
    unsigned bucket_shift, block_shift;
    size_t bucket_count;
    uint32_t *ends; /* where each bucket's part of `blocks` ends */
    uint16_t *blocks;
    size_t block_count;
} SymbolIndex;

typedef struct {
    ElfFile file;
    Address table; /* the file's own symbols */
    size_t count;
    Address names;
    SymbolIndex index;
    uint64_t search_debt_until; /* a clock_now time that each linear search moves on; see symbols_name */
} Symbols;

/* Takes the file over. Uses at most `*budget` bytes, and subtracts what it keeps. */
void symbols_read_file(Symbols *symbols, ElfFile file, size_t *budget);
void symbols_read_table(Symbols *symbols, SymbolTable table, size_t *budget);
void symbols_free(Symbols *symbols, size_t *budget);

/* The name of the function that holds an address, which is given without the load bias. Symbols that the index
 * does not cover are searched linearly, for at most a fiftieth of the time. Once that is used up, such a name
 * is not found. */
bool symbols_name(Symbols *symbols, Address address, char name[LONGEST_SYMBOL]);

typedef void (*FunctionVisitor)(const char *name, Address address, bool is_ifunc, void *state);

/* An ifunc (STT_GNU_IFUNC) is a resolver, which returns the address of the function to use. */
void symbols_visit_functions(const Symbols *symbols, FunctionVisitor visit, void *state);

/* The address of a variable, or 0. */
Address symbols_variable(const Symbols *symbols, const char *name);
