/* Compares how many database queries, and how many calls of each traced method, slow and typical requests make.
 */
#pragma once

#include "analysis/excess.h"

typedef struct {
    uint32_t name;          /* a string: the traced method; 0 for queries */
    uint64_t slow, typical; /* medians */
} CallCount;

/* Appends a CallCount for each that the slow ones make clearly more of, or without typical ones, many of. */
void call_counts_compare(const Profile *profile, RequestSlice slow, RequestSlice typical, Buffer *counts);
