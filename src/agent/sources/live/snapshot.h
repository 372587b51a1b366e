/* Remembers where the tracked objects were allocated, and from time to time lists those that are alive. Each
 * such snapshot is complete, so any file of a rotation shows the heap. It ends with a jplumb.Census event. */
#pragma once

#include "agent/sources/live/live_table.h"
#include "agent/writer/emit_context.h"

typedef struct {
    LiveTable *table;
    struct ObjectOrigin *origins; /* one for each entry of the table */

    /* The writer's. */
    EmitContext *context;      /* NULL while the source is off */
    uint32_t collected_epochs; /* the table's, at the last snapshot */
    uint64_t first, last;      /* in ticks: the first flush, and the last snapshot */
} LiveSnapshot;

/* The size of an ObjectOrigin. */
enum { SNAPSHOT_BYTES_PER_OBJECT = 32 };

bool snapshot_init(LiveSnapshot *snapshot, LiveTable *table);
void snapshot_free(void *snapshot);

/* The rest is for the writer thread. */

void snapshot_open(void *snapshot, EmitContext *context);

/* Does nothing if the source is off or the handle is zero. */
void snapshot_add(LiveSnapshot *snapshot, const Event *allocation, LiveHandle handle, uint32_t slot);

/* Writes a snapshot for a dump or the end of a file, or else if one is due. */
void snapshot_take(void *snapshot, EmitContext *context, FlushReason reason);
