/* File name patterns: %p the pid, %t the local time, %n a serial number, %n{MAX} that modulo MAX,
 * %{NAME} an environment variable, and %% a percent sign. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

bool pattern_expand(const char *pattern, pid_t pid, uint64_t serial, char path[PATH_MAX], Error *error);

/* Puts the current directory before a relative pattern, so that it means the same in another process. */
bool pattern_make_absolute(char pattern[PATH_MAX], Error *error);

/* Turns a.jfr into a-NUMBER.jfr, if the mark is "-". The suffix of a.jfr.gz is both parts. */
bool pattern_insert_number(char path[PATH_MAX], const char *mark, uint64_t number, Error *error);

/* The reverse. Returns the number, or 0 if the name has none. */
uint64_t pattern_strip_number(char *name, const char *mark);

/* The set of file names that a pattern's last component can expand to. An environment variable stands for its
 * present value. */
typedef struct {
    char name[NAME_MAX + 1]; /* with one control character in place of each %p, %n and %t */
    bool has_fields, has_time, has_serial;
    uint64_t modulus; /* of the serial number, or 0 */
} NameShape;

void pattern_shape(const char *pattern, NameShape *shape);

/* `pid` is what %p must be, or 0 for any. Sets `serial` if the shape has one. */
bool shape_matches(const NameShape *shape, const char *name, pid_t pid, uint64_t *serial);
