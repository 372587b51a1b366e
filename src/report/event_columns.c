#include "report/event_columns.h"

#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/value.h"

enum { MOST_COLUMNS = 1000, MOST_LEVELS = 4, LONGEST_NAME = 200, LONGEST_STACK = 4 * MEGABYTE };

/* The positions of the members that lead to a column's value. No levels: this chunk lacks it. */
typedef struct {
    uint32_t positions[MOST_LEVELS];
    uint32_t levels;
} ColumnSource;

typedef struct {
    EventColumns *columns;
    const Types *types;
    Buffer name;
    size_t visited;
} ColumnSearch;

static void add_column(ColumnSearch *search, ColumnSource source) {
    EventColumns *columns = search->columns;
    bool is_fixed = columns->grid->rows;
    size_t count = BUFFER_COUNT(&columns->sources, ColumnSource);
    uint32_t number = 0;
    for (uint32_t i = 1; is_fixed && !number && i <= count; i++) {
        number = text_compare(interner_get(&columns->names, i), buffer_text(&search->name)) ? 0 : i;
    }
    if (number) {
        BUFFER_ITEMS(&columns->sources, ColumnSource)[number - 1] = source;
    } else if (!is_fixed && interner_add_text(&columns->names, buffer_text(&search->name)) > count) {
        buffer_append(&columns->sources, &source, sizeof source);
    } else {
        columns->has_others = true;
    }
}

static void add_member(ColumnSearch *search, const Type *type, uint32_t position, ColumnSource source) {
    const Member *member = &type->members[position];
    Text name = interner_get(&search->types->names, member->name);
    size_t outer = search->name.size;
    if (++search->visited > MOST_COLUMNS) {
        search->columns->has_others = true;
        return;
    }
    buffer_append(&search->name, ".", source.levels > 0);
    buffer_append(&search->name, name.data, MIN(name.size, LONGEST_NAME));
    source.positions[source.levels++] = position;
    if (member->encoding == ENCODING_STRUCT && member->type && !member->type->is_simple && !member->array &&
        source.levels < MOST_LEVELS) {
        for (uint32_t i = 0; i < member->type->member_count && search->visited <= MOST_COLUMNS; i++) {
            add_member(search, member->type, i, source);
        }
    } else {
        add_column(search, source);
    }
    search->name.size = MIN(outer, search->name.size);
}

/* The stack comes last, as it is by far the widest. */
void event_columns_bind(EventColumns *columns, const Chunk *chunk, const Type *type) {
    ColumnSearch search = {columns, &chunk->types, .visited = 0};
    int stack = types_member(&chunk->types, type, "stackTrace");
    if (!columns->grid->rows) {
        interner_free(&columns->names);
        buffer_clear(&columns->sources);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&columns->sources, ColumnSource); i++) {
        BUFFER_ITEMS(&columns->sources, ColumnSource)[i].levels = 0;
    }
    for (uint32_t i = 0; i < type->member_count; i++) {
        if ((int)i != stack) {
            add_member(&search, type, i, (ColumnSource){.levels = 0});
        }
    }
    if (stack >= 0) {
        add_member(&search, type, (uint32_t)stack, (ColumnSource){.levels = 0});
    }
    columns->grid->out->text.failed |= search.name.failed || columns->sources.failed;
    buffer_free(&search.name);
}

void event_columns_write_heading(EventColumns *columns) {
    size_t count = columns->grid->rows ? 0 : BUFFER_COUNT(&columns->sources, ColumnSource);
    for (uint32_t number = 1; number <= count; number++) {
        grid_add(columns->grid, interner_get(&columns->names, number), false);
    }
    if (count) {
        grid_end_row(columns->grid);
    }
}

static void write_class(const Chunk *chunk, Datum class, Buffer *out) {
    size_t start = out->size;
    datum_write(datum_member(chunk, class, "name"), out);
    for (size_t i = start; i < out->size; i++) {
        out->data[i] = out->data[i] == '/' ? '.' : out->data[i];
    }
}

static void write_method(const Chunk *chunk, Datum method, Buffer *out) {
    size_t start = out->size;
    write_class(chunk, datum_member(chunk, method, "type|class"), out);
    buffer_append(out, ".", out->size > start);
    datum_write(datum_member(chunk, method, "name"), out);
}

static void write_stack(const Chunk *chunk, Datum frames, uint64_t most, Buffer *out) {
    for (uint64_t i = 0; i < MIN((uint64_t)frames.number, most) && out->size < LONGEST_STACK; i++) {
        Datum frame = datum_read_element(chunk, &frames);
        Datum line = datum_member(chunk, frame, "lineNumber|line");
        buffer_append(out, ";", i > 0);
        write_method(chunk, datum_member(chunk, frame, "method"), out);
        if (line.kind == DATUM_INTEGER && line.number > 0) {
            buffer_append_byte(out, ':');
            datum_write(line, out);
        }
    }
}

