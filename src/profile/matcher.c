#include "profile/matcher.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>

#include "base/min_max.h"

typedef struct {
    Buffer wildcards;
    regex_t expression;
    bool is_expression;
} FramePattern;

/* Slashes become dots in both names and patterns, before they are compared. */
static char *with_dots(Text text, Buffer *out) {
    buffer_clear(out);
    for (size_t i = 0; i < text.size; i++) {
        buffer_append_byte(out, text.data[i] == '/' ? '.' : (uint8_t)text.data[i]);
    }
    buffer_append_byte(out, '\0');
    return out->failed ? NULL : (char *)out->data;
}

/* regcomp copies what is repeated, in memory that we can't count. */
static bool is_affordable(const char *text) {
    enum { MOST_COPIES = 256, DEEPEST_GROUP = 32 };
    size_t starts[DEEPEST_GROUP], depth = 0, atoms = 1, last = 1, copies = 0;
    for (const char *at = text; *at && copies <= MOST_COPIES; at++) {
        if (*at == '+' && strspn(at, "*+?") > 3) {
            return false;
        }
        if (*at == '+' || *at == '{') {
            char *end = NULL;
            size_t least = *at == '+' ? 1 : strtoul(at + 1, &end, 10);
            size_t most = end && *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
            size_t added = last * MIN(MAX(least, most), MOST_COPIES + 1);
            atoms += added;
            last += added;
            copies += added;
        } else if (*at == '(' && depth == DEEPEST_GROUP) {
            return false;
        } else if (*at == '(') {
            starts[depth++] = atoms++;
        } else if (*at == ')') {
            last = atoms - (depth ? starts[--depth] : 0);
        } else if (!strchr("*?}0123456789,", *at)) {
            atoms++;
            last = 1;
            at += *at == '\\' && at[1];
        } else {
            last = MAX(last, 1);
        }
    }
    return copies <= MOST_COPIES;
}

/* Java's \d is the one common class that POSIX lacks. */
static void compile(FramePattern *pattern, const char *text, Buffer *scratch) {
    buffer_clear(scratch);
    buffer_printf(scratch, "^(");
    for (const char *at = text; *at; at += 1 + (at[0] == '\\' && at[1])) {
        if (at[0] == '\\' && at[1] == 'd') {
            buffer_printf(scratch, "[0-9]");
        } else {
            buffer_append(scratch, at, 1 + (at[0] == '\\' && at[1]));
        }
    }
    buffer_printf(scratch, ")$");
    pattern->is_expression =
        *text != '*' && !scratch->failed &&
        regcomp(&pattern->expression, buffer_text(scratch).data, REG_EXTENDED | REG_NOSUB) == 0;
}

bool matcher_init(Matcher *matcher, const char *patterns, Error *error) {
    *matcher = (Matcher){0};
    for (size_t length; *patterns; patterns += length + (patterns[length] == '\n')) {
        length = strcspn(patterns, "\n");
        FramePattern *pattern = buffer_extend(&matcher->patterns, sizeof *pattern);
        const char *text = pattern ? with_dots((Text){patterns, length}, &pattern->wildcards) : NULL;
        if (!text) {
            return fail(error, "out of memory");
        }
        if (*text != '*' && !is_affordable(text)) {
            return fail(error, "the pattern '%s' repeats too much", text);
        }
        compile(pattern, text, &matcher->scratch);
    }
    return true;
}

bool matcher_matches(Matcher *matcher, Text name) {
    const char *text = with_dots(name, &matcher->scratch);
    for (size_t i = 0; text && i < BUFFER_COUNT(&matcher->patterns, FramePattern); i++) {
        const FramePattern *pattern = BUFFER_ITEMS(&matcher->patterns, FramePattern) + i;
        const char *wildcards = (const char *)pattern->wildcards.data;
        if (strcmp(wildcards, text) == 0 || fnmatch(wildcards, text, 0) == 0 ||
            (pattern->is_expression && regexec(&pattern->expression, text, 0, NULL, 0) == 0)) {
            return true;
        }
    }
    return false;
}

void matcher_free(Matcher *matcher) {
    for (size_t i = 0; i < BUFFER_COUNT(&matcher->patterns, FramePattern); i++) {
        FramePattern *pattern = BUFFER_ITEMS(&matcher->patterns, FramePattern) + i;
        buffer_free(&pattern->wildcards);
        if (pattern->is_expression) {
            regfree(&pattern->expression);
        }
    }
    buffer_free(&matcher->patterns);
    buffer_free(&matcher->scratch);
}
