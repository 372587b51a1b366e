#include "record/thread_filter.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool item_matches(const char *item, pid_t tid, const char *name) {
    char *end;
    long first = strtol(item, &end, 10), last = end > item && *end == '-' ? strtol(end + 1, &end, 10) : first;
    return (end > item && !*end && tid >= first && tid <= last) || strcmp(item, name) == 0 ||
           fnmatch(item, name, 0) == 0;
}

bool thread_filter_passes(const char *filter, pid_t tid, const char *name) {
    bool passes = !*filter;
    for (const char *at = filter; !passes && *(at += strspn(at, ";, "));) {
        char item[PATH_MAX];
        size_t length = strcspn(at, ";,"), kept = length;
        while (at[kept - 1] == ' ') {
            kept--;
        }
        snprintf(item, sizeof item, "%.*s", (int)kept, at);
        passes = item_matches(item, tid, name);
        at += length;
    }
    return passes;
}
