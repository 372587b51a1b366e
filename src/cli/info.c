#include "cli/command.h"
#include "cli/inputs.h"
#include "report/report.h"

int info_command(Arguments *arguments) {
    Inputs inputs = {arguments->words, arguments->word_count, 0};
    Profile profile;
    Buffer text = {0};
    Error error;
    bool loaded = inputs_load(&inputs, &arguments->options, (Detail){.pauses = true}, &profile, &error);
    if (loaded) {
        (arguments->options.json ? summary_write_json : summary_write)(&profile, &text);
    }
    profile_free(&profile);
    return loaded ? print_result(&text) : failure(&error);
}
