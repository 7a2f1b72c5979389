/* The one reader under every text table: rows of trimmed cells, without comments, empty rows or trailing
 * separators. The first rows can be looked at before they are read, to tell what kind of table it is. */
#pragma once

#include "src/formats/lines.h"

#include <csv.h>
#include <jansson.h>

enum { TABLE_HEAD_ROWS = 32, TABLE_MAX_COLUMNS = 1 << 24 };

typedef struct {
    const char **cells;
    size_t count;
    size_t line;
    bool after_gap; /* an empty row came before it */
    bool indented;
    bool quoted; /* its first cell was */
    bool spaced; /* only spaces parted its cells */
    Buffer cell_storage, text_storage;
} Row;

typedef struct {
    Row *head; /* the rows that table_next gives first */
    size_t head_count;
    bool head_is_all;
    Row comment; /* the last one above the table, as cells */
    char separator;
    size_t comments; /* passed over since the first row */
    json_t *notes;

    Lines lines;
    struct csv_parser parser;
    Row first_rows[TABLE_HEAD_ROWS], row;
    size_t margin;                 /* empty columns to the left of the table */
    size_t point_line, comma_line; /* the last lines with each decimal mark */
    bool comma_is_decimal;         /* one of them could not have parted thousands */
} Table;

/* Takes over the lines. Close it even when this fails. An open table has at least one row. */
bool table_open(Table *table, Lines lines, json_t *notes, Error *error);
void table_close(Table *table);

/* Gives the next row, valid until the next call, or NULL after the last. */
bool table_next(Table *table, const Row **row, Error *error);
/* Passes over that many rows of the head as a title, and says so. */
void table_skip(Table *table, size_t rows);
/* A finite number, or TRUE or FALSE as 1 or 0. Anything else is refused with its line and column. */
bool table_number(Table *table, const Row *row, size_t column, double *value, Error *error);

/* Empty beyond the row's end. */
static inline const char *row_cell(const Row *row, size_t column)
{
    return column < row->count ? row->cells[column] : "";
}

bool is_truth_value(const char *cell);
/* Whether the text starts with one, such as #N/A. */
bool is_spreadsheet_error(const char *text);
/* Empty, or a mark such as NA. */
bool is_missing(const char *cell);
/* Whether the cell is one of the words, which are parted by spaces, whatever its case and punctuation. */
bool is_one_of(const char *cell, const char *words);
