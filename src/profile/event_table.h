/* The events of any one type, as a table: a row for each event, and a column for each field.
 *
 * A new view of a recording needs no code in the loader. It puts an EventQuery in the profile's Detail, and
 * after loading reads the table: as rows, as intervals (each row's time), or as one field's values over time.
 * report/html.c does so for GC pauses. Only the types that are asked for are collected, only within --from and
 * --to, and only up to the query's number of rows. Strings, threads and stacks are the profile's numbers.
 *
 * The two lookups are in profile.h, and each can give NULL:
 *
 *     static const EventQuery loads = {"jdk.CPULoad", .most_rows = 100000, .with_fields = true};
 *     Detail detail = {.queries = &loads, .query_count = 1};    (for profile_init)
 *     EventTable *table = profile_event_table(profile, text_of(loads.type));
 *     const EventColumn *user = profile_event_column(profile, table, "jvmUser");
 *     double first = event_column_value(user, 0).real; */
#pragma once

#include "base/buffer.h"
#include "profile/time_range.h"

typedef struct {
    const char *type;                            /* as in "jdk.CPULoad" */
    size_t most_rows;                            /* later events are only counted */
    bool with_threads, with_stacks, with_fields; /* each costs memory; without, a row has only its time */
    const char *text_from; /* if set, texts are kept from these words on, and are empty without them */
} EventQuery;

/* With the query's rows, these bound a table's memory. Further fields are left out, and longer texts are cut.
 */
enum { MOST_EVENT_COLUMNS = 64, LONGEST_COLUMN_TEXT = 1024, LONGEST_EXCERPT = 16384 };

typedef enum {
    COLUMN_INTEGER,
    COLUMN_REAL,
    COLUMN_BOOLEAN, /* an integer, 0 or 1 */
    COLUMN_TEXT,    /* also the name of a class, a method, a thread or another constant */
    COLUMN_OPAQUE,  /* an array or a struct, whose values are not kept */
} ColumnType;

/* Recordings have many units of time. All become nanoseconds here. */
typedef enum {
    COLUMN_UNIT_NONE,
    COLUMN_UNIT_NANOSECONDS,
    COLUMN_UNIT_TIMESTAMP, /* nanoseconds since 1970 */
    COLUMN_UNIT_BYTES,
    COLUMN_UNIT_BITS,
    COLUMN_UNIT_FRACTION, /* 1 is 100% */
} ColumnUnit;

typedef struct {
    uint32_t name, jfr_type; /* strings, as in "heapUsed" and "long" */
    ColumnType type;
    ColumnUnit unit;
    bool is_per_second;
} EventField;

/* It is zero in a row whose chunk did not have the field. */
typedef union {
    int64_t integer;
    double real;
    uint32_t string;
} EventValue;

typedef struct {
    EventField field;
    Buffer values; /* EventValue, for each row */
} EventColumn;

typedef struct {
    TimeRange time;         /* an event without a duration ends when it starts */
    uint32_t thread, stack; /* 0 if it has none, if they were not asked for, or if the stack is filtered out */
} EventRow;

/* Set `query` and zero the rest. */
typedef struct {
    EventQuery query;
    Buffer rows;      /* EventRow, in the order of the file, which is not always that of time */
    Buffer columns;   /* EventColumn: the fields other than the start, duration, thread and stack */
    uint64_t dropped; /* events beyond the query's rows */
    bool failed;      /* memory ran out */
} EventTable;

static inline size_t event_table_count(const EventTable *table) {
    return BUFFER_COUNT(&table->rows, EventRow);
}

static inline EventRow event_table_row(const EventTable *table, size_t row) {
    return BUFFER_ITEMS(&table->rows, EventRow)[row];
}

static inline size_t event_table_count_columns(const EventTable *table) {
    return BUFFER_COUNT(&table->columns, EventColumn);
}

static inline const EventColumn *event_table_column(const EventTable *table, size_t column) {
    return BUFFER_ITEMS(&table->columns, EventColumn) + column;
}

static inline EventValue event_column_value(const EventColumn *column, size_t row) {
    return BUFFER_ITEMS(&column->values, EventValue)[row];
}

typedef struct {
    uint64_t time; /* the event's start */
    double value;
} EventPoint;

/* Fills an empty buffer with a column's EventPoints, by time. It stays empty unless the column is numeric. */
void event_table_points(const EventTable *table, const EventColumn *column, Buffer *points);

/* For the loader. Returns the column's index, or -1 if there is no room for another. */
int event_table_add_column(EventTable *table, EventField field);

/* Adds a row whose values are zero, for event_table_set to fill. False if it was not added. */
bool event_table_add_row(EventTable *table, EventRow row);

/* Sets a value in the last row. */
void event_table_set(EventTable *table, int column, EventValue value);

void event_table_free(EventTable *table);
