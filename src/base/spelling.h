/* Finds the word that someone meant to type. Case, dashes and underscores make no difference. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
} Suggestion;

bool spelling_same(const char *left, const char *right);

Suggestion suggestion_for(const char *typed);
void suggestion_consider(Suggestion *suggestion, const char *candidate);
