#include "base/pattern.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/min_max.h"

enum { FIELD_PID = 1, FIELD_SERIAL, FIELD_TIME };
enum { MOST_DIGITS = 18 };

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

typedef struct {
    pid_t pid;
    uint64_t serial;
    NameShape *shape; /* if it is set, a field becomes its control character */
} PatternValues;

static void append_field(char field, PatternValues values, uint64_t modulus, Buffer *out) {
    if (values.shape) {
        values.shape->modulus = field == FIELD_SERIAL ? modulus : values.shape->modulus;
        buffer_append_byte(out, (uint8_t)field);
    } else if (field == FIELD_TIME) {
        append_time(out);
    } else {
        uint64_t number = field == FIELD_PID ? (uint64_t)values.pid : values.serial;
        buffer_printf(out, "%" PRIu64, modulus ? number % modulus : number);
    }
}

/* Expands what follows a percent sign. Returns the rest of the pattern, or NULL. */
static const char *expand_one(const char *at, PatternValues values, Buffer *out, Error *error) {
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
        append_field(FIELD_SERIAL, values, strtoull(inner, NULL, 10), out);
        return at + length;
    }
    switch (*at) {
    case 'p': append_field(FIELD_PID, values, 0, out); break;
    case 'n': append_field(FIELD_SERIAL, values, 0, out); break;
    case 't': append_field(FIELD_TIME, values, 0, out); break;
    case '%': buffer_append_byte(out, '%'); break;
    default:
        error_set(error,
                  "the file's name holds '%%%.1s'; use %%p, %%t, %%n, %%{NAME}, or %%%% for a percent sign",
                  at);
        return NULL;
    }
    return at + 1;
}

static bool expand(const char *pattern, PatternValues values, char path[PATH_MAX], Error *error) {
    Buffer text = {0};
    for (const char *at = pattern; *at;) {
        if (*at != '%') {
            buffer_append_byte(&text, (uint8_t)*at++);
        } else if (!(at = expand_one(at + 1, values, &text, error))) {
            buffer_free(&text);
            return false;
        }
    }
    return finish(&text, path, error);
}

bool pattern_expand(const char *pattern, pid_t pid, uint64_t serial, char path[PATH_MAX], Error *error) {
    return expand(pattern, (PatternValues){pid, serial, NULL}, path, error);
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

static char *suffix_of(const char *path) {
    const char *name = name_in_path(path), *last = strrchr(name, '.');
    const char *inner = last && strcmp(last, ".gz") == 0 ? memrchr(name, '.', (size_t)(last - name)) : NULL;
    return (char *)(inner ? inner : last ? last : path + strlen(path));
}

bool pattern_insert_number(char path[PATH_MAX], const char *mark, uint64_t number, Error *error) {
    const char *suffix = suffix_of(path);
    Buffer text = {0};
    buffer_printf(&text, "%.*s%s%" PRIu64 "%s", (int)(suffix - path), path, mark, number, suffix);
    return finish(&text, path, error);
}

static uint64_t strip_number_before(const char *name, char *end, const char *mark) {
    char *digits = end;
    while (digits > name && isdigit((unsigned char)digits[-1])) {
        digits--;
    }
    uint64_t number = strtoull(digits, NULL, 10);
    if (!number || end - digits > MOST_DIGITS || !text_ends_with((Text){name, (size_t)(digits - name)}, mark)) {
        return 0;
    }
    memmove(digits - strlen(mark), end, strlen(end) + 1);
    return number;
}

/* If the mark begins with a dot and the name had no suffix, the mark and the number look like a suffix. So the
 * name's very end is tried too. */
uint64_t pattern_strip_number(char *name, const char *mark) {
    uint64_t number = strip_number_before(name, suffix_of(name), mark);
    return number || *mark != '.' ? number : strip_number_before(name, name + strlen(name), mark);
}

void pattern_shape(const char *pattern, NameShape *shape) {
    char path[PATH_MAX] = "";
    *shape = (NameShape){0};
    expand(pattern, (PatternValues){.shape = shape}, path, &(Error){""});
    snprintf(shape->name, sizeof shape->name, "%.*s", NAME_MAX, name_in_path(path));
    shape->has_time = strchr(shape->name, FIELD_TIME) != NULL;
    shape->has_serial = strchr(shape->name, FIELD_SERIAL) != NULL;
    shape->has_fields = shape->has_time || shape->has_serial || strchr(shape->name, FIELD_PID);
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

static bool rest_matches(const NameShape *shape, const char *at, const char *name, pid_t pid,
                         uint64_t *serial) {
    enum { DATE = 8, TIME = 6 };
    for (; *at != FIELD_PID && *at != FIELD_SERIAL; at++) {
        if (*at == FIELD_TIME && count_digits(name) >= DATE && name[DATE] == '-' &&
            count_digits(name + DATE + 1) >= TIME) {
            name += DATE + 1 + TIME;
        } else if (*at != *name++) {
            return false;
        } else if (!*at) {
            return true;
        }
    }
    uint64_t number = 0;
    size_t most = *name == '0' ? 1 : MIN(count_digits(name), MOST_DIGITS); /* we write no leading zeros */
    for (size_t length = 1; length <= most; length++) {
        number = 10 * number + (uint64_t)(name[length - 1] - '0');
        bool fits =
            *at == FIELD_PID ? !pid || number == (uint64_t)pid : !shape->modulus || number < shape->modulus;
        if (fits && rest_matches(shape, at + 1, name + length, pid, serial)) {
            *serial = *at == FIELD_SERIAL ? number : *serial;
            return true;
        }
    }
    return false;
}

bool shape_matches(const NameShape *shape, const char *name, pid_t pid, uint64_t *serial) {
    return rest_matches(shape, shape->name, name, pid, serial);
}
