#include "explain/explain.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/inputs.h"
#include "report/report.h"

static void write_json(const Profile *profile, Buffer *out) {
    JsonWriter json = {.out = out};
    json_begin_object(&json, NULL);
    json_string_array(&json, "warnings", &profile->warnings);
    own_code_write_json(profile, &json);
    json_uint(&json, "duration_ns", profile_duration(profile));
    explanation_write_json(profile, &json);
    json_end_object(&json);
    buffer_printf(out, "\n");
}

int explain_command(Arguments *arguments) {
    const Options *options = &arguments->options;
    Inputs inputs = {arguments->words, arguments->word_count, 0};
    Buffer text = {0};
    Profile profile;
    Error error;
    if (!window_check(options, &error)) {
        return usage_error(&error);
    }
    bool loaded = inputs_load(&inputs, options, explain_detail(), &profile, &error);
    if (loaded && options->json) {
        write_json(&profile, &text);
    } else if (loaded) {
        explanation_write(&profile, (ExplanationStyle){options->rows, .colour = wants_colour(STDOUT_FILENO)},
                          &text);
    }
    profile_free(&profile);
    return loaded ? print_result(&text) : failure(&error);
}
