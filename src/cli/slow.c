#include "base/json.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "report/report.h"

int slow_command(Arguments *arguments) {
    const Options *options = &arguments->options;
    Inputs inputs = {arguments->words, arguments->word_count, 0};
    Buffer text = {0};
    Profile profile;
    Error error;
    if (!window_check(options, &error)) {
        return usage_error(&error);
    }
    bool loaded = inputs_load(&inputs, options, (Detail){.requests = REQUESTS_EXPLAINED}, &profile, &error) &&
                  (profile.requests.all.size || profile.requests.cut_at ||
                   fail(&error, "the recording has no spans or traced calls; record with --requests, or with "
                                "--trace METHOD --wall, or use the spans of jplumb.jar"));
    if (loaded && options->json) {
        JsonWriter json = {.out = &text};
        json_begin_object(&json, NULL);
        json_string_array(&json, "warnings", &profile.warnings);
        own_code_write_json(&profile, &json);
        slow_write_json(&profile, options->rows, true, "requests", &json);
        json_end_object(&json);
        buffer_printf(&text, "\n");
    } else if (loaded) {
        slow_write(&profile, options->rows, &text);
    }
    profile_free(&profile);
    return loaded ? print_result(&text) : failure(&error);
}
