/* The writer's state for the kinds other than CPU time. Each takes its memory when it is first asked for. */
#pragma once

#include "agent/sources/waits/wait_recorder.h"
#include "agent/sources/wall/wall.h"

/* Set the desk up to its shelf, and zero the rest. */
typedef struct {
    EmitContext context;
    Observations observations;
    LiveSnapshot snapshot;
    Wall wall;
    Waiters waiters;
} Others;

/* Gets ready for the kinds, and opens their accounts. If memory runs out it does nothing, and returns false. */
bool others_prepare(Others *others, const Options *options, const KindSet *kinds, LiveTable *table);

void others_free(Others *others);
