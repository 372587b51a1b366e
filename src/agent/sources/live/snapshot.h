/* Remembers where the tracked objects were allocated, and from time to time lists those that are alive.
 * Each census is whole in itself, so any file of a rotation shows the heap. For the writer alone. */
#pragma once

#include "agent/sources/live/live_table.h"
#include "agent/writer/emit_context.h"

/* A zeroed Census is off. */
typedef struct {
    Desk *desk;
    Tracker *tracker;
    struct Origin *origins; /* one for each of the tracker's places */
    uint32_t collected;     /* the tracker's, at the last census */
    uint64_t first, last;   /* ticks */
} Census;

/* What it keeps for each of the tracker's places. */
enum { CENSUS_BYTES_FOR_AN_OBJECT = 32 };

bool census_init(Census *census, Desk *desk, Tracker *tracker);
void census_free(Census *census);

void census_enrol(Census *census, const Observation *allocation, uint32_t slot);

typedef enum { CENSUS_IF_DUE, CENSUS_FOR_DUMP, CENSUS_ENDING_FILE } CensusOccasion;

/* Call before each flush. */
void census_take(Census *census, uint64_t ticks, CensusOccasion occasion);
