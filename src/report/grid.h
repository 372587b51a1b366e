/* Rows of cells, written as they come: as CSV, or as a table for a terminal. */
#pragma once

#include "base/sink.h"

/* Set `out` and `is_csv`. The rest starts as zero. The first row is the heading. */
typedef struct {
    Sink *out;
    bool is_csv;

    size_t column;
    size_t rows;
    Buffer columns; /* GridColumn */
    Buffer held;    /* the first rows of a table, which set the columns' widths */
    Buffer scratch;
} Grid;

/* Any bytes may be in a cell. Unless it is a number, it is kept from being taken for a formula. */
void grid_add(Grid *grid, Text cell, bool is_number);
void grid_end_row(Grid *grid);

/* Writes what is held, and frees the grid. */
void grid_finish(Grid *grid);
