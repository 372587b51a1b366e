/* Durations, sizes and counts as people type and read them. Independent of the host's locale. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define KILOBYTE UINT64_C(1024)
#define MEGABYTE (1024 * KILOBYTE)
#define PERCENT UINT64_C(1000000)

typedef enum {
    QUANTITY_COUNT,
    QUANTITY_RATE,     /* 500/s */
    QUANTITY_PERCENT,  /* in millionths of one percent */
    QUANTITY_SIZE,     /* in bytes */
    QUANTITY_INTERVAL, /* in nanoseconds; so is a bare number */
    QUANTITY_DURATION, /* in nanoseconds; a bare number is seconds */
    QUANTITY_LATENCY,  /* in nanoseconds; a bare number is milliseconds */
} QuantityKind;

typedef struct {
    char text[32];
} QuantityText;

/* Rounds down. It is 0 for a negative amount or NaN, and at most 2^62. */
static inline uint64_t whole_number(double amount) {
    return amount > 0x1p62 ? UINT64_C(1) << 62 : amount > 0 ? (uint64_t)amount : 0;
}

bool quantity_parse(QuantityKind kind, const char *text, uint64_t *value, Error *error);

/* The exact value, in the largest unit that divides it. quantity_parse reads it back. */
QuantityText quantity_exact(QuantityKind kind, uint64_t value);

/* A duration or size rounded for reading, as in "1.25 s". */
QuantityText quantity_rounded(QuantityKind kind, uint64_t value);

/* A count, as in "3,001". */
QuantityText quantity_grouped(uint64_t count);

/* Nanoseconds since 1970, as in "2026-03-01T14:05:00Z". */
QuantityText quantity_date(uint64_t time);

/* A part of a whole, as in "12.5%". */
QuantityText quantity_share(uint64_t part, uint64_t whole);
