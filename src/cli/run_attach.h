/* HotSpot exits if it is given a native agent and told to write a CDS archive. It does let one be attached, so
 * that is what `jplumb run` does where it finds such a flag. */
#pragma once

#include "base/table.h"
#include "options/options.h"

/* Looks in the command's words, the environment, and the scripts and option files that those name. Returns the
 * flag, or NULL. */
const char *run_find_archive_flag(char *const *words);

/* The caller sets the fields before `processes`, which starts as zero. */
typedef struct {
    char library[PATH_MAX];
    Options options;  /* of the agents */
    bool attaches;    /* false if the agents are loaded at the start, so that processes are only tracked */
    const char *mark; /* a text in the environment of the processes that we launched */
    Table processes;
} Attacher;

/* Call it often: it attaches to each of our JVMs that has started since the last call. Unless `pids` is NULL,
 * appends the pids of our processes that it has not attached to. Returns whether a process may yet turn out to
 * be ours. */
bool attacher_poll(Attacher *attacher, Buffer *pids);
