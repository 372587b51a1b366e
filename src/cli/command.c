#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/log.h"
#include "base/sink.h"

int failure(const Error *error) {
    log_message(LOG_ERROR, "%s", error->text);
    return EXIT_FAILURE;
}

int usage_error(const Error *error) {
    failure(error);
    return EXIT_USAGE;
}

int print_result(Buffer *text) {
    Error error;
    Sink sink = {sink_write_to_descriptor, &(int){STDOUT_FILENO}, .text = *text};
    *text = (Buffer){0};
    if (!sink_finish(&sink, &error)) {
        error_set(&error, "cannot write the result: %s", error.text);
        return failure(&error);
    }
    return EXIT_SUCCESS;
}

bool wants_colour(int fd) {
    const char *refusal = getenv("NO_COLOR");
    return isatty(fd) && !(refusal && *refusal);
}

bool find_installed(const char *name, char path[PATH_MAX], Error *error) {
    char guess[2 * PATH_MAX];
    if (!realpath((const char *)getauxval(AT_EXECFN), guess)) {
        return fail(error, "cannot find the jplumb command itself: %m");
    }
    snprintf(name_in_path(guess), PATH_MAX, "../%s", name);
    return realpath(guess, path) || fail(error, "cannot find %s: %m", guess);
}
