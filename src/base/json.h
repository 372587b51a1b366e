/* Writes JSON to a Buffer as it goes, and puts in the commas. Numbers do not depend on the host's locale.
 *
 *     JsonWriter json = {.out = &text};
 *     json_begin_object(&json, NULL);
 *     json_uint(&json, "samples", 7);
 *     json_end_object(&json);
 *
 * `key` is the member's name inside an object. It is NULL in an array, at the top level, and after json_key.
 * The writer does not check the nesting, and keeps no offsets, so the buffer may be drained between calls. As
 * with buffer_printf, a NUL follows the text, and running out of memory sets `out->failed`. */
#pragma once

#include "base/interner.h"

/* Set `out`. The other fields start as zero. */
typedef struct {
    Buffer *out;
    bool needs_comma;
    bool needs_newline;
    int indent;
} JsonWriter;

void json_begin_object(JsonWriter *json, const char *key);
void json_end_object(JsonWriter *json);
void json_begin_array(JsonWriter *json, const char *key);
void json_end_array(JsonWriter *json);

/* For a key that is not a C string. The value follows. */
void json_key(JsonWriter *json, Text key);

/* Starts a new line, indented by so many spaces, before the next member, element or closing bracket. */
void json_newline(JsonWriter *json, int indent);

/* Strings may be standard or modified UTF-8, or any bytes. The output is safe inside an HTML script element. */
void json_text(JsonWriter *json, const char *key, Text text);
void json_string(JsonWriter *json, const char *key, const char *string);
void json_string_array(JsonWriter *json, const char *key, const Interner *texts);

/* Between these, the caller appends characters that need no escaping, such as base64, to `out`. */
void json_begin_raw_string(JsonWriter *json, const char *key);
void json_end_raw_string(JsonWriter *json);

void json_uint(JsonWriter *json, const char *key, uint64_t value);
void json_int(JsonWriter *json, const char *key, int64_t value);
void json_bool(JsonWriter *json, const char *key, bool value);
void json_null(JsonWriter *json, const char *key);

/* With at most `digits` significant digits, from 1 to 17. Infinities and NaN become null. */
void json_double(JsonWriter *json, const char *key, double value, int digits);

/* These write `units` / 10^`decimals` exactly, for 1 to 19 decimals: 1250 and 4 give 0.1250, or 1250e-4. */
void json_fixed(JsonWriter *json, const char *key, uint64_t units, int decimals);
void json_scaled(JsonWriter *json, const char *key, uint64_t units, int decimals);

/* Reads a member of the outermost object whose value is a whole number. `key` must need no escaping.
 * Returns false if there is no such member. */
bool json_find_uint(Text object, const char *key, uint64_t *value);
