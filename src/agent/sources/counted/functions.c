/* Finds a native function by the name that the user has typed. */
#include <dlfcn.h>
#include <stdio.h>

#include "agent/jvmti/notices.h"
#include "agent/native/demangle.h"
#include "agent/native/libraries.h"
#include "agent/sources/counted/counted.h"
#include "base/message.h"
#include "base/min_max.h"
#include "base/spelling.h"

typedef struct {
    const char *typed;
    char first[5], last[5]; /* the starts of its first and last parts, which rule out most symbols */
    Address address;
    Message symbol, other, nearest;
    Suggestion suggestion;
    Buffer name;
} FunctionSearch;

static void consider(FunctionSearch *search, const char *name) {
    size_t distance = search->suggestion.distance;
    const char *own = strrchr(name, ':'), *wanted = strrchr(search->typed, ':');
    suggestion_consider(&search->suggestion, name);
    if (own && wanted && strcmp(own, wanted) == 0) { /* functions move between classes */
        search->suggestion.distance = MIN(search->suggestion.distance, 2);
    }
    if (search->suggestion.distance < distance) {
        message_set(&search->nearest, "; did you mean '%s'?", name);
    }
}

/* Libraries are visited in symbol resolution order, so the first match wins. A name with a dot, such as
 * `f.cold`, is only a part of a function. */
static void examine(const char *symbol, Address address, bool is_ifunc, void *argument) {
    FunctionSearch *search = argument;
    if (strchr(symbol, '.') || !(strcasestr(symbol, search->first) || strcasestr(symbol, search->last))) {
        return;
    }
    buffer_clear(&search->name);
    demangle(symbol, &search->name);
    buffer_printf(&search->name, "%s", "");
    if (strcmp(symbol, search->typed) != 0 && !text_is(buffer_text(&search->name), search->typed)) {
        consider(search, buffer_text(&search->name).data);
    } else if (!search->address) {
        search->address = is_ifunc ? (Address)dlsym(RTLD_DEFAULT, symbol) : address;
        message_set(&search->symbol, "%s", symbol);
    } else if (address != search->address && strcmp(symbol, search->symbol.text) != 0) {
        message_set(&search->other, "%s", symbol);
    }
}

uintptr_t function_find(const char *typed, unsigned long long *libraries_seen) {
    bool is_first_try = !*libraries_seen;
    FunctionSearch search = {typed, .suggestion = suggestion_for(typed)};
    snprintf(search.first, sizeof search.first, "%.*s", (int)strcspn(typed, ":"), typed);
    snprintf(search.last, sizeof search.last, "%s", strrchr(typed, ':') ? strrchr(typed, ':') + 1 : typed);
    consider(&search, "ctimer");
    consider(&search, "itimer");
    FOR_EACH_KIND(id) {
        if (id == KIND_CPU || kind_is_event(id)) {
            consider(&search, kind_table[id].name);
        }
    }
    for (size_t i = 0; i < counter_count; i++) {
        consider(&search, counters[i].name);
    }
    libraries_visit_functions(libraries_seen, examine, &search);
    buffer_free(&search.name);
    if (!search.address && is_first_try) {
        notice("'%s' is neither an event nor a function in any library loaded so far%s", typed,
               search.nearest.text);
    } else if (*search.other.text) {
        notice("'%s' is overloaded, and %s is counted; name another in the same way, such as %s", typed,
               search.symbol.text, search.other.text);
    }
    return search.address;
}
