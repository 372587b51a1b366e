/* The tables in which HotSpot describes its own structures, for debuggers. Lookups are linear. */
#pragma once

#include "base/error.h"
#include "os/guard.h"

typedef struct {
    Address rows;
    size_t stride;
} VmTable;

typedef struct {
    VmTable fields, types;
    size_t field_owner, field_name, field_type, field_is_static, field_offset, field_address;
    size_t type_name, type_size;
    struct {
        VmTable table;
        size_t name, value;
    } ints, longs;
} VmStructs;

typedef struct {
    Address value; /* an offset, or a static field's address */
    const char *type;
} VmField;

/* `library` is libjvm's handle. */
bool vmstructs_open(VmStructs *structs, void *library, Error *error);

/* The name is `Type::field`. */
bool vmstructs_field(const VmStructs *structs, const char *name, VmField *field);
bool vmstructs_size(const VmStructs *structs, const char *type, Address *size);
bool vmstructs_constant(const VmStructs *structs, const char *name, Address *value);
