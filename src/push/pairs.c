#include "push/pairs.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>

static NamedValue *find(const Pairs *pairs, const char *name) {
    for (size_t i = 0; i < pairs_count(pairs); i++) {
        if ((pairs->are_headers ? strcasecmp : strcmp)(pairs_at(pairs, i)->name, name) == 0) {
            return pairs_at(pairs, i);
        }
    }
    return NULL;
}

void pairs_set(Pairs *pairs, Text name, Text value) {
    NamedValue pair = {strndup(name.data, name.size), strndup(value.data, value.size)};
    NamedValue *place = NULL;
    if (pair.name && pair.value && !(place = find(pairs, pair.name)) &&
        (place = buffer_extend(&pairs->items, sizeof pair))) {
        *place = (NamedValue){NULL, NULL};
    }
    pairs->items.failed |= !place;
    NamedValue unused = place ? *place : pair;
    if (place) {
        *place = pair;
    }
    free(unused.name);
    free(unused.value);
}

const char *pairs_get(const Pairs *pairs, const char *name) {
    const NamedValue *pair = find(pairs, name);
    return pair ? pair->value : NULL;
}

static Text trimmed(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start)) {
        start++;
    }
    while (end > start && isspace((unsigned char)end[-1])) {
        end--;
    }
    return (Text){start, (size_t)(end - start)};
}

static bool is_one_line(Text text) {
    for (size_t i = 0; i < text.size; i++) {
        if (iscntrl((unsigned char)text.data[i]) && text.data[i] != '\t') {
            return false;
        }
    }
    return true;
}

static bool parse_one(Pairs *pairs, Text item, PairSyntax syntax) {
    const char *middle = memchr(item.data, syntax.after_name, item.size);
    if (!middle) {
        return false;
    }
    Text name = trimmed(item.data, middle), value = trimmed(middle + 1, item.data + item.size);
    int size = 0;
    char *plain =
        syntax.is_escaped && value.size ? curl_easy_unescape(NULL, value.data, (int)value.size, &size) : NULL;
    value = plain ? (Text){plain, (size_t)size} : value;
    bool is_good = name.size && is_one_line(name) && is_one_line(value) &&
                   !(pairs->are_headers && memchr(name.data, ' ', name.size));
    if (is_good) {
        pairs_set(pairs, name, value);
    }
    curl_free(plain);
    return is_good;
}

bool pairs_parse(Pairs *pairs, Text text, PairSyntax syntax, const char *source, Error *error) {
    const char *end = text.data + text.size;
    size_t number = 1;
    for (const char *at = text.data, *stop; at < end; at = stop + 1, number++) {
        stop = memchr(at, syntax.between_pairs, (size_t)(end - at));
        stop = stop ? stop : end;
        Text item = trimmed(at, stop);
        if (item.size && *item.data != '#' && !parse_one(pairs, item, syntax)) {
            return pairs->are_headers
                       ? fail(error, "header %zu of %s is not %s", number, source, syntax.form)
                       : fail(error, "%s: '%.*s' is not %s", source, (int)item.size, item.data, syntax.form);
        }
    }
    return !pairs->items.failed || fail(error, "out of memory");
}

void pairs_free(Pairs *pairs) {
    for (size_t i = 0; i < pairs_count(pairs); i++) {
        free(pairs_at(pairs, i)->name);
        free(pairs_at(pairs, i)->value);
    }
    buffer_free(&pairs->items);
}
