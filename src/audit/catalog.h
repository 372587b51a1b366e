/* An index of the machine code and bytecode that a chunk holds. Nothing in them is trusted. Once it is open,
 * threads may use it at once. */
#pragma once

#include "jfr/row.h"

typedef struct {
    uint32_t at, value;
} PackedPair;

typedef struct {
    uint32_t start, end; /* its head, and the last branch back to it */
} BytecodeLoop;

typedef struct {
    uint64_t key; /* in the chunk */
    bool intrinsic, is_java, never_returns;
    Buffer bytes;
    Text code;    /* a view of `bytes` */
    Buffer name;  /* as in "java.lang.String.equals" */
    Buffer lines; /* PackedPair: a bci, and the line that starts there */
    Table calls;  /* from a bci to its callee's id, plus one; only for calls that could have been inlined */
    Buffer loops; /* BytecodeLoop, by start */
} Method;

typedef struct {
    const Chunk *chunk;
    Buffer compiled_events, bytecode_events; /* EventRecord */
    Table compiled, bytecodes;               /* from an id to its event's position, plus one */
    Buffer methods;                          /* a Method for each of `bytecode_events` */
    atomic_bool failed;                      /* memory ran out, here or in anything made from this */
} Catalog;

static inline void catalog_fail_if(Catalog *catalog, bool has_failed) {
    if (has_failed) {
        catalog->failed = true;
    }
}

void catalog_open(Catalog *catalog, const Chunk *chunk);
void catalog_close(Catalog *catalog);

/* Finds a jplumb.CompiledCode event. */
bool catalog_compiled(const Catalog *catalog, uint32_t compile_id, Row *row);

/* NULL if the chunk lacks it. */
const Method *catalog_method(const Catalog *catalog, uint32_t id);

/* Reads a field that holds a table of varints. Read it to its end, which frees it. */
typedef struct {
    Catalog *catalog;
    Buffer bytes;
    Cursor in;
} PackedTable;

PackedTable packed_table_open(Catalog *catalog, const Row *row, const char *name);

/* Reads the `size` numbers of the next row. At the end it frees the table, and returns false. */
bool packed_table_next(PackedTable *items, size_t size, uint32_t *numbers);

/* 0 if unknown. */
uint32_t method_line(const Method *method, uint32_t bci);

/* The name without its class. */
Text method_simple_name(const Method *method);
