/* A table of values in its frame: perhaps a title, a header of column names, and a column of row names. */
#pragma once

#include "src/formats/table.h"

/* A number, TRUE or FALSE. */
bool is_value(const char *cell);
/* The most common number of cells in a row. */
size_t table_width(const Table *table);
void table_skip_title(Table *table);
/* Whether the first row of the head names the columns. */
bool table_has_header(const Table *table);

typedef struct {
    Table *table;
    const Row *header; /* or NULL */
    size_t first;      /* the cell of a row at which its values start: 1 after a row name, or 0 */
    size_t columns;    /* of values */
    size_t rows;       /* read so far */
    Buffer row_names;  /* as the file has them; the caller frees it */
} Grid;

/* Uses up the header, if the caller found one. `row_names` insists that the first column holds them. */
bool grid_open(Grid *grid, Table *table, bool has_header, bool row_names, Error *error);
/* As table_next, but refuses a row of another length. */
bool grid_next(Grid *grid, const Row **row, Error *error);

static inline const char *grid_column_name(const Grid *grid, size_t column)
{
    return grid->header->cells[grid->header->count - grid->columns + column];
}

/* Whether the cells from `first` on count up by one from 0 or 1, after a common prefix. */
bool row_counts_up(const Row *row, size_t first, const char *prefix);
/* The same for the strings of a text array, with no prefix. */
bool texts_count_up(const char *texts, size_t count);
