#include "src/formats/notes.h"
#include "src/formats/samples.h"
#include "src/model/dataset.h"

#include <math.h>
#include <stdlib.h>

static bool read_archive(Archive *archive, Samples *samples, Error *error)
{
    const DataOptions *options = samples->options;
    Member *values = archive_find(archive, options->array ? options->array : "states inputs images X x data");
    if (!values && !options->array)
        values = archive_only(archive, 2);
    if (!values || archive_find(archive, "indptr"))
        return fail(error, ERROR_INPUT, "say which table holds the values with --array; the file has: %s",
                    archive_unused(archive).text);
    /* These are the names under which Little writes a series. */
    samples->sample_a_row = !strcmp(values->name, "states") || !strcmp(values->name, "inputs");
    samples->truth_values = values->header.kind == 'b';
    Member *labels = archive_find(archive, options->labels  ? options->labels
                                           : options->array ? ""
                                                            : "labels label y Y");
    Member *chain = strcmp(values->name, "states") ? NULL : archive_find(archive, "chain");
    ArrayType type = npy_stored_type(&values->header) == ARRAY_U8 ? ARRAY_U8 : ARRAY_F32;
    bool read = archive_read(archive, values, type, samples->data, "inputs", error) &&
                archive_read_optional(archive, archive_find(archive, "names"), ARRAY_TEXT, MODEL_MAX_UNITS,
                                      samples->data, "names", error) &&
                archive_read_optional(archive, archive_find(archive, "coding"), ARRAY_TEXT, ONE_VALUE,
                                      samples->data, "coding", error) &&
                archive_read_optional(archive, chain, ARRAY_I32, SIZE_MAX, samples->data, "chain", error) &&
                (!labels || read_label_array(archive, labels, samples, error));
    if (read && *archive_unused(archive).text)
        add_note(samples->notes, "Arrays left out: %s.", archive_unused(archive).text);
    return read;
}

static Array *values_of(const Samples *samples)
{
    return (Array *)bundle_find(samples->data, "inputs");
}

static float value_at(const Array *values, size_t at)
{
    return values->type == ARRAY_U8 ? (float)((const uint8_t *)values->data)[at]
                                    : ((const float *)values->data)[at];
}

/* An image becomes one row. */
static bool flatten(Samples *samples, Error *error)
{
    Shape shape = values_of(samples)->shape;
    size_t length = array_length(values_of(samples));
    if (shape.rank < 2 || !length)
        return fail(error, ERROR_INPUT, "%s",
                    length ? "it is a single list of values, not a table; labels go with --labels"
                           : "it has no values");
    if (shape.rank == 2)
        return true;
    samples->sample_a_row = true;
    values_of(samples)->shape = MATRIX(shape.size[0], length / shape.size[0]);
    int32_t *image = bundle_add(samples->data, "image_shape", ARRAY_I32, VECTOR(shape.rank - 1), error);
    for (size_t axis = 1; image && axis < shape.rank; axis++)
        image[axis - 1] = (int32_t)shape.size[axis];
    return image;
}

typedef struct {
    char text[80];
} Place;

static Place place_of(const Samples *samples, size_t at)
{
    Place place;
    size_t width = values_of(samples)->shape.size[1], row = at / width, column = at % width;
    if (!samples->lines.size) {
        snprintf(place.text, sizeof place.text, "row %zu, column %zu", row + 1, column + 1);
        return place;
    }
    column += samples->first_column;
    snprintf(place.text, sizeof place.text, "line %zu, column %zu",
             ((const size_t *)samples->lines.data)[row],
             column + (samples->label_column && column >= samples->label_column));
    return place;
}

typedef struct {
    size_t zeros, ones, minus_ones;
    bool bytes; /* every value is a whole number from 0 to 255 */
} Census;

static bool take_census(const Samples *samples, Census *census, Error *error)
{
    const Array *values = values_of(samples);
    Census seen = {.bytes = true};
    for (size_t at = 0, length = array_length(values); at < length; at++) {
        float value = value_at(values, at);
        if (!isfinite(value))
            return fail(error, ERROR_INPUT, "%s: the value is %s", place_of(samples, at).text,
                        isnan(value) ? "missing (NaN)" : "infinite or too large");
        seen.zeros += value == 0;
        seen.ones += value == 1;
        seen.minus_ones += value == -1;
        seen.bytes = seen.bytes && value >= 0 && value <= UINT8_MAX && value == (float)(int)value;
    }
    *census = seen;
    return true;
}

/* A few strays among states are mistakes. Real inputs take many values. */
static bool check_real_valued(const Samples *samples, Census census, Error *error)
{
    enum { MANY = 3 };
    const Array *values = values_of(samples);
    size_t length = array_length(values), distinct = 0, first = 0;
    float off = census.minus_ones > census.zeros ? -1 : 0, strays[MANY] = {NAN, NAN, NAN};
    for (size_t at = 0; at < length && distinct < MANY; at++) {
        float value = value_at(values, at);
        if (value != 1 && value != off && value != strays[0] && value != strays[1]) {
            first = distinct ? first : at;
            strays[distinct++] = value;
        }
    }
    if (distinct == MANY && 10 * (length - census.zeros - census.ones - census.minus_ones) > length)
        return true;
    return fail(
        error, ERROR_INPUT,
        "%s: the value %g is mixed with states of %g and 1; for real-valued inputs add --labels or --inputs",
        place_of(samples, first).text, strays[0], off);
}

