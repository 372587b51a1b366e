#include "options/method_pattern.h"

#include <stdio.h>

#include "base/descriptor.h"
#include "base/quantity.h"
#include "base/unicode.h"

static Text trimmed(Text text) {
    while (text_starts_with(text, " ")) {
        text = text_after(text, 1);
    }
    while (text_ends_with(text, " ") || text_ends_with(text, "\r")) {
        text.size--;
    }
    return text;
}

/* Cuts the text short before `at`, and returns the rest. */
static Text split(Text *text, const char *at) {
    Text rest = text_after(*text, at ? (size_t)(at - text->data) : text->size);
    text->size -= rest.size;
    return rest;
}

static bool take_threshold(Text *text, uint64_t *threshold, Error *error) {
    const char *colon = memrchr(text->data, ':', text->size);
    if (!colon || (colon > text->data && colon[-1] == ':')) {
        return true;
    }
    char time[32];
    Text typed = trimmed(text_after(split(text, colon), 1));
    snprintf(time, sizeof time, "%.*s", (int)typed.size, typed.data);
    return quantity_parse(QUANTITY_INTERVAL, time, threshold, error);
}

static bool is_descriptor(Text text) {
    bool has_star = memchr(text.data, '*', text.size);
    while (descriptor_next_parameter(&text).size) {
    }
    return has_star || !text.size || text_starts_with(text, ")");
}

bool method_pattern_parse(Text text, MethodPattern *pattern, Error *error) {
    *pattern = (MethodPattern){0};
    if (!take_threshold(&text, &pattern->threshold, error)) {
        return false;
    }
    pattern->whole = text = trimmed(text);
    pattern->descriptor = split(&text, memchr(text.data, '(', text.size));
    size_t start = text.size;
    while (start > 0 && !strchr(".:#", text.data[start - 1])) {
        start--;
    }
    pattern->name = split(&text, text.data + start);
    pattern->class_name = (Text){text.data, text.size - (text_ends_with(text, "::") ? 2 : text.size > 0)};
    if (!pattern->class_name.size || !pattern->name.size) {
        return fail(error, "'%.*s' is no method such as com.example.Shop.buy", (int)pattern->whole.size,
                    pattern->whole.data);
    }
    return is_descriptor(pattern->descriptor) ||
           fail(error, "'%.*s' is no descriptor such as (ILjava/lang/String;); `javap -s` shows them",
                (int)pattern->descriptor.size, pattern->descriptor.data);
}

bool method_patterns_parse(const char *lines, MethodPattern patterns[MOST_TRACED_PATTERNS], size_t *count,
                           Error *error) {
    *count = 0;
    for (size_t length; *lines; lines += length + (lines[length] == '\n')) {
        length = strcspn(lines, "\n");
        if (*count == MOST_TRACED_PATTERNS) {
            return fail(error, "at most %d can be given; use * to match many methods with one",
                        MOST_TRACED_PATTERNS);
        }
        if (!method_pattern_parse((Text){lines, length}, &patterns[(*count)++], error)) {
            return false;
        }
    }
    return true;
}

/* People write a dot for the JVM's slash, and for the dollar of a nested class. */
static bool is_same(uint32_t typed, uint32_t real) {
    return typed == real || (typed == '.' && (real == '/' || real == '$'));
}

/* Compares decoded characters, because modified UTF-8 differs from standard UTF-8 beyond U+FFFF. On a mismatch
 * it backtracks, and the last star matches one more character. */
static bool matches(Text pattern, Text text, bool may_go_on) {
    Text after_star = {0}, retry = {0};
    while (text.size && !(may_go_on && !pattern.size)) {
        if (text_starts_with(pattern, "*")) {
            after_star = pattern = text_after(pattern, 1);
            retry = text;
        } else if (!pattern.size || !is_same(unicode_take(&pattern), unicode_take(&text))) {
            if (!retry.size) {
                return false;
            }
            unicode_take(&retry);
            pattern = after_star;
            text = retry;
        }
    }
    while (text_starts_with(pattern, "*")) {
        pattern = text_after(pattern, 1);
    }
    return !pattern.size;
}

bool method_pattern_has_class(const MethodPattern *pattern, Text class_name) {
    return matches(pattern->class_name, class_name, false);
}

bool method_pattern_has_member(const MethodPattern *pattern, Text name, Text descriptor) {
    return matches(pattern->name, name, false) && matches(pattern->descriptor, descriptor, true);
}
