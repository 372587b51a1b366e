#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/format.h"
#include "report/report.h"

static bool load_side(char *const *path, Options *options, bool for_page, Profile *profile, View *view,
                      Error *error) {
    Inputs inputs = {path, 1, 0};
    const Series *series;
    if (!inputs_load(
            &inputs, options,
            (Detail){.lines = for_page || options->by_line, .times = true, .requests = REQUESTS_LISTED},
            profile, error)) {
        return false;
    }
    if (!inputs_choose(profile, &series, error)) {
        return fail(error, "%s: %s", *path, error->text);
    }
    options->kind = series->key.kind; /* the other side must show the same */
    return view_build(view, profile, series, error);
}

static bool write_page(const Difference *difference, const char *path, const Options *options, Error *error) {
    Output output;
    ReplacePolicy policy = output_policy(options, FORMAT_HTML);
    if (!output_open(&output, path, &policy, error)) {
        return false;
    }
    html_write_difference(difference, &output.sink);
    return output_close(&output, true, error);
}

static int check_fail_above(const Difference *difference, const Options *options) {
    double allowed = (double)options->fail_above / (100.0 * PERCENT);
    for (size_t i = 0; OPTION_GIVEN(options, fail_above) && i < difference->significant; i++) {
        const MethodChange *change = BUFFER_ITEMS(&difference->changes, MethodChange) + i;
        if ((change->self.significant && rate_change_growth(change->self) > allowed) ||
            (change->total.significant && rate_change_growth(change->total) > allowed)) {
            log_message(LOG_ERROR, "%.*s has risen by more than %g%%", (int)change->name.size,
                        change->name.data, 100 * allowed);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

static int present(const Difference *difference, const Options *options, const char *page) {
    Buffer text = {0};
    Error error;
    if (page && !write_page(difference, page, options, &error)) {
        return failure(&error);
    }
    if (options->json) {
        changes_write_json(difference, options->rows, &text);
    } else if (!page) {
        changes_write(difference, (TableStyle){options->rows, wants_colour(STDOUT_FILENO)}, &text);
    }
    int status = print_result(&text);
    return status == EXIT_SUCCESS ? check_fail_above(difference, options) : status;
}

static bool check(const Options *options, const char *page, Error *error) {
    Format format = FORMAT_HTML;
    if (page && (!format_of(options, page, FORMAT_BY_SUFFIX, &format, error) || format != FORMAT_HTML)) {
        return fail(error,
                    "a differential flame graph is a web page, so its name must end in .html, and %s does not",
                    page);
    }
    if (options->by_thread) {
        return fail(error, "option '--threads' does not apply here: two runs have different threads");
    }
    return window_check(options, error);
}

int diff_command(Arguments *arguments) {
    Profile profiles[2] = {0};
    View views[2] = {0};
    Options *options = &arguments->options;
    const char *page = arguments->words[2];
    Difference difference = {0};
    Error error;
    if (!check(options, page, &error)) {
        return usage_error(&error);
    }
    options->normalize = true; /* lambdas are numbered anew in each run */
    if (!*options->title) {
        snprintf(options->title, sizeof options->title, "%s → %s", name_in_path(arguments->words[BEFORE]),
                 name_in_path(arguments->words[AFTER]));
    }
    bool found =
        load_side(&arguments->words[BEFORE], options, page, &profiles[BEFORE], &views[BEFORE], &error) &&
        load_side(&arguments->words[AFTER], options, page, &profiles[AFTER], &views[AFTER], &error) &&
        difference_find(&difference, &views[BEFORE], &views[AFTER], &error);
    int status = found ? present(&difference, options, page) : failure(&error);
    difference_free(&difference);
    for (int side = BEFORE; side <= AFTER; side++) {
        view_free(&views[side]);
        profile_free(&profiles[side]);
    }
    return status;
}
