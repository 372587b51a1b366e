/* `jplumb events`: prints events of any type as they are read, or lists the types. It builds no profile, so it
 * holds only the reader's two chunks. event_json.h writes JSON lines, and event_columns.h tables and CSV. */
#pragma once

#include "profile/time_range.h"
#include "report/event_columns.h"

typedef enum { EVENTS_AS_TABLE, EVENTS_AS_CSV, EVENTS_AS_JSON } EventFormat;

typedef struct {
    const char *types; /* names between commas, in which * matches any text; NULL to list the types */
    EventFormat format;
    TimeRange range;    /* of the events' starts */
    uint64_t most_rows; /* 0 for all */
    uint64_t most_frames;
} EventRequest;

typedef struct {
    EventRequest request;
    Sink *out;
    Warnings *warnings;
    bool has_match; /* the recording declares a type that was asked for */
    uint64_t printed, damaged;

    Interner names; /* of the event types that were declared */
    Interner labels;
    Buffer tallies; /* one for each name */
    uint32_t shown; /* in a table or CSV, the name of the one type that is printed */
    EventJson json;
    Grid grid;
    EventColumns columns;
} EventPrinter;

/* The printer must stay at its address. */
void event_printer_init(EventPrinter *printer, EventRequest request, Sink *out, Warnings *warnings);

/* A ChunkVisitor's function. It also returns false, with no error, once event_printer_is_done. */
bool event_printer_add_chunk(void *printer, const Chunk *chunk, Error *error);

/* Whether it has printed all that was asked for, or the output has failed. */
bool event_printer_is_done(const EventPrinter *printer);

/* Writes the rest. Fails if no type has the name, and then suggests others. */
bool event_printer_finish(EventPrinter *printer, Error *error);
void event_printer_free(EventPrinter *printer);
