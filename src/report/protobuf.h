/* What pprof and OTLP share: the wire format, and tables of the strings, functions and locations in use. */
#pragma once

#include "analysis/view.h"

void proto_varint(Buffer *out, uint64_t value);
void proto_number(Buffer *out, unsigned field, uint64_t value);
void proto_fixed64(Buffer *out, unsigned field, uint64_t value);
void proto_bytes(Buffer *out, unsigned field, Text bytes);

/* Appends a finished message as a field, and empties it for the next. */
void proto_message(Buffer *out, unsigned field, Buffer *message);

/* Appends a message whose first fields are these numbers. */
void proto_numbers(Buffer *out, unsigned field, size_t count, const uint64_t *numbers);

typedef struct {
    uint32_t name, library; /* string indexes */
} DictionaryFunction;

typedef struct {
    uint32_t function, line;
} DictionaryLocation;

/* Functions and locations are numbered from 1. Strings are indexed from 0, which is the empty one. */
typedef struct {
    const Profile *profile;
    Interner strings, functions, locations;
    Buffer of_sites; /* uint32_t: the location of each site that has one */
    bool failed;
} Dictionary;

Dictionary dictionary_for(const Profile *profile);
uint32_t dictionary_string(Dictionary *dictionary, Text text);

/* Appends a stack's locations, leaf first, as varints. */
void dictionary_stack(Dictionary *dictionary, uint32_t stack, Buffer *out);

/* Appends a ValueType: of the series' counts, or of its totals. */
void dictionary_value_type(Dictionary *dictionary, const Series *series, bool total, unsigned field,
                           Buffer *out);

void dictionary_free(Dictionary *dictionary);
