/* What `run` and -d print when the recording is done. */
#pragma once

#include "cli/inputs.h"

typedef enum {
    TABLE_NEVER,
    TABLE_IF_ASKED, /* for a kind of sample other than CPU time, or a view of it; or if no code is the user's */
    TABLE_ALWAYS,
} ClosingTable;

typedef struct {
    ClosingTable table;
    bool colour;
    bool omits_warnings; /* they have been printed */
} ClosingStyle;

/* Appends the table of `top` if it is wanted, then the findings in brief, and then the application's hot
 * methods. It prints the recording's warnings. */
bool closing_write(Inputs *inputs, const Options *options, ClosingStyle style, Buffer *out, Error *error);
