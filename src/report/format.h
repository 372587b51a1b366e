/* Which output a file's name and the options ask for. */
#pragma once

#include "options/options.h"

/* `-o` decides, else the suffix, else the fallback. A fallback of FORMAT_BY_SUFFIX refuses unknown suffixes. */
bool format_of(const Options *options, const char *path, Format fallback, Format *format, Error *error);

/* The same for the file of a recording, which is JFR unless it says otherwise. */
bool format_of_recording(const Options *options, Format *format, Error *error);

/* The usual suffix, with its dot. */
const char *format_suffix(Format format);

/* Whether a sentence may stand in for an empty profile. It would break a file that a program parses. */
bool format_is_for_people(Format format);

/* Whether the name asks for gzip. */
bool format_is_packed(const char *path);
