/* Any text, as an agent string and as the patterns within it. What is accepted must survive the way from the
 * command to the agent, which is as text again. */
#include <stdlib.h>

#include "base/pattern.h"
#include "options/method_pattern.h"
#include "options/options.h"

static void use_patterns(const Options *options) {
    MethodPattern patterns[MOST_TRACED_PATTERNS];
    char path[PATH_MAX];
    size_t count = 0;
    Error error;
    if (pattern_expand(options->file, 1, options->interval, path, &error)) {
        NameShape shape;
        pattern_shape(options->file, &shape);
        if (pattern_insert_number(path, ".old-", 2, &error) && pattern_strip_number(path, ".old-") != 2) {
            abort();
        }
        shape_matches(&shape, options->title, 0, &(uint64_t){0});
    }
    bool parsed = method_patterns_parse(options->trace, patterns, &count, &error);
    for (size_t i = 0; parsed && i < count; i++) {
        method_pattern_has_class(&patterns[i], text_of(options->title));
        method_pattern_has_member(&patterns[i], text_of(options->log), text_of("(I)V"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Options typed, passed_on;
    char *text = strndup((const char *)data, size);
    Buffer once = {0}, twice = {0};
    Error error;
    options_init(&typed);
    options_init(&passed_on);
    if (options_parse(&typed, text, &error) && options_check(&typed, &error)) {
        use_patterns(&typed);
        options_format(&typed, &once);
        bool parsed = options_parse(&passed_on, buffer_text(&once).data, &error);
        options_format(&passed_on, &twice);
        if (!parsed || text_compare(buffer_text(&once), buffer_text(&twice)) != 0) {
            abort();
        }
    }
    buffer_free(&once);
    buffer_free(&twice);
    free(text);
    return 0;
}
