#include "jfr/type_names.h"

#include <strings.h>

#include "base/min_max.h"
#include "base/spelling.h"
#include "base/unicode.h"

enum { MOST_SUGGESTED = 5 };

/* Format 0.9 names its types by paths. */
static bool is_separator(char character) {
    return character == '.' || character == '/' || character == '$';
}

bool type_name_matches(Text name, const char *typed) {
    size_t size = strlen(typed);
    return size && size <= name.size && strncasecmp(name.data + name.size - size, typed, size) == 0 &&
           (size == name.size || is_separator(name.data[name.size - size - 1]));
}

const Type *types_matching(const Types *types, const char *typed) {
    const Type *first = NULL;
    for (size_t i = 0; *typed && i < types_count(types); i++) {
        const Type *type = types_at(types, i);
        if (type->is_event && text_is(type_name(types, type), typed)) {
            return type;
        }
        first = !first && type->is_event && type_name_matches(type_name(types, type), typed) ? type : first;
    }
    return first;
}

static const char *without_package(const char *name) {
    const char *start = name + strlen(name);
    while (start > name && !is_separator(start[-1])) {
        start--;
    }
    return start;
}

/* SIZE_MAX if it is not near. A name that starts with what was typed, as GCPhasePause does with "gc", is. */
static size_t distance_to(Text name, const char *typed, Buffer *scratch) {
    buffer_clear(scratch);
    buffer_printf(scratch, "%.*s", (int)name.size, name.data);
    Suggestion suggestion = suggestion_for(without_package(typed));
    const char *candidate = without_package(buffer_text(scratch).data);
    suggestion_consider(&suggestion, candidate);
    size_t size = strlen(suggestion.typed);
    bool is_start = size && strncasecmp(candidate, suggestion.typed, size) == 0;
    return MIN(suggestion.best ? suggestion.distance : SIZE_MAX, is_start ? 1 : SIZE_MAX);
}

void type_names_suggest(const Interner *names, const char *typed, Buffer *out) {
    uint32_t nearest[MOST_SUGGESTED];
    size_t count = 0, least = SIZE_MAX;
    Buffer scratch = {0};
    for (uint32_t number = 1; number <= interner_count(names); number++) {
        size_t distance = distance_to(interner_get(names, number), typed, &scratch);
        if (distance < least) {
            least = distance;
            count = 0;
        }
        if (distance == least && distance != SIZE_MAX && count < MOST_SUGGESTED) {
            nearest[count++] = number;
        }
    }
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%s", i == 0 ? "" : i + 1 < count ? ", " : " or ");
        unicode_append_printable(out, interner_get(names, nearest[i]));
        buffer_printf(out, "%s", "");
    }
    buffer_free(&scratch);
}
