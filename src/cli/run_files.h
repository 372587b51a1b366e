/* The files of `jplumb run`: what the agents are to call them, and what becomes of them when the program ends.
 */
#pragma once

#include <sys/types.h>

#include "options/options.h"

typedef struct {
    Options *options;
    Format format;
    bool converts;
    int list; /* in which the agents note their files, each ended by a NUL */
    char list_path[PATH_MAX];
} Run;

/* The agents write JFR. If it is to be converted, this follows the output's name. */
#define RUN_INTERIM_MARK ".jplumb-run"
#define RUN_INTERIM_SUFFIX RUN_INTERIM_MARK ".jfr"

/* Refuses an output that could not be written at the end. */
bool run_check_output(const Run *run, Error *error);

bool run_has_file_of(const Run *run, pid_t jvm);

/* Shows the hot methods, names and converts the files, and says where they are. */
bool run_deliver_files(const Run *run);
