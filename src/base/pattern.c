#include "base/pattern.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/libc.h"

/* Moves the buffer's text into `path`. */
static bool finish(Buffer *text, char path[PATH_MAX], Error *error) {
    buffer_append_byte(text, '\0');
    bool moved =
        (!text->failed || fail(error, "out of memory")) &&
        (text->size <= PATH_MAX || fail(error, "the file's name is longer than %d bytes", PATH_MAX - 1));
    if (moved) {
        memcpy(path, text->data, text->size);
    }
    buffer_free(text);
    return moved;
}

static void append_time(Buffer *out) {
    time_t now = time(NULL);
    struct tm local;
    char text[32];
    buffer_append(out, text, strftime(text, sizeof text, "%Y%m%d-%H%M%S", localtime_r(&now, &local)));
}

/* Expands what follows a percent sign. Returns the rest of the pattern, or NULL. */
static const char *expand_one(const char *at, pid_t pid, uint64_t serial, Buffer *out, Error *error) {
    char inner[256];
    int length = 0;
    if (sscanf(at, "{%255[^}]}%n", inner, &length) == 1 && length) {
        const char *value = getenv(inner);
        if (!value) {
            error_set(error, "the file's name uses %%{%s}, which is not set", inner);
            return NULL;
        }
        buffer_printf(out, "%s", value);
        return at + length;
    }
    if (sscanf(at, "n{%9[0-9]}%n", inner, &length) == 1 && length) {
        uint64_t modulus = strtoull(inner, NULL, 10);
        buffer_printf(out, "%" PRIu64, modulus ? serial % modulus : serial);
        return at + length;
    }
    switch (*at) {
    case 'p': buffer_printf(out, "%d", pid); break;
    case 'n': buffer_printf(out, "%" PRIu64, serial); break;
    case 't': append_time(out); break;
    case '%': buffer_append_byte(out, '%'); break;
    default:
        error_set(error,
                  "the file's name holds '%%%.1s'; use %%p, %%t, %%n, %%{NAME}, or %%%% for a percent sign",
                  at);
        return NULL;
    }
    return at + 1;
}

bool pattern_expand(const char *pattern, pid_t pid, uint64_t serial, char path[PATH_MAX], Error *error) {
    Buffer text = {0};
    for (const char *at = pattern; *at;) {
        if (*at != '%') {
            buffer_append_byte(&text, (uint8_t)*at++);
        } else if (!(at = expand_one(at + 1, pid, serial, &text, error))) {
            buffer_free(&text);
            return false;
        }
    }
    return finish(&text, path, error);
}

bool pattern_make_absolute(char pattern[PATH_MAX], Error *error) {
    char path[PATH_MAX];
    if (!pattern_expand(pattern, 0, 0, path, error)) {
        return false;
    }
    if (*path == '/') {
        return true;
    }
    /* No shell expands the tilde of `file=~/a.jfr`. */
    const char *home = strncmp(pattern, "~/", 2) == 0 ? getenv("HOME") : NULL;
    const char *base = home ? home : getcwd(path, sizeof path);
    if (!base) {
        return fail(error, "cannot find the current directory: %m");
    }
    Buffer text = {0};
    for (; *base; base++) {
        buffer_printf(&text, *base == '%' ? "%%%c" : "%c", *base);
    }
    buffer_printf(&text, "%s%s", text_is(buffer_text(&text), "/") ? "" : "/", pattern + (home ? 2 : 0));
    return finish(&text, pattern, error);
}

bool pattern_insert_number(char path[PATH_MAX], uint64_t number, Error *error) {
    const char *suffix = strrchr(name_in_path(path), '.');
    suffix = suffix ? suffix : path + strlen(path);
    Buffer text = {0};
    buffer_printf(&text, "%.*s-%" PRIu64 "%s", (int)(suffix - path), path, number, suffix);
    return finish(&text, path, error);
}
