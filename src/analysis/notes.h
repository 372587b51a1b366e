/* Runs the analyses that apply to a series' kind. It is the one place that says which those are. */
#pragma once

#include "analysis/deadlocks.h"
#include "analysis/holders.h"
#include "analysis/retainers.h"

/* What does not apply is empty. */
typedef struct {
    bool has_leaks, has_call_lengths; /* the latter are in the profile's requests */
    Leaks leaks;
    Retainers retainers;
    LockHolders holders;
    Buffer deadlocks; /* DeadlockEdge */
} Notes;

Notes notes_find(const Profile *profile, const Series *series);

/* Returns false if memory ran out while they were found. */
bool notes_free(Notes *notes);