static void narrow(Array *values, bool to_states)
{
    size_t length = array_length(values);
    if (values->type == ARRAY_U8)
        return;
    for (size_t at = 0; at < length; at++) {
        float value = value_at(values, at);
        ((uint8_t *)values->data)[at] = to_states ? value == 1 : (uint8_t)value;
    }
    values->type = ARRAY_U8;
    values->bytes = length;
}

static bool judge_values(Samples *samples, bool *on_off, Error *error)
{
    Census census;
    if (!take_census(samples, &census, error))
        return false;
    size_t offs = array_length(values_of(samples)) - census.ones;
    bool said_real = samples->options->inputs || bundle_find(samples->data, "labels") ||
                     bundle_find(samples->data, "image_shape");
    *on_off = !samples->options->inputs && (census.zeros == offs || census.minus_ones == offs);
    if (!*on_off && !said_real && !check_real_valued(samples, census, error))
        return false;
    if (*on_off || census.bytes)
        narrow(values_of(samples), *on_off);
    /* A file that states its coding may give the states as bits. */
    bool stated = bundle_find(samples->data, "coding") && !census.minus_ones;
    return !*on_off || !offs || samples->truth_values || stated ||
           bundle_add_texts(samples->data, "coding", SCALAR, (const char *[]){census.zeros ? "01" : "pm1"},
                            error);
}

static bool transpose(Array *values, Error *error)
{
    size_t rows = values->shape.size[0], columns = values->shape.size[1],
           size = array_type_size(values->type);
    char *turned = malloc(values->bytes);
    if (!turned)
        return fail_memory(error);
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++)
            memcpy(turned + (column * rows + row) * size,
                   (char *)values->data + (row * columns + column) * size, size);
    free(values->data);
    values->data = turned;
    values->shape = MATRIX(columns, rows);
    return true;
}

/* With a unit in each row, it would have too few samples to be a recording. */
static bool is_plainly_long(size_t rows, size_t columns)
{
    enum { FEW = 20 };
    return rows > columns && (columns < FEW || rows >= FEW * columns);
}

/* Names or labels in a number that fits only one way settle it. */
static bool find_units(const Samples *samples, bool *in_rows, Error *error)
{
    Shape shape = values_of(samples)->shape;
    size_t rows = shape.size[0], columns = shape.size[1];
    const Array *labels = bundle_find(samples->data, "labels");
    const Array *names = samples->lines.size ? NULL : bundle_find(samples->data, "names");
    const char *given = samples->options->units_in;
    *in_rows = given ? !strcmp(given, "rows")
                     : !samples->sample_a_row && rows != columns && names && array_length(names) == rows;
    if (*in_rows && (bundle_find(samples->data, "image_shape") || samples->label_column))
        return fail(error, ERROR_INPUT,
                    "--units-in rows does not fit images, or a table with a column of labels");
    if (given || samples->sample_a_row || is_plainly_long(rows, columns) || (rows != columns && names) ||
        (labels && array_length(labels) == rows && rows != columns))
        return true;
    return fail(error, ERROR_INPUT,
                "it has %zu rows and %zu columns; add --units-in rows if each row is a unit, or --units-in "
                "columns if each column is",
                rows, columns);
}

static bool turn_units_into_columns(Samples *samples, Error *error)
{
    if (samples->lines.size)
        bundle_remove(samples->data, "names"); /* they were those of the samples */
    return (!samples->row_names.size ||
            names_add(samples->data, samples->row_names.data, values_of(samples)->shape.size[0], error)) &&
           transpose(values_of(samples), error);
}

static bool finish(Samples *samples, Error *error)
{
    bool on_off = false, in_rows = false;
    if (!judge_values(samples, &on_off, error) || !find_units(samples, &in_rows, error) ||
        (in_rows && !turn_units_into_columns(samples, error)))
        return false;
    if (!samples->options->units_in && !samples->sample_a_row && !in_rows)
        add_note(samples->notes, "Each column is taken as a unit; --units-in rows says otherwise.");
    if (on_off)
        memcpy(values_of(samples)->name, "states", sizeof "states");
    Dataset data;
    if (!dataset_open(&data, samples->data, error))
        return false;
    dataset_close(&data);
    return true;
}

static bool read_values(const char *path, Samples *samples, Error *error)
{
    File file;
    bool read = file_open(&file, path, samples->notes, error) &&
                (file.is_table ? read_sample_table(&file.table, samples, error)
                               : read_archive(&file.archive, samples, error));
    file_close(&file);
    return (read && flatten(samples, error)) || fail_in(path, error);
}

bool data_read(const char *path, const DataOptions *options, Bundle *data, json_t *notes, Error *error)
{
    Samples samples = {.options = options, .notes = notes, .data = data};
    bool read = read_values(path, &samples, error) &&
                (!options->labels || bundle_find(data, "labels") ||
                 read_label_file(options->labels, &samples, error)) &&
                (finish(&samples, error) || fail_in(path, error));
    buffer_free(&samples.row_names);
    buffer_free(&samples.lines);
    if (!read)
        bundle_free(data);
    return read;
}
