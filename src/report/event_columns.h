/* The events of one type as rows of a grid. A struct within the event has a column for each member, as in
 * "heapSpace.start". A thread, class, method or stack is one cell, with its name. */
#pragma once

#include "report/event_json.h"
#include "report/grid.h"

/* Set `grid` and `json`. The rest starts as zero. */
typedef struct {
    Grid *grid;
    EventJson *json; /* for arrays, and constants that have no name */

    Interner names;  /* of the columns */
    Buffer sources;  /* for each column, where the bound type has it */
    bool has_others; /* a later chunk had fields that the first lacked */
    Buffer cell;
} EventColumns;

/* Call it for each chunk's type. The columns are those of the last type that is bound before the heading is
 * written, and stay the same from then on. */
void event_columns_bind(EventColumns *columns, const Chunk *chunk, const Type *type);

/* Does nothing after the first time. */
void event_columns_write_heading(EventColumns *columns);
void event_columns_write(EventColumns *columns, const Chunk *chunk, EventRecord event);
void event_columns_free(EventColumns *columns);
