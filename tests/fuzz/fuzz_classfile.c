/* Any bytes go through the rewriter, and what it makes of them must be fit to go through it again. */
#include <stdlib.h>

#include "agent/classfile/classfile.h"

static Probes choose(void *skipped, const MethodInfo *method) {
    (void)skipped;
    size_t choice = method->name.size + method->descriptor.size;
    return (Probes){choice % 3 ? NULL : "count",
                    choice % 7 ? "enter" : NULL,
                    "exit",
                    {"Other", choice % 5 ? NULL : "made"},
                    {choice % 4 == 1, (uint16_t)choice},
                    choice % 2,
                    (uint16_t)choice};
}

static void skip(void *skipped, const MethodInfo *method, const char *reason) {
    (void)method;
    *(bool *)skipped |= reason != NULL;
}

static void refuse_malformed(void *unused, const MethodInfo *method, const char *reason) {
    (void)unused, (void)method;
    if (strstr(reason, "malformed")) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text file = {(const char *)data, size};
    Buffer once = {0}, twice = {0};
    bool skipped = false;
    if (classfile_rewrite(file, &(ProbeSelector){choose, skip, &skipped}, &once)) {
        if (text_compare(classfile_name(file), classfile_name(buffer_text(&once))) != 0 &&
            classfile_name(file).size) {
            abort();
        }
        if (!skipped) {
            classfile_rewrite(buffer_text(&once), &(ProbeSelector){choose, refuse_malformed, NULL}, &twice);
        }
    }
    buffer_free(&once);
    buffer_free(&twice);
    return 0;
}
