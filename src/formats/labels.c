/* The class of each sample: from a column, an array or a file of its own. */
#include "src/formats/grid.h"
#include "src/formats/notes.h"
#include "src/formats/number.h"
#include "src/formats/samples.h"
#include "src/model/dataset.h"

#include <math.h>
#include <stdlib.h>

bool label_list_add(LabelList *list, const char *cell, Error *error)
{
    int32_t label = 0;
    double number = 0;
    if (!*cell || is_one_of(cell, "na nan"))
        return fail(error, ERROR_INPUT, "the label is missing");
    if (!is_whole_number(cell, &(uint64_t){0}) && number_parse(cell, &number, NULL) &&
        number != floor(number))
        return fail(error, ERROR_INPUT, "the label %.40s is neither a whole number nor a name", cell);
    NumberText negative = number < 0 ? number_text(number) : (NumberText){""}; /* so that -1.0 is -1 */
    RosterKey key;
    return roster_make_key(&list->classes, number < 0 ? negative.text : cell, &key, error) &&
           roster_add(&list->classes, &key, &label, error) &&
           (list->classes.count <= DATASET_MAX_CLASSES ||
            fail(error, ERROR_LIMIT, "there are more classes than the limit of %d", DATASET_MAX_CLASSES)) &&
           buffer_append(&list->labels, &label, sizeof label, error);
}

bool label_list_give(LabelList *list, Samples *samples, Error *error)
{
    const Roster *classes = &list->classes;
    roster_note_lookalikes(classes, samples->notes);
    int32_t *order = roster_sort(classes), *renumbered = calloc(classes->count + 1, sizeof *renumbered);
    uint64_t number = 0;
    Buffer names = {0};
    bool given = (order && renumbered) || fail_memory(error);
    bool numbered = given && classes->numbered == classes->count &&
                    (!classes->count ||
                     (is_whole_number(roster_cell(classes, (size_t)order[classes->count - 1]), &number) &&
                      number < DATASET_MAX_CLASSES));
    for (size_t place = 0; given && place < classes->count; place++) {
        const char *name = roster_cell(classes, (size_t)order[place]);
        renumbered[order[place]] = (int32_t)(numbered && is_whole_number(name, &number) ? number : place);
        given = buffer_append_text(&names, name, error);
    }
    int32_t *labels = (int32_t *)list->labels.data;
    size_t count = list->labels.size / sizeof *labels;
    for (size_t row = 0; given && row < count; row++)
        labels[row] = renumbered[labels[row]];
    given = given && buffer_give(&list->labels, samples->data, "labels", ARRAY_I32, VECTOR(count), error) &&
            (numbered ||
             buffer_give(&names, samples->data, "class_names", ARRAY_TEXT, VECTOR(classes->count), error));
    buffer_free(&names);
    free(renumbered);
    free(order);
    return given;
}

void label_list_free(LabelList *list)
{
    roster_free(&list->classes);
    buffer_free(&list->labels);
}

/* The place of the only 1 among zeros, or else NaN. */
static double from_one_hot(const double *row, size_t width)
{
    size_t place = 0, ones = 0, zeros = 0;
    for (size_t column = 0; column < width; column++) {
        zeros += row[column] == 0;
        if (row[column] == 1) {
            place = column;
            ones++;
        }
    }
    return ones == 1 && zeros + 1 == width ? (double)place : NAN;
}

static bool add_array(LabelList *list, const Array *array, Error *error)
{
    size_t length = array_length(array),
           width = array->shape.rank == 2 && array->shape.size[0] > 1 ? array->shape.size[1] : 1;
    const char *text = array->data;
    const double *numbers = array->data;
    bool is_text = array->type == ARRAY_TEXT;
    if (array->shape.rank > 2 || (is_text && width > 1))
        return fail(error, ERROR_INPUT, "the labels must be one row or column, or one-hot rows");
    for (size_t at = 0; at < length; at += width) {
        double number = is_text ? 0 : width > 1 ? from_one_hot(numbers + at, width) : numbers[at];
        if (width > 1 && isnan(number))
            return fail(error, ERROR_INPUT, "row %zu of the labels is not one-hot", at / width + 1);
        if (!label_list_add(list, is_text ? text : number_text(number).text, error))
            return fail(error, error->kind, "row %zu: %s", at / width + 1, error->message);
        text = is_text ? next_text(text) : text;
    }
    return true;
}

bool read_label_array(Archive *archive, Member *member, Samples *samples, Error *error)
{
    Bundle raw = {0};
    LabelList list = {0};
    ArrayType type = npy_stored_type(&member->header) == ARRAY_TEXT ? ARRAY_TEXT : ARRAY_F64;
    bool read = archive_read(archive, member, type, &raw, "labels", error) &&
                add_array(&list, raw.arrays, error) && label_list_give(&list, samples, error);
    label_list_free(&list);
    bundle_free(&raw);
    return read;
}

