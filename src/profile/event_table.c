#include "profile/event_table.h"

static EventColumn *columns_of(const EventTable *table) {
    return BUFFER_ITEMS(&table->columns, EventColumn);
}

/* JDKs differ in their fields, so a table has the union of those of its chunks. */
int event_table_add_column(EventTable *table, EventField field) {
    int count = (int)event_table_count_columns(table);
    for (int i = 0; i < count; i++) {
        EventField known = columns_of(table)[i].field;
        if (known.name == field.name && known.type == field.type && known.unit == field.unit &&
            known.is_per_second == field.is_per_second) {
            return i;
        }
    }
    if (count == MOST_EVENT_COLUMNS) {
        return -1;
    }
    EventColumn *column = buffer_extend(&table->columns, sizeof *column);
    if (column) {
        column->field = field;
    }
    table->failed |= !column || !buffer_extend(&column->values, event_table_count(table) * sizeof(EventValue));
    return table->failed ? -1 : count;
}

bool event_table_add_row(EventTable *table, EventRow row) {
    if (event_table_count(table) >= table->query.most_rows) {
        table->dropped++;
        return false;
    }
    for (size_t i = 0; i < event_table_count_columns(table); i++) {
        table->failed |= !buffer_extend(&columns_of(table)[i].values, sizeof(EventValue));
    }
    if (!table->failed) {
        buffer_append(&table->rows, &row, sizeof row);
        table->failed = table->rows.failed;
    }
    return !table->failed;
}

void event_table_set(EventTable *table, int column, EventValue value) {
    BUFFER_ITEMS(&columns_of(table)[column].values, EventValue)[event_table_count(table) - 1] = value;
}

static int by_time(const void *left, const void *right, void *unused) {
    (void)unused;
    const EventPoint *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void event_table_points(const EventTable *table, const EventColumn *column, Buffer *points) {
    ColumnType type = column->field.type;
    for (size_t row = 0; type != COLUMN_TEXT && type != COLUMN_OPAQUE && row < event_table_count(table);
         row++) {
        EventValue value = event_column_value(column, row);
        EventPoint point = {event_table_row(table, row).time.start,
                            type == COLUMN_REAL ? value.real : (double)value.integer};
        buffer_append(points, &point, sizeof point);
    }
    buffer_sort(points, sizeof(EventPoint), by_time, NULL);
}

void event_table_free(EventTable *table) {
    for (size_t i = 0; i < event_table_count_columns(table); i++) {
        buffer_free(&columns_of(table)[i].values);
    }
    buffer_free(&table->columns);
    buffer_free(&table->rows);
}
