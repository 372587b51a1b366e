#include "base/spelling.h"

#include <string.h>

#include "base/min_max.h"

enum { LONGEST = 32 };

typedef struct {
    char letters[LONGEST];
    size_t length;
} FoldedWord;

static FoldedWord fold(const char *text) {
    FoldedWord word = {.length = 0};
    for (; *text && word.length < LONGEST; text++) {
        if (*text != '-' && *text != '_') {
            word.letters[word.length++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
        }
    }
    return word;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edits_between(FoldedWord left, FoldedWord right) {
    size_t edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= left.length; i++) {
        for (size_t j = 0; j <= right.length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t replace = edits[i - 1][j - 1] + (left.letters[i - 1] != right.letters[j - 1]);
            size_t add_or_drop = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            edits[i][j] = MIN(replace, add_or_drop);
            if (i > 1 && j > 1 && left.letters[i - 1] == right.letters[j - 2] &&
                left.letters[i - 2] == right.letters[j - 1]) {
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
            }
        }
    }
    return edits[left.length][right.length];
}

bool spelling_same(const char *left, const char *right) {
    FoldedWord a = fold(left);
    FoldedWord b = fold(right);
    return a.length == b.length && memcmp(a.letters, b.letters, a.length) == 0;
}

Suggestion suggestion_for(const char *typed) {
    return (Suggestion){.typed = typed, .distance = fold(typed).length / 3 + 2};
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    FoldedWord typed = fold(suggestion->typed);
    FoldedWord known = fold(candidate);
    size_t distance = edits_between(typed, known);
    if (typed.length >= 3 && memmem(known.letters, known.length, typed.letters, typed.length)) {
        distance = MIN(distance, 2); /* an abbreviation */
    }
    if (distance < suggestion->distance && distance < typed.length) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
