/* Saves a recording, or its recent part, to the file that a dump or a stop names, in the format that it asks
 * for. */
#pragma once

#include "agent/writer/writer.h"
#include "base/sink.h"

/* Refuses a file whose name or format asks for what the agent can't write. */
bool output_check_format(const Options *options, Error *error);

/* Whether the options name a file that is not JFR. The recording then goes to that name plus INTERIM_SUFFIX,
 * and is converted and deleted at the stop. So if the JVM is killed, or exits before that is done, the
 * recording is left. */
bool output_is_converted(const Options *options);
#define INTERIM_SUFFIX ".jfr"

/* Refuses, before the recording starts, a converted file that could not be written at its end. */
bool output_check_writable(const Options *options, Error *error);

/* `file` is an empty file to use in place of the named one, or -1. If the name is that of the file being
 * recorded to, there is nothing to do, and `file` stays empty. `is_final` says that this is the final output: a
 * stopped recording's own converted file. */
bool output_save(const ResumeState *recording, const Options *options, int file, bool is_final, Error *error);

/* For the JVM's exit: if the final output is still being made, deletes its temporary file, and logs where the
 * recording is. */
void output_abandon(void);

/* Writes the profile of a dump in the format that the options ask for, and finishes the sink. */
bool output_write_profile(int recording, const Options *options, Sink *out, Error *error);

/* Puts a reply in the named file. */
bool output_save_text(const Options *options, Text text, Error *error);
