#include <stdio.h>
#include <stdlib.h>

#include "base/libc.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/format.h"

int convert_command(Arguments *arguments) {
    Options *options = &arguments->options;
    Inputs inputs = {arguments->words, arguments->word_count - 1, 0};
    const char *path = arguments->words[inputs.count];
    Format format;
    Error error;
    if (!format_of(options, path, strcmp(path, "-") == 0 ? FORMAT_COLLAPSED : FORMAT_BY_SUFFIX, &format,
                   &error) ||
        !window_check(options, &error)) {
        return usage_error(&error);
    }
    if (!*options->title && inputs.count == 1) {
        snprintf(options->title, sizeof options->title, "%s",
                 strcmp(*inputs.paths, "-") == 0 ? "" : name_in_path(*inputs.paths));
    }
    ReplacePolicy policy = output_policy(options, FORMAT_BY_SUFFIX);
    return output_convert(&inputs, options, format, path, &policy, &error) ? EXIT_SUCCESS : failure(&error);
}
