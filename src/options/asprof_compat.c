#include "options/asprof_compat.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/spelling.h"

bool asprof_compat_is_unsupported(const char *name) {
    static const char unsupported[] = " ann begin check end inverted lib meminfo metrics "
                                      "nostop proc record-cpu sched sig target-cpu ";
    char word[40];
    snprintf(word, sizeof word, " %s ", name + strspn(name, "-"));
    return strcasestr(unsupported, word) != NULL;
}

void asprof_compat_translate(const char **name, const char **value) {
    static const struct {
        const char *name, *value, *our_name, *our_value;
    } synonyms[] = {
        {"cstack", "fp", "cstack", "dwarf"},    {"cstack", "lbr", "cstack", "dwarf"},
        {"cstack", "vm", "cstack", "dwarf"},    {"cstack", "vmx", "cstack", "dwarf"},
        {"event", "cpu-clock", "event", "cpu"}, {"loglevel", "trace", "loglevel", "debug"},
        {"samples", NULL, "total", "false"},    {"summary", NULL, "flat", NULL},
        {"version", "full", "version", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        const char *theirs = synonyms[i].value;
        if (spelling_same(*name, synonyms[i].name) &&
            (theirs && *value ? strcasecmp(theirs, *value) == 0 : theirs == *value)) {
            *name = synonyms[i].our_name;
            *value = synonyms[i].our_value;
            return;
        }
    }
}
