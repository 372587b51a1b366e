/* Writes the events for what the samplers of other kinds have put in the rings. For the writer alone. */
#pragma once

#include "agent/sources/live/snapshot.h"

enum { REMEMBERED_HOLDERS = 256 };

/* Set the first three and zero the rest. */
typedef struct {
    EmitContext *context;
    LiveSnapshot *snapshot;
    const char *filter;                          /* of the wall clock */
    uint32_t slot_of_holder[REMEMBERED_HOLDERS]; /* a guess, by Java id */
} Observations;

/* Returns their number. */
size_t observations_drain(Observations *observations, RingSet *rings);

/* For what the writer has observed itself. The second also counts it as an event. */
void observations_write(Observations *observations, const Event *sample);
void observations_offer(Observations *observations, const Event *sample);
