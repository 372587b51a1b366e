/* What went wrong without stopping the work. A zeroed Warnings is empty. */
#pragma once

#include "base/interner.h"

/* Sentences, each once, numbered from 1. */
typedef Interner Warnings;

/* Past a few dozen, one last warning says that there are more. NULL discards it. */
void warn(Warnings *warnings, const char *format, ...) __attribute__((format(printf, 2, 3)));
