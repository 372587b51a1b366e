/* Constant lists of words, with a space after each, and the names that begin with them. */
#pragma once

#include "base/buffer.h"

#define FOR_EACH_WORD(word, list)                                                                              \
    for (Text word = {list, strcspn(list, " ")}; *(word).data;                                                 \
         (word).data += (word).size + 1, (word).size = strcspn((word).data, " "))

/* A dot in the prefix also matches the JVM's slash, and `~` stands for a space. */
static inline bool name_begins_with(Text name, Text prefix) {
    size_t same = 0;
    while (same < prefix.size && same < name.size &&
           (name.data[same] == '/' ? '.' : name.data[same]) ==
               (prefix.data[same] == '~' ? ' ' : prefix.data[same])) {
        same++;
    }
    return same == prefix.size;
}

static inline bool name_begins_with_any(Text name, const char *list) {
    for (const char *word = list; name.size && *word; word = strchr(word, ' ') + 1) {
        bool may_match = *word == *name.data || *word == '.' || *word == '~';
        if (may_match && name_begins_with(name, (Text){word, (size_t)(strchr(word, ' ') - word)})) {
            return true;
        }
    }
    return false;
}