/* Goes by a constant's members, as the names of types differ between formats. */
static void write_struct(EventColumns *columns, const Chunk *chunk, Datum datum) {
    const Types *types = &chunk->types;
    Buffer *out = &columns->cell;
    Datum frames = datum_member(chunk, datum, "frames"), name = datum_member(chunk, datum, "javaName|name");
    Datum owner = datum_member(chunk, datum, "type");
    name = name.kind == DATUM_NULL ? datum_member(chunk, datum, "osName") : name;
    if (frames.kind == DATUM_ARRAY) {
        write_stack(chunk, frames, columns->json->most_frames, out);
    } else if (types_member(types, datum.type, "descriptor|signature") >= 0) {
        write_method(chunk, datum, out);
    } else if (name.kind == DATUM_STRING && types_member(types, datum.type, "javaName|osName") < 0 &&
               types_member(types, datum.type, "modifiers|exported") >= 0) {
        write_class(chunk, datum, out);
    } else if (name.kind == DATUM_STRING) {
        datum_write(name, out);
    } else if (owner.kind == DATUM_STRUCT && types_member(types, owner.type, "name") >= 0) {
        write_class(chunk, owner, out); /* of an old object, or of a class loader with no name */
    } else {
        event_json_write_datum(columns->json, chunk, datum, out);
    }
}

static void write_rounded(QuantityKind kind, int64_t amount, Buffer *out) {
    buffer_printf(out, "%s%s", amount < 0 ? "-" : "",
                  amount ? quantity_rounded(kind, amount < 0 ? 0 - (uint64_t)amount : (uint64_t)amount).text
                         : "0");
}

/* For people: times to the millisecond, and amounts in their units. */
static void write_readable(Datum datum, Buffer *out) {
    MemberUnit unit = datum.member ? datum.member->unit : UNIT_NONE;
    bool is_real = datum.kind == DATUM_FLOAT || datum.kind == DATUM_DOUBLE;
    if (datum.kind == DATUM_DURATION && datum.number == INT64_MAX) {
        buffer_printf(out, "forever");
    } else if (datum.kind == DATUM_DURATION) {
        write_rounded(QUANTITY_DURATION, datum.number, out);
    } else if (datum.kind == DATUM_INTEGER && unit == UNIT_BYTES && datum.number >= 0) {
        write_rounded(QUANTITY_SIZE, datum.number, out);
        buffer_printf(out, "%s", datum.member->is_per_second ? "/s" : "");
    } else if (is_real) {
        buffer_printf(out, unit == UNIT_FRACTION ? "%.1f%%" : "%g",
                      unit == UNIT_FRACTION ? 100 * datum.real : datum.real);
    } else {
        datum_write(datum, out);
    }
    if (datum.kind == DATUM_TIME && !out->failed) {
        out->size -= strlen("000000Z");
        buffer_append_byte(out, 'Z');
    }
}

static Datum find_value(const Chunk *chunk, EventRecord event, ColumnSource source) {
    Datum datum = {source.levels ? DATUM_STRUCT : DATUM_NULL, .type = event.type, .at = event.body};
    for (uint32_t level = 0; level < source.levels && datum.kind == DATUM_STRUCT; level++) {
        for (uint32_t i = 0; i < source.positions[level]; i++) {
            member_read(chunk, &datum.at, &datum.type->members[i], 0);
        }
        datum = datum_read(chunk, &datum.type->members[source.positions[level]], &datum.at);
    }
    return datum;
}

void event_columns_write(EventColumns *columns, const Chunk *chunk, EventRecord event) {
    Grid *grid = columns->grid;
    event_columns_write_heading(columns);
    for (size_t i = 0; i < BUFFER_COUNT(&columns->sources, ColumnSource) && !*grid->out->error.text; i++) {
        Datum datum = find_value(chunk, event, BUFFER_ITEMS(&columns->sources, ColumnSource)[i]);
        buffer_clear(&columns->cell);
        if (datum.kind == DATUM_STRUCT) {
            write_struct(columns, chunk, datum);
        } else if (datum.kind == DATUM_ARRAY) {
            event_json_write_datum(columns->json, chunk, datum, &columns->cell);
        } else {
            (grid->is_csv ? datum_write : write_readable)(datum, &columns->cell);
        }
        grid->out->text.failed |= columns->cell.failed;
        grid_add(grid, buffer_text(&columns->cell),
                 datum.kind == DATUM_INTEGER || datum.kind == DATUM_DURATION || datum.kind == DATUM_FLOAT ||
                     datum.kind == DATUM_DOUBLE);
        sink_spill(grid->out);
    }
    grid_end_row(grid);
}

void event_columns_free(EventColumns *columns) {
    interner_free(&columns->names);
    buffer_free(&columns->sources);
    buffer_free(&columns->cell);
}
