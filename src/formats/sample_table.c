/* Recordings and inputs as text. */
#include "src/formats/grid.h"
#include "src/formats/notes.h"
#include "src/formats/number.h"
#include "src/formats/samples.h"

#include <math.h>

enum { NO_COLUMN = TABLE_MAX_COLUMNS };

static bool is_bit_string(const Row *row)
{
    return row->count == 1 && !row->cells[0][strspn(row->cells[0], "01")] && row->cells[0][1];
}

static bool read_bit_strings(Table *table, Samples *samples, Buffer *values, Shape *shape, Error *error)
{
    /* A first line as long as the next, and with bits in it, is no title but a damaged row. */
    const char *first = table->head->cells[0];
    if (!is_value(first) && !(strpbrk(first, "01") && strlen(first) == strlen(table->head[1].cells[0])))
        table_skip(table, 1);
    size_t width = shape->size[1] = strlen(table->head->cells[0]);
    samples->sample_a_row = true;
    for (const Row *row = NULL; table_next(table, &row, error); shape->size[0]++) {
        if (!row)
            return true;
        const char *bits = row->cells[0];
        size_t length = strspn(bits, "01");
        if (bits[length] || row->count > 1)
            return fail(error, ERROR_INPUT, "line %zu, column %zu: a string of bits has only 0 and 1",
                        row->line, length + 1);
        if (length != width)
            return fail(error, ERROR_INPUT,
                        "line %zu has %zu bits, but the first has %zu; a spreadsheet drops leading zeros",
                        row->line, length, width);
        if (!buffer_reserve(values, width, error))
            return false;
        for (size_t unit = 0; unit < width; unit++)
            values->data[values->size++] = (char)(bits[unit] - '0');
    }
    return false;
}

/* pandas heads columns that have no names 0, 1, 2 and so on. */
static bool has_header(const Table *table)
{
    const Row *first = table->head;
    size_t corner = !is_value(first->cells[0]);
    return table_has_header(table) || (first->count > corner + 2 && row_counts_up(first, corner, "") &&
                                       (corner || *first->cells[0] == '0'));
}

static bool is_state(const char *cell)
{
    double number = 0;
    return is_truth_value(cell) || (number_parse(cell, &number, NULL) && (number == 0 || fabs(number) == 1));
}

/* A first column whose numbers only rise, under a name such as `time` or beside nothing but states. */
static bool has_index(const Table *table, bool header, const DataOptions *options)
{
    enum { MORE_THAN_STATES = 4 };
    const Row *first = table->head;
    bool states = !options->labels && !options->inputs && table->head_count - header >= MORE_THAN_STATES;
    for (size_t column = 0; header && column < first->count; column++)
        states = states && !is_label_heading(first->cells[column]);
    double last = -INFINITY, number = 0;
    for (const Row *row = first + header; row < first + table->head_count; row++, last = number) {
        if (row->count < 2 || !number_parse(row->cells[0], &number, NULL) || number <= last)
            return false;
        for (size_t column = 1; column < row->count; column++)
            states = states && is_state(row->cells[column]);
    }
    return states || (header && table->head_count > 3 &&
                      is_one_of(first->cells[0], "time t step bin frame trial sample id index row unnamed0"));
}

/* The cell of a row that has its label. */
static bool find_labels(const Grid *grid, const char *given, size_t *labels, Error *error)
{
    const Row *header = grid->header;
    const char *found = NULL;
    for (size_t column = 0; header && column < header->count; column++) {
        const char *name = header->cells[column];
        if (!(given ? !strcmp(name, given) : is_label_heading(name)))
            continue;
        if (found)
            return fail(error, ERROR_INPUT, "both '%s' and '%s' could hold the labels; choose with --labels",
                        found, name);
        found = name;
        *labels = column + grid->first + grid->columns - header->count;
    }
    return true;
}

static bool name_columns(const Grid *grid, size_t labels, Samples *samples, Error *error)
{
    if (!grid->header)
        return true;
    const Row *header = grid->header;
    size_t first = header->count - grid->columns, count = 0;
    if (*header->cells[first] == '0' && row_counts_up(header, first, ""))
        return true;
    /* Numbered headings may as well be those of samples. */
    samples->sample_a_row = !row_counts_up(header, first, "") && !row_counts_up(header, first, "V") &&
                            !row_counts_up(header, first, "X");
    Buffer names = {0};
    bool named = true;
    for (size_t column = 0; named && column < grid->columns; column++)
        if (grid->first + column != labels) {
            named = name_append(&names, grid_column_name(grid, column), error) ||
                    fail(error, error->kind, "line %zu, column %zu: %s", header->line, first + column + 1,
                         error->message);
            count++;
        }
    named = named && buffer_give(&names, samples->data, "names", ARRAY_TEXT, VECTOR(count), error);
    buffer_free(&names);
    return named;
}

