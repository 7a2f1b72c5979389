#include "src/formats/archive.h"
#include "src/formats/formats.h"
#include "src/formats/market.h"
#include "src/formats/notes.h"
#include "src/formats/output.h"
#include "src/model/model.h"

#include <inttypes.h>

bool result_check_path(const char *path, Error *error)
{
    if (!has_ending(path, ".npz") && !has_ending(path, ".csv") && !has_ending(path, ".mtx"))
        return fail(error, ERROR_INPUT, "%s: the name must end in .npz, .csv or .mtx", path);
    Output output;
    bool writable = output_open(&output, path, error);
    output_close(&output);
    return writable || fail_in(path, error);
}

/* The gradient is laid out as a model. */
typedef struct {
    Model values;
    const double *weight_errors, *bias_errors;
} Gradient;

static bool is_gradient(const Bundle *arrays)
{
    return bundle_find(arrays, "names") && bundle_find(arrays, "bias_stderr") &&
           (bundle_find(arrays, "weights") || bundle_find(arrays, "weight"));
}

static bool open_edges(Model *values, const Bundle *arrays, Error *error)
{
    if (!(values->source = bundle_expect(arrays, "source", ARRAY_I32, VECTOR(values->edges), error)) ||
        !(values->target = bundle_expect(arrays, "target", ARRAY_I32, VECTOR(values->edges), error)))
        return false;
    for (size_t edge = 0; edge < values->edges; edge++)
        if (model_source(values, edge) >= values->units || model_target(values, edge) >= values->units)
            return fail(error, ERROR_FAILED, "edge %zu of the result joins no units", edge);
    return true;
}

/* Not through model_open, which would refuse a gradient that is huge or not finite. */
static bool open_gradient(Gradient *gradient, const Bundle *arrays, Error *error)
{
    const Array *names = bundle_find(arrays, "names"), *undirected = bundle_find(arrays, "undirected");
    Model *values = &gradient->values;
    size_t n = values->units = array_length(names);
    bool dense = values->dense = bundle_find(arrays, "weights");
    values->undirected = undirected && undirected->bytes && *(const uint8_t *)undirected->data;
    values->edges = dense ? n * n : array_length(bundle_find(arrays, "weight"));
    Shape shape = dense ? MATRIX(n, n) : VECTOR(values->edges);
    return (values->weights = bundle_expect(arrays, dense ? "weights" : "weight", ARRAY_F64, shape, error)) &&
           (gradient->weight_errors =
                bundle_expect(arrays, dense ? "weights_stderr" : "weight_stderr", ARRAY_F64, shape, error)) &&
           (values->bias = bundle_expect(arrays, "bias", ARRAY_F64, VECTOR(n), error)) &&
           (gradient->bias_errors = bundle_expect(arrays, "bias_stderr", ARRAY_F64, VECTOR(n), error)) &&
           (dense || open_edges(values, arrays, error)) &&
           bundle_expect(arrays, "names", ARRAY_TEXT, VECTOR(n), error) &&
           names_open(&values->names, names, error);
}

static void put_parameter(FILE *file, const char *kind, const char *source, const char *target, double value,
                          double standard_error)
{
    fputs(kind, file);
    put_text(file, false, source);
    put_text(file, false, target);
    put_number(file, false, value);
    put_number(file, false, standard_error);
    putc('\n', file);
}

static void write_parameters(FILE *file, const Gradient *gradient)
{
    const Model *values = &gradient->values;
    const char **name = values->names.text;
    fputs("parameter,source,target,value,stderr\n", file);
    for (size_t edge = 0; edge < values->edges; edge++)
        if (!model_is_second_copy(values, edge))
            put_parameter(file, "weight", name[model_source(values, edge)], name[model_target(values, edge)],
                          values->weights[edge], gradient->weight_errors[edge]);
    for (size_t unit = 0; unit < values->units; unit++)
        put_parameter(file, "bias", "", name[unit], values->bias[unit], gradient->bias_errors[unit]);
}

static bool write_gradient(FILE *file, const Bundle *arrays, bool market, json_t *notes, Error *error)
{
    Gradient gradient = {0};
    if (!open_gradient(&gradient, arrays, error))
        return false;
    if (market) {
        add_note(notes, "Matrix Market has no place for the standard errors; .npz and .csv have them.");
        write_matrix_market(file, &gradient.values, !gradient.values.dense, false);
    } else {
        write_parameters(file, &gradient);
    }
    model_close(&gradient.values);
    return true;
}

/* One array of a table: a column, or several side by side. */
typedef struct {
    const Array *array;
    size_t width;
    const char *next_text;
    const Array *headings; /* or NULL */
} Block;

