/* Writes the events for what the samplers of other kinds have put in the rings. For the writer alone. */
#pragma once

#include "record/census.h"

enum { REMEMBERED_HOLDERS = 256 };

/* Set the first three and zero the rest. */
typedef struct {
    Desk *desk;
    Census *census;
    uint64_t wall_interval;
    uint32_t slot_of_holder[REMEMBERED_HOLDERS]; /* a guess, by Java id */
} Observations;

/* Returns their number. */
size_t observations_drain(Observations *observations, RingSet *rings);