static bool read_row(Grid *grid, const Row *row, size_t labels, Samples *samples, Buffer *values,
                     Error *error)
{
    for (size_t column = grid->first; column < row->count; column++) {
        double number = 0;
        if (column == labels)
            continue;
        if (!table_number(grid->table, row, column, &number, error))
            return false;
        bool truth_value = (*row->cells[column] | ' ') == 't' || (*row->cells[column] | ' ') == 'f';
        samples->truth_values = values->size ? samples->truth_values : truth_value;
        if (truth_value != samples->truth_values)
            return fail(error, ERROR_INPUT, "line %zu, column %zu: '%.40s' mixes numbers with TRUE and FALSE",
                        row->line, grid->table->margin + column + 1, row->cells[column]);
        if (!buffer_append(values, &(float){(float)number}, sizeof(float), error))
            return false;
    }
    return buffer_append(&samples->lines, &row->line, sizeof row->line, error);
}

static bool read_rows(Grid *grid, size_t labels, Samples *samples, Buffer *values, LabelList *list,
                      Error *error)
{
    size_t gaps = 0;
    for (const Row *row = NULL; grid_next(grid, &row, error);) {
        if (!row)
            return labels == NO_COLUMN || label_list_give(list, samples, error);
        /* It may be a sample whose every value is missing, and a series would close over it. */
        if (row->after_gap && grid->rows > 1 && !gaps++)
            add_note(samples->notes, "Passed over empty rows within the table, the first above line %zu.",
                     row->line);
        if (!read_row(grid, row, labels, samples, values, error))
            return false;
        if (labels != NO_COLUMN && !label_list_add(list, row->cells[labels], error))
            return fail(error, error->kind, "line %zu, column %zu: %s", row->line, labels + 1,
                        error->message);
    }
    return false;
}

static bool read_grid(Table *table, Samples *samples, Buffer *values, Shape *shape, Error *error)
{
    Grid grid;
    bool header = has_header(table), indexed = has_index(table, header, samples->options);
    size_t labels = NO_COLUMN;
    if (!grid_open(&grid, table, header, indexed, error) ||
        !find_labels(&grid, samples->options->labels, &labels, error))
        return false;
    if (labels != NO_COLUMN)
        add_note(samples->notes, "The labels are from column %zu.", table->margin + labels + 1);
    if (grid.first && labels)
        add_note(samples->notes, "The first column is taken to name the rows.");
    LabelList list = {0};
    bool read = name_columns(&grid, labels, samples, error) &&
                read_rows(&grid, labels, samples, values, &list, error);
    label_list_free(&list);
    bool among_values = labels != NO_COLUMN && labels >= grid.first;
    *shape = MATRIX(grid.rows, grid.columns - among_values);
    samples->first_column = table->margin + grid.first + 1;
    samples->label_column = among_values ? table->margin + labels + 1 : 0;
    samples->row_names = grid.row_names;
    if (read && grid.first && (indexed || texts_count_up(grid.row_names.data, grid.rows)))
        buffer_free(&samples->row_names);
    samples->sample_a_row = labels != NO_COLUMN || (samples->sample_a_row && !samples->row_names.size);
    return read;
}

/* Whether the last column has whole numbers that rise and, unlike the states of a unit, never fall. */
static bool numbers_series(const float *values, size_t rows, size_t columns)
{
    const float *first = values + columns - 1;
    for (size_t row = 0; row < rows; row++) {
        float number = first[row * columns];
        if (number != floorf(number) || number < (row ? first[(row - 1) * columns] : 0) || number > 0x1p24F)
            return false;
    }
    return first[(rows - 1) * columns] > *first;
}

/* `simulate --chains` numbers its series in a last column, which is no unit. */
static bool split_off_chain(Samples *samples, Buffer *values, Shape *shape, Error *error)
{
    static const char HEADING[] = "\0chain";
    Array *names = (Array *)bundle_find(samples->data, "names");
    size_t rows = shape->size[0], units = shape->size[1] - 1;
    float *cells = (float *)values->data;
    if (!cells || !names || names->bytes < sizeof HEADING || samples->options->inputs ||
        memcmp((char *)names->data + names->bytes - sizeof HEADING, HEADING, sizeof HEADING) != 0 ||
        !numbers_series(cells, rows, units + 1))
        return true;
    names->bytes -= sizeof "chain";
    names->shape = VECTOR(units);
    *shape = MATRIX(rows, units);
    values->size = rows * units * sizeof *cells;
    int32_t *chain = bundle_add(samples->data, "chain", ARRAY_I32, VECTOR(rows), error);
    for (size_t row = 0; chain && row < rows; row++) {
        chain[row] = (int32_t)cells[row * (units + 1) + units];
        memmove(cells + row * units, cells + row * (units + 1), units * sizeof *cells);
    }
    return chain;
}

bool read_sample_table(Table *table, Samples *samples, Error *error)
{
    table_skip_title(table);
    Buffer values = {0};
    Shape shape = MATRIX(0, 0);
    bool bits = is_bit_string(table->head) ||
                (table->head_count > 1 && table->head->count == 1 && is_bit_string(table->head + 1));
    bool read = (bits ? read_bit_strings : read_grid)(table, samples, &values, &shape, error) &&
                split_off_chain(samples, &values, &shape, error) &&
                buffer_give(&values, samples->data, "inputs", bits ? ARRAY_U8 : ARRAY_F32, shape, error);
    buffer_free(&values);
    return read;
}
