/* Errors are sentences for the user. A function that can fail returns false and fills an Error. */
#pragma once

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    char text[1024];
} Error;

/* Sets the text, which may quote the error's own earlier text. Leaves errno as it was. */
void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return fail(error, "cannot open %s: %m", path);` */
#define fail(...) (error_set(__VA_ARGS__), false)