static const Array *find_headings(const Bundle *arrays, const Array *array, size_t width)
{
    char name[ARRAY_MAX_NAME + sizeof "_columns"];
    snprintf(name, sizeof name, "%.*s_columns", ARRAY_MAX_NAME, array->name);
    const Array *headings = bundle_find(arrays, bundle_find(arrays, name) ? name : "names");
    return headings && headings->type == ARRAY_TEXT && array_length(headings) == width ? headings : NULL;
}

static size_t find_blocks(const Bundle *arrays, Block *blocks, json_t *notes)
{
    size_t count = 0;
    for (const Array *array = arrays->arrays; array < arrays->arrays + arrays->count; array++) {
        if (!array->shape.rank || has_ending(array->name, "_columns") ||
            (count && !strcmp(array->name, "names")))
            continue;
        size_t rows = array->shape.size[0], width = rows ? array_length(array) / rows : 0;
        if (count && rows != blocks->array->shape.size[0])
            add_note(notes, "The array '%s' does not fit in this table; .npz has it.", array->name);
        else
            blocks[count++] = (Block){array, width, array->data, find_headings(arrays, array, width)};
    }
    return count;
}

/* States, and the only array of a table, go by their headings alone, so that they can be imported again. */
static void put_headings(FILE *file, const Block *block, bool first, bool alone)
{
    const char *name = block->array->name, *heading = block->headings ? block->headings->data : NULL;
    if (block->array->shape.rank == 1) {
        put_text(file, first, strcmp(name, "names") ? name : "unit");
        return;
    }
    for (size_t column = 0; column < block->width; column++) {
        char text[ARRAY_MAX_NAME + NAME_MAX_BYTES + 2];
        if (heading)
            snprintf(text, sizeof text, "%s%s%s", alone ? "" : name, alone ? "" : ".", heading);
        else
            snprintf(text, sizeof text, "%s.%zu", name, column);
        put_text(file, first && !column, text);
        heading = heading ? next_text(heading) : NULL;
    }
}

static void put_element(FILE *file, Block *block, size_t at, bool first)
{
    const void *data = block->array->data;
    ArrayType type = block->array->type;
    if (type == ARRAY_TEXT) {
        put_text(file, first, block->next_text);
        block->next_text = next_text(block->next_text);
    } else if (type == ARRAY_F64) {
        put_number(file, first, ((const double *)data)[at]);
    } else if (type == ARRAY_F32) {
        fprintf(file, first ? "%.9g" : ",%.9g", ((const float *)data)[at]);
    } else {
        int64_t whole = type == ARRAY_I64   ? ((const int64_t *)data)[at]
                        : type == ARRAY_I32 ? ((const int32_t *)data)[at]
                                            : ((const uint8_t *)data)[at];
        if (whole >= -1 && whole <= 1) /* a long series has little else, and printf is slow */
            fputs_unlocked(&(const char *[]){",-1", ",0", ",1"}[whole + 1][first], file);
        else
            fprintf(file, first ? "%" PRId64 : ",%" PRId64, whole);
    }
}

static bool write_table(FILE *file, const Bundle *arrays, json_t *notes, Error *error)
{
    Block blocks[BUNDLE_MAX_ARRAYS];
    size_t count = find_blocks(arrays, blocks, notes);
    if (!count)
        return fail(error, ERROR_INPUT, "this result has no table to write");
    for (size_t i = 0; i < count; i++)
        put_headings(file, &blocks[i], !i, count == 1 || !strcmp(blocks[i].array->name, "states"));
    for (size_t row = 0; row < blocks->array->shape.size[0]; row++) {
        putc('\n', file);
        for (Block *block = blocks; block < blocks + count; block++)
            for (size_t column = 0; column < block->width; column++)
                put_element(file, block, row * block->width + column, block == blocks && !column);
    }
    putc('\n', file);
    return true;
}

static bool write_text(const char *path, const Bundle *arrays, json_t *notes, Error *error)
{
    bool market = has_ending(path, ".mtx");
    if (market && !is_gradient(arrays))
        return fail(error, ERROR_INPUT, "only a gradient is written as .mtx; use .npz or .csv");
    Output output;
    bool written = output_open(&output, path, error) &&
                   (is_gradient(arrays) ? write_gradient(output.file, arrays, market, notes, error)
                                        : write_table(output.file, arrays, notes, error)) &&
                   output_flush(&output, error) && output_commit(&output, error);
    output_close(&output);
    return written;
}

bool result_write(const char *path, const Bundle *arrays, json_t *notes, Error *error)
{
    return result_check_path(path, error) &&
           ((has_ending(path, ".npz") ? archive_write(path, arrays, error)
                                      : write_text(path, arrays, notes, error)) ||
            fail_in(path, error));
}
