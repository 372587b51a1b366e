/* Makes the report's page with what only the command can add: source, and machine code. */
#pragma once

#include "base/sink.h"
#include "cli/inputs.h"

/* Refuses --sources if a path can't be read, or if `output`, the name of the result, is not that of a page. */
bool page_check(const Options *options, const char *output, Error *error);

bool page_write(Inputs *inputs, const Options *options, Sink *out, Error *error);
