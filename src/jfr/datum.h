/* Any value of an event, decoded by what the metadata says about it: for showing events whose type is not known
 * in advance. Keys are followed into their pools, types that only wrap a value give that value, and times are
 * converted from their units. row.h is for reading known members. */
#pragma once

#include "jfr/chunk.h"

typedef enum {
    DATUM_NULL, /* also a missing constant, damage, and a time that JFR marks as not available */
    DATUM_BOOLEAN,
    DATUM_INTEGER,  /* unsigned if its member is */
    DATUM_DURATION, /* in nanoseconds; INT64_MAX is forever */
    DATUM_TIME,     /* `number` is seconds since 1970 */
    DATUM_FLOAT,
    DATUM_DOUBLE,
    DATUM_CHARACTER,
    DATUM_STRING,
    DATUM_STRUCT,
    DATUM_ARRAY, /* `number` is the count */
} DatumKind;

typedef struct {
    DatumKind kind;
    const Member *member; /* that it was read as */
    int64_t number;
    uint32_t nanoseconds; /* of a time */
    double real;
    const Type *type; /* of a struct */
    Cursor at;        /* a string, a struct's first member or an array's first element */
} Datum;

/* These move past one member, or one element of an array. */
Datum datum_read(const Chunk *chunk, const Member *member, Cursor *in);
Datum datum_read_element(const Chunk *chunk, Datum *array);

/* The first member of a struct that has one of the names in "a|b". Null if there is none. */
Datum datum_member(const Chunk *chunk, Datum parent, const char *names);

/* Appends a string or a character whole, a time in ISO 8601 and UTC, or a number with the fewest digits that
 * give it back. Appends nothing for null, structs and arrays. Only for the command, whose locale is "C". */
void datum_write(Datum datum, Buffer *out);
