/* What the user names as input: files, compressed or not, folders of them, and standard input. */
#pragma once

#include "jfr/reader.h"
#include "profile/profile.h"

/* The caller sets `paths` and `count`. */
typedef struct {
    char *const *paths;
    size_t count;
    int stdin_copy; /* 0, or a seekable descriptor that is read in place of standard input */
} Inputs;

typedef struct {
    bool (*read)(void *state, Stream *stream, Error *error);
    void *state;
    Warnings *warnings; /* for the files of a folder or an archive that can't be read */
} InputReader;

bool inputs_read(Inputs *inputs, InputReader reader, Error *error);
bool inputs_read_descriptor(int fd, const char *name, InputReader reader, Error *error);

/* Reads the inputs to find their time span, and resolves --from and --to. They can be read again afterwards. */
bool inputs_survey(Inputs *inputs, const Options *options, Window *window, TimeRange *whole, Error *error);

/* Reads them into a profile, and prints its warnings. Free the profile even if this fails. */
bool inputs_load(Inputs *inputs, const Options *options, Detail detail, Profile *profile, Error *error);

/* The same for a profile that the caller has initialized, and may have given an auditor. It prints nothing. */
bool inputs_load_into(Inputs *inputs, Profile *profile, Error *error);

/* Chooses the series to show, and says so if there was a choice. */
bool inputs_choose(const Profile *profile, const Series **series, Error *error);

void print_warnings(const Warnings *warnings);
