/* The files of `jplumb run`: what the agents are to call them, and what becomes of them when the program ends.
 */
#pragma once

#include <sys/types.h>

#include "options/options.h"

typedef struct {
    Options *options;
    Format format;
    bool converts;
    int list; /* a file in which the agents note their recordings, each ended by a NUL */
    char list_path[PATH_MAX];
} RunContext;

/* The agents write JFR. If it is to be converted, its name is the output's with this suffix. */
#define RUN_TEMPORARY_MARK ".jplumb-run"
#define RUN_TEMPORARY_SUFFIX RUN_TEMPORARY_MARK ".jfr"

/* Refuses an output that could not be written at the end. */
bool run_check_output(const RunContext *run, Error *error);

bool run_has_file_of(const RunContext *run, pid_t jvm);

/* Shows the hot methods, names and converts the files, and says where they are. */
bool run_finish_files(const RunContext *run);
