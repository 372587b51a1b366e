/* Where a result goes: a file that appears whole or not at all, gzipped if its name says so, or - for standard
 * output. */
#pragma once

#include "base/sink.h"
#include "cli/inputs.h"
#include "os/file_rule.h"

typedef struct {
    Sink sink;
    const char *name;
    int fd;
    TempFile temp; /* its descriptor is -1 for standard output and devices */
    const ReplacePolicy *policy;
    struct archive *compressor;
} Output;

/* If `recorded_as` is FORMAT_JFR, the output is the only copy of a recording, and may move an earlier one
 * aside. Otherwise it is derived from recordings, and may not replace one. */
ReplacePolicy output_policy(const Options *options, Format recorded_as);

/* The Output and the policy must stay at their addresses until output_close. */
bool output_open(Output *output, const char *path, const ReplacePolicy *policy, Error *error);

/* Publishes the file if `complete`, and else discards it. Returns whether it was published. */
bool output_close(Output *output, bool complete, Error *error);

/* Converts the inputs into the file. */
bool output_convert(Inputs *inputs, const Options *options, Format format, const char *path,
                    const ReplacePolicy *policy, Error *error);

/* Appends the table of hot methods, or its JSON form. */
bool output_top(Inputs *inputs, const Options *options, bool colour, Buffer *out, Error *error);

/* Removes the temporary file if a signal ends the command before it is published. NULL forgets it. */
void output_remove_if_killed(const TempFile *temp);

/* A mapped file that shrinks raises SIGBUS. After this call that is an error like any other. */
void output_fail_if_input_is_lost(void);
