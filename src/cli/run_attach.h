/* HotSpot exits if it is given a native agent and told to write a CDS archive. It does let one be attached, so
 * that is what `jplumb run` does where it finds such a flag. */
#pragma once

#include "base/options.h"
#include "base/table.h"

/* Looks in the command's words, the environment, and the scripts and option files that those name. Returns the
 * flag, or NULL. */
const char *run_find_archive_flag(char *const *words);

/* Set the first three, and zero the rest. */
typedef struct {
    const char *library;
    const Options *options; /* of the agents */
    const char *mark;       /* NAME=VALUE, in the environment of the processes that are ours */
    Table processes;
} Attacher;

/* Call it often: attaches to each of our JVMs that has started since. */
void attacher_poll(Attacher *attacher);
