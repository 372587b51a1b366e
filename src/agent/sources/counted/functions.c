#include "agent/sources/counted/counted.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include "agent/jvmti/notices.h"
#include "agent/native/demangle.h"
#include "agent/native/libraries.h"
#include "base/min_max.h"
#include "base/spelling.h"

static Counter counter;
static bool is_found;
static unsigned long long libraries_seen;

typedef struct {
    const char *typed;
    char first[5], last[5]; /* the starts of its first and last parts, which rule out most symbols */
    Address address;
    Error symbol, other, nearest;
    Suggestion suggestion;
    Buffer name;
} Search;

static void consider(Search *search, const char *name) {
    size_t distance = search->suggestion.distance;
    const char *own = strrchr(name, ':'), *wanted = strrchr(search->typed, ':');
    suggestion_consider(&search->suggestion, name);
    if (own && wanted && strcmp(own, wanted) == 0) { /* functions move between classes */
        search->suggestion.distance = MIN(search->suggestion.distance, 2);
    }
    if (search->suggestion.distance < distance) {
        error_set(&search->nearest, "; did you mean '%s'?", name);
    }
}

/* Libraries come in the order in which they hide each other's names. A name with a dot is a piece of a
 * function. */
static void examine(const char *symbol, Address address, bool is_chooser, void *argument) {
    Search *search = argument;
    if (strchr(symbol, '.') || !(strcasestr(symbol, search->first) || strcasestr(symbol, search->last))) {
        return;
    }
    buffer_clear(&search->name);
    demangle(symbol, &search->name);
    buffer_printf(&search->name, "%s", "");
    if (strcmp(symbol, search->typed) != 0 && !text_is(buffer_text(&search->name), search->typed)) {
        consider(search, buffer_text(&search->name).data);
    } else if (!search->address) {
        search->address = is_chooser ? (Address)dlsym(RTLD_DEFAULT, symbol) : address;
        error_set(&search->symbol, "%s", symbol);
    } else if (address != search->address && strcmp(symbol, search->symbol.text) != 0) {
        error_set(&search->other, "%s", symbol);
    }
}

static Address find_function(const char *typed) {
    bool is_first_try = !libraries_seen;
    Search search = {typed, .suggestion = suggestion_for(typed)};
    snprintf(search.first, sizeof search.first, "%.*s", (int)strcspn(typed, ":"), typed);
    snprintf(search.last, sizeof search.last, "%s", strrchr(typed, ':') ? strrchr(typed, ':') + 1 : typed);
    consider(&search, "ctimer");
    consider(&search, "itimer");
    FOR_EACH_KIND(id) {
        if (id == KIND_CPU || kind_table[id].record.values) {
            consider(&search, kind_table[id].name);
        }
    }
    for (size_t i = 0; i < counter_count; i++) {
        consider(&search, counters[i].name);
    }
    libraries_visit_functions(&libraries_seen, examine, &search);
    buffer_free(&search.name);
    if (!search.address && is_first_try) {
        notice("'%s' is no event, and no function in a library that is loaded yet%s", typed,
               search.nearest.text);
    } else if (*search.other.text) {
        notice("'%s' is overloaded, and %s is counted; name another in the same way, such as %s", typed,
               search.symbol.text, search.other.text);
    }
    return search.address;
}

bool counting_prepare(KindSet *kinds, Error *error) {
    const Counter *named = counter_named(kinds->counted);
    if (strcmp(kinds->counted, "__errno_location") == 0 || strcmp(kinds->counted, "__restore_rt") == 0) {
        return fail(error, "'%s' can't be counted, as each sample calls it", kinds->counted);
    }
    counter = named ? *named : counter_of_calls((Address)counting_prepare);
    is_found = named != NULL;
    libraries_seen = 0;
    kinds->every = kinds->every ? kinds->every : counter.usual;
    const char *reason = counter_unsupported_reason(&counter);
    if (reason) {
        return fail(error, "'%s' %s: %s", kinds->counted,
                    named ? "does not work here"
                          : "is no event, and a function of that name would need a breakpoint",
                    reason);
    }
    return kinds->every >= counter.least ||
           fail(error, "the least 'interval' for '%s' is %" PRIu64, counter.name, counter.least);
}

bool counting_start(CpuSampler *sampler, const KindSet *kinds) {
    Address function = is_found ? 0 : find_function(kinds->counted);
    if (function) {
        counter = counter_of_calls(function);
        is_found = true;
    }
    if (is_found) {
        cpu_sampler_count(sampler, counter, kinds->every);
    }
    return !is_found;
}

void counting_list(Buffer *working, Buffer *missing) {
    for (size_t i = 0; i <= counter_count; i++) {
        Counter each = i < counter_count ? counters[i] : counter_of_calls((Address)counting_prepare);
        const char *name = i < counter_count ? each.name : "FUNCTION",
                   *reason = counter_unsupported_reason(&each);
        if (reason) {
            buffer_printf(missing, "  %-22s %s\n", name, reason);
        } else if (i < counter_count) {
            buffer_printf(working, "  %-22s one in %" PRIu64 "%s\n", name, each.usual,
                          each.user_only ? ", in user mode alone" : "");
        } else {
            buffer_printf(working, "  %-22s each call of a native one, such as malloc or JavaThread::sleep\n",
                          name);
        }
    }
}
