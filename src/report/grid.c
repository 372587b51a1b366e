#include "report/grid.h"

#include "base/min_max.h"
#include "base/unicode.h"

enum { ROWS_HELD = 500, WIDEST_CELL = 100, GAP = 2 };

typedef struct {
    size_t width;
    bool is_number;
} GridColumn;

/* A spreadsheet runs text that starts with one of these, even after blanks and inside quotes. */
static bool is_formula(Text text) {
    while (text.size && (uint8_t)*text.data <= ' ') {
        text = text_after(text, 1);
    }
    return text.size && strchr("=+-@", *text.data);
}

/* Line breaks and tabs stay, and other control characters are spelt out, as CSV is shown in terminals too. Some
 * locales split cells at a semicolon, so that is quoted like a comma. */
static void add_csv(Grid *grid, Text cell, bool is_number) {
    Buffer *out = &grid->out->text;
    bool is_quoted = false;
    for (size_t i = 0; i < cell.size; i++) {
        is_quoted |= cell.data[i] && strchr(",;\"\t\n", cell.data[i]);
    }
    buffer_printf(out, "%s%s%s", grid->column ? "," : "", is_quoted ? "\"" : "",
                  !is_number && is_formula(cell) ? "'" : "");
    while (cell.size) {
        size_t plain = 0;
        while (plain < cell.size && !(cell.data[plain] && strchr("\"\t\n", cell.data[plain])) &&
               !text_starts_with(text_after(cell, plain), "\r\n")) {
            plain++;
        }
        unicode_append_printable(out, (Text){cell.data, plain});
        if (plain < cell.size) {
            buffer_append(out, "\"", cell.data[plain] == '"');
            buffer_append_byte(out, (uint8_t)cell.data[plain++]);
        }
        cell = text_after(cell, plain);
    }
    buffer_append(out, "\"", is_quoted);
}

static size_t width_of(Text text) {
    size_t width = 0;
    for (; text.size; width++) {
        unicode_take(&text);
    }
    return width;
}

/* Printable text has no tab or newline, so those end the cells and rows that are held. */
static void hold(Grid *grid, Text cell, bool is_number) {
    buffer_clear(&grid->scratch);
    unicode_append_printable(&grid->scratch, (Text){cell.data, MIN(cell.size, 4 * (size_t)(WIDEST_CELL + 1))});
    Text text = buffer_text(&grid->scratch), rest = text;
    size_t width = 0;
    for (; rest.size && width < WIDEST_CELL; width++) {
        unicode_take(&rest);
    }
    buffer_append(&grid->held, text.data, text.size - rest.size);
    buffer_append_text(&grid->held, text_of(rest.size ? "…\t" : "\t"));
    if (grid->column == BUFFER_COUNT(&grid->columns, GridColumn)) {
        buffer_extend(&grid->columns, sizeof(GridColumn));
    }
    if (!grid->columns.failed) {
        GridColumn *column = BUFFER_ITEMS(&grid->columns, GridColumn) + grid->column;
        column->width = MAX(column->width, width + (rest.size > 0));
        column->is_number |= is_number;
    }
}

static void write_held(Grid *grid) {
    Buffer *out = &grid->out->text;
    const GridColumn *column = BUFFER_ITEMS(&grid->columns, GridColumn);
    out->failed |= grid->held.failed || grid->columns.failed || grid->scratch.failed;
    size_t owed = 0; /* blanks, which are not written at a line's end */
    for (Text rest = buffer_text(&grid->held); rest.size && !out->failed;) {
        if (*rest.data == '\n') {
            buffer_append_byte(out, '\n');
            rest = text_after(rest, 1);
            column = BUFFER_ITEMS(&grid->columns, GridColumn);
            owed = 0;
            continue;
        }
        Text cell = {rest.data, (size_t)((const char *)memchr(rest.data, '\t', rest.size) - rest.data)};
        size_t blanks = column->width - MIN(width_of(cell), column->width);
        owed += column->is_number ? blanks : 0;
        if (cell.size) {
            buffer_printf(out, "%*s%.*s", (int)owed, "", (int)cell.size, cell.data);
            owed = 0;
        }
        owed += (column->is_number ? 0 : blanks) + GAP;
        column++;
        rest = text_after(rest, cell.size + 1);
    }
    buffer_clear(&grid->held);
}

void grid_add(Grid *grid, Text cell, bool is_number) {
    (grid->is_csv ? add_csv : hold)(grid, cell, is_number);
    grid->column++;
}

void grid_end_row(Grid *grid) {
    grid->column = 0;
    buffer_append_text(grid->is_csv ? &grid->out->text : &grid->held, text_of(grid->is_csv ? "\r\n" : "\n"));
    if (++grid->rows >= ROWS_HELD) {
        write_held(grid);
    }
    sink_spill(grid->out);
}

void grid_finish(Grid *grid) {
    write_held(grid);
    buffer_free(&grid->columns);
    buffer_free(&grid->held);
    buffer_free(&grid->scratch);
}
