#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"

int top_command(Arguments *arguments) {
    Inputs inputs = {arguments->words, arguments->word_count, 0};
    Buffer text = {0};
    Error error;
    if (!window_check(&arguments->options, &error)) {
        return usage_error(&error);
    }
    bool made = output_top(&inputs, &arguments->options, wants_colour(STDOUT_FILENO), &text, &error);
    return made ? print_result(&text) : failure(&error);
}
