/* File name patterns: %p the pid, %t the local time, %n a serial number, %n{MAX} that modulo MAX,
 * %{NAME} an environment variable, and %% a percent sign. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

bool pattern_expand(const char *pattern, pid_t pid, uint64_t serial, char path[PATH_MAX], Error *error);

/* Anchors a relative pattern in the current directory, so that it means the same in another process. */
bool pattern_make_absolute(char pattern[PATH_MAX], Error *error);

/* Turns a.jfr into a-NUMBER.jfr. */
bool pattern_insert_number(char path[PATH_MAX], uint64_t number, Error *error);