static bool read_archive(Archive *archive, Samples *samples, Error *error)
{
    Member *member = archive->count == 1 ? archive->members : archive_find(archive, "labels label y Y");
    return member ? read_label_array(archive, member, samples, error)
                  : fail(error, ERROR_INPUT, "no array is called 'labels'; the file has: %s",
                         archive_unused(archive).text);
}

bool is_label_heading(const char *cell)
{
    return is_one_of(cell, "label labels class");
}

enum { WHOLE_ROW = TABLE_MAX_COLUMNS };

/* Words that only spaces part, as in Ankle boot, are one label. */
static bool append_label(const Table *table, const Row *row, size_t column, Buffer *cells, Error *error)
{
    if (column != WHOLE_ROW)
        return buffer_append_text(cells, row_cell(row, column), error);
    if (row->count > 1 && (table->separator != ' ' || row->quoted || is_value(row->cells[0])))
        return fail(error, ERROR_INPUT, "line %zu has %zu columns, and no header says which is the label",
                    row->line, row->count);
    for (size_t word = 0; word < row->count; word++)
        if (!buffer_append(cells, row->cells[word], strlen(row->cells[word]), error) ||
            !buffer_append(cells, word + 1 < row->count ? " " : "", 1, error))
            return false;
    return true;
}

static bool numbers_its_rows(const Table *table, size_t first)
{
    uint64_t start = 0, number = 0;
    for (size_t i = first; i < table->head_count; i++)
        if (table->head[i].count > 2 ||
            !is_whole_number(table->head[i].cells[0], i == first ? &start : &number) ||
            (i > first && number != start + i - first))
            return false;
    return table_width(table) == 2;
}

/* Uses up a header that is plainly one. */
static bool find_column(Table *table, size_t *column, Error *error)
{
    const Row *header = NULL;
    for (size_t i = 0; i + 1 < table->head_count; i++)
        for (size_t cell = 0; cell < table->head[i].count; cell++)
            if (is_label_heading(table->head[i].cells[cell]) &&
                (table->separator != ' ' || table->head[i].count == 1)) {
                table_skip(table, i);
                bool indexed = table->head->count == 1 && numbers_its_rows(table, 1);
                size_t shift = table->head->count + 1 == table_width(table); /* R leaves out the corner */
                *column = indexed ? 1 : table->head->count == 1 ? WHOLE_ROW : cell + shift;
                return table_next(table, &header, error);
            }
    *column = numbers_its_rows(table, 1) ? 1 : WHOLE_ROW;
    return *column == WHOLE_ROW || numbers_its_rows(table, 0) || table_next(table, &header, error);
}

static bool read_cells(Table *table, Buffer *cells, size_t *count, Error *error)
{
    if (table->head_is_all && table->head_count == 1) {
        for (; *count < table->head->count; ++*count)
            if (!buffer_append_text(cells, table->head->cells[*count], error))
                return false;
        return true;
    }
    size_t column = 0;
    if (!find_column(table, &column, error))
        return false;
    for (const Row *row = NULL; table_next(table, &row, error); ++*count) {
        if (!row)
            return true;
        if (!append_label(table, row, column, cells, error))
            return false;
    }
    return false;
}

/* One label too many is a header, if it is a word that never comes again. */
static bool starts_with_header(const Buffer *cells, size_t count, Shape shape)
{
    if (count == shape.size[0] ||
        (count != shape.size[0] + 1 && (shape.rank != 2 || count != shape.size[1] + 1)))
        return false;

    for (const char *cell = next_text(cells->data); cell < cells->data + cells->size; cell = next_text(cell))
        if (!strcmp(cell, cells->data))
            return false;
    return !is_value(cells->data);
}

static bool read_table(Table *table, Samples *samples, Error *error)
{
    Buffer cells = {0};
    LabelList list = {0};
    size_t count = 0;
    bool read = read_cells(table, &cells, &count, error);
    const char *cell = cells.data;
    if (read && cell && starts_with_header(&cells, count, bundle_find(samples->data, "inputs")->shape)) {
        cell = next_text(cell);
        count--;
    }
    for (size_t row = 0; read && cell && row < count; row++, cell = next_text(cell))
        read = label_list_add(&list, cell, error) ||
               fail(error, error->kind, "row %zu: %s", row + 1, error->message);
    read = read && label_list_give(&list, samples, error);
    label_list_free(&list);
    buffer_free(&cells);
    return read;
}

bool read_label_file(const char *path, Samples *samples, Error *error)
{
    File file;
    bool read = file_open(&file, path, samples->notes, error) &&
                (file.is_table ? read_table(&file.table, samples, error)
                               : read_archive(&file.archive, samples, error));
    file_close(&file);
    return read || fail_in(path, error);
}
