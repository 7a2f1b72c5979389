/* A matrix as text, with or without names. */
#include "src/formats/draft.h"
#include "src/formats/grid.h"
#include "src/formats/notes.h"
#include "src/formats/roster.h"

#define EDGE_LIST_HINT "; if it is a list of edges, add --layout edges"

Origin corner_origin(const char *corner)
{
    if (is_one_of(corner, "targetsource tofrom"))
        return FROM_TARGET_ROWS;
    return is_one_of(corner, "sourcetarget fromto") ? FROM_SOURCE_ROWS : FROM_BARE_MATRIX;
}

/* Numbers can name the columns too. Then the corner is no number or is left out, and a row has one of those
 * names; or else the table is one row longer than it is wide, which shows only at its end. */
static bool has_header(const Table *table)
{
    const Row *first = table->head;
    if (table_has_header(table) || corner_origin(first->cells[0]) != FROM_BARE_MATRIX)
        return true;
    if (table->head_count < 2)
        return false;
    bool is_short = first->count + 1 == first[1].count, named = false;
    for (size_t column = !is_short; column < first->count; column++)
        named |= !strcmp(first->cells[column], first[1].cells[0]);
    if (is_short)
        return named && row_counts_up(first, 0, "");
    return named && !is_value(first->cells[0]) && !is_missing(first->cells[0]) && is_value(first[1].cells[0]);
}

static bool read_values(Grid *grid, Buffer *values, Error *error)
{
    for (const Row *row = NULL; grid_next(grid, &row, error);) {
        if (!row)
            return true;
        if (grid->rows > grid->columns + 1)
            return fail(error, ERROR_INPUT, "the matrix must be square, but has %zu column%s and more rows%s",
                        grid->columns, plural(grid->columns), grid->columns > 1 ? EDGE_LIST_HINT : "");
        for (size_t column = grid->first; column < row->count; column++) {
            double value = 0;
            if (!table_number(grid->table, row, column, &value, error) ||
                !buffer_append(values, &value, sizeof value, error))
                return false;
        }
    }
    return false;
}

/* Whether R could have made the column's name from the row's, by putting in dots or a leading X. */
static bool is_mangled(const char *column, const char *row)
{
    bool numbered = name_is_numbered(row, &(uint64_t){0});
    column += *column == 'X' && *row != 'X';
    row += numbered && *column != 'x';
    for (; *column && *row; column++, row++)
        if (*column != *row && !(*column == '.' && !(*row & 0x80)))
            return false;
    return !*row && (!*column || !strcmp(column, "."));
}

static bool all_mangled(const Names *columns, const Names *rows)
{
    size_t changed = 0;
    for (size_t unit = 0; unit < columns->count; unit++) {
        if (!is_mangled(columns->text[unit], rows->text[unit]))
            return false;
        changed += strcmp(columns->text[unit], rows->text[unit]) != 0;
    }
    return changed;
}

/* Puts each row where its name stands among the columns. */
static bool order_rows(double *weights, const Names *columns, const Names *rows, Error *error)
{
    size_t n = columns->count;
    for (size_t row = 0; row < n; row++)
        if (names_find(columns, rows->text[row]) < 0)
            return fail(error, ERROR_INPUT, "the row '%s' has no column of that name; the nearest is '%s'",
                        rows->text[row], names_nearest(columns, rows->text[row]));
    for (size_t place = 0; place < n; place++)
        for (size_t home = 0; (home = (size_t)names_find(columns, rows->text[place])) != place;) {
            const char *name = rows->text[place];
            rows->text[place] = rows->text[home];
            rows->text[home] = name;
            for (size_t column = 0; column < n; column++) {
                double weight = weights[place * n + column];
                weights[place * n + column] = weights[home * n + column];
                weights[home * n + column] = weight;
            }
        }
    return true;
}

static bool match_rows(const Grid *grid, Draft *draft, Error *error)
{
    Bundle scratch = {0};
    Names columns = {0}, rows = {0};
    bool matched = names_add(&scratch, grid->row_names.data, draft->units, error) &&
                   names_open(&rows, scratch.arrays, error) &&
                   names_open(&columns, bundle_find(draft->model, "names"), error);
    if (matched && all_mangled(&columns, &rows))
        matched = bundle_copy(draft->model, &scratch, error);
    else if (matched &&
             !(texts_count_up(grid->row_names.data, grid->rows) && names_find(&columns, rows.text[0]) < 0))
        matched = order_rows(bundle_find(draft->model, "weights")->data, &columns, &rows, error);
    names_close(&columns);
    names_close(&rows);
    bundle_free(&scratch);
    return matched;
}

static bool name_units(const Grid *grid, Draft *draft, Error *error)
{
    if (!grid->header)
        return !grid->first || names_add(draft->model, grid->row_names.data, draft->units, error);
    Buffer cells = {0};
    bool named = true;
    for (size_t column = 0; named && column < grid->columns; column++)
        named = buffer_append_text(&cells, grid_column_name(grid, column), error);
    named = named && names_add(draft->model, cells.data, draft->units, error);
    buffer_free(&cells);
    return named && (!grid->first || match_rows(grid, draft, error));
}

/* Whether the first column holds names though nothing but the corner's word says so, as when pandas writes
 * an index that has a name. */
static bool numbers_name_rows(const Table *table)
{
    const Row *header = table->head;
    if (is_value(header->cells[0]))
        return false;
    for (size_t column = 1; column < header->count; column++)
        if (!is_value(header->cells[column]))
            return table->head_count > 1 && corner_origin(header->cells[0]) != FROM_BARE_MATRIX;
    return header->count > 1;
}

/* pandas heads columns that have no names 0, 1, 2 and so on. A short row of values may count so by chance. */
static bool could_be_pandas_header(const Table *table)
{
    const Row *first = table->head;
    if (table->head_count < 2 || strcmp(first->cells[0], "0") != 0 || !row_counts_up(first, 0, ""))
        return false;
    bool reals_below = true;
    for (size_t column = 0; column < first[1].count; column++)
        reals_below = reals_below && strpbrk(first[1].cells[column], ".,");
    return first->count > 3 || reals_below;
}

bool read_matrix_table(Table *table, Draft *draft, Error *error)
{
    const Row *first = table->head;
    bool header = has_header(table), counts_up = !header && could_be_pandas_header(table);
    Grid grid;
    Buffer values = {0};
    bool read = grid_open(&grid, table, header, header && numbers_name_rows(table), error) &&
                check_square(grid.columns, grid.columns, true, error) && read_values(&grid, &values, error);
    if (read && counts_up && grid.rows == grid.columns + 1 && values.data) {
        add_note(draft->notes, "Line %zu is taken to number the columns.", first->line);
        size_t row_bytes = grid.columns * sizeof(double);
        memmove(values.data, values.data + row_bytes, values.size -= row_bytes);
        grid.header = first;
        grid.rows--;
    }
    draft->units = grid.columns;
    draft->origin = corner_origin(header && grid.first ? first->cells[0] : "");
    read = read && check_square(grid.rows, grid.columns, true, error) &&
           buffer_give(&values, draft->model, "weights", ARRAY_F64, MATRIX(grid.rows, grid.columns), error) &&
           name_units(&grid, draft, error);
    buffer_free(&values);
    buffer_free(&grid.row_names);
    return read;
}
