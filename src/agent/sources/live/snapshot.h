/* Remembers where the tracked objects were allocated, and from time to time lists those that are alive.
 * Each census is whole in itself, so any file of a rotation shows the heap. For the writer alone. */
#pragma once

#include "agent/sources/live/live_table.h"
#include "agent/writer/emit_context.h"

/* A zeroed LiveSnapshot is off. */
typedef struct {
    EmitContext *context;
    LiveTable *table;
    struct Origin *origins; /* one for each of the tracker's places */
    uint32_t collected;     /* the tracker's, at the last census */
    uint64_t first, last;   /* ticks */
} LiveSnapshot;

/* What it keeps for each of the tracker's places. */
enum { SNAPSHOT_BYTES_FOR_AN_OBJECT = 32 };

bool snapshot_init(LiveSnapshot *snapshot, EmitContext *context, LiveTable *table);
void snapshot_free(LiveSnapshot *snapshot);

void snapshot_add(LiveSnapshot *snapshot, const Event *allocation, uint32_t slot);

typedef enum { SNAPSHOT_IF_DUE, SNAPSHOT_FOR_DUMP, SNAPSHOT_ENDING_FILE } CensusOccasion;

/* Call before each flush. */
void snapshot_take(LiveSnapshot *snapshot, uint64_t ticks, CensusOccasion occasion);
