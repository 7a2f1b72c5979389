#include "src/formats/draft.h"
#include "src/formats/edges.h"
#include "src/formats/market.h"
#include "src/formats/notes.h"
#include "src/formats/output.h"

#include <stdlib.h>

enum { DENSE_OWN_ARRAYS = 6, SPARSE_OWN_ARRAYS = 8 };

static void write_matrix(FILE *file, const Model *model)
{
    fputs("target\\source", file);
    for (size_t unit = 0; unit < model->units; unit++)
        put_text(file, false, model->names.text[unit]);
    for (size_t target = 0; target < model->units; target++) {
        putc('\n', file);
        put_text(file, true, model->names.text[target]);
        for (size_t source = 0; source < model->units; source++)
            put_number(file, false, model->weights[target * model->units + source]);
    }
    putc('\n', file);
}

static void write_edges(FILE *file, const Model *model)
{
    fputs("source,target,weight\n", file);
    for (size_t edge = 0; edge < model->edges; edge++) {
        if (!is_listed(model, edge))
            continue;
        put_text(file, true, model->names.text[model_source(model, edge)]);
        put_text(file, false, model->names.text[model_target(model, edge)]);
        put_number(file, false, model->weights[edge]);
        putc('\n', file);
    }
}

static void write_units(FILE *file, const Model *model)
{
    fputs("unit,bias,coding,beta,undirected\n", file);
    for (size_t unit = 0; unit < model->units; unit++) {
        put_text(file, true, model->names.text[unit]);
        put_number(file, false, model->bias[unit]);
        fputs(model->coding == CODING_PM1 ? ",pm1" : ",01", file);
        put_number(file, false, model->beta);
        fputs(model->undirected ? ",TRUE\n" : ",FALSE\n", file);
    }
}

/* The table stays one that any tool reads, so the rest of the model goes in a second file. */
static bool write_csv(const char *path, const Model *model, bool as_edges, json_t *notes, Error *error)
{
    Output weights = {0}, units = {0};
    char *second = units_path(path);
    bool written = (second || fail_memory(error)) && output_open(&weights, path, error) &&
                   (output_open(&units, second, error) || fail_in(second, error));
    if (written) {
        (as_edges ? write_edges : write_matrix)(weights.file, model);
        write_units(units.file, model);
        add_note(notes, "The units, biases and settings are in %s, which import reads too.", second);
    }
    written = written && output_flush(&weights, error) && output_flush(&units, error) &&
              output_commit(&units, error) && output_commit(&weights, error);
    output_close(&weights);
    output_close(&units);
    free(second);
    return written;
}

static bool write_market(const char *path, const Model *model, bool as_edges, Error *error)
{
    Output output;
    bool written = output_open(&output, path, error);
    if (written)
        write_matrix_market(output.file, model, as_edges, true);
    written = written && output_flush(&output, error) && output_commit(&output, error);
    output_close(&output);
    return written;
}

/* Points the view at a matrix of its edges, which `scratch` holds. */
static bool make_dense(Model *model, Bundle *scratch, Error *error)
{
    size_t n = model->units;
    double *weights = check_square(n, n, true, error)
                          ? bundle_add(scratch, "weights", ARRAY_F64, MATRIX(n, n), error)
                          : NULL;
    for (size_t edge = 0; weights && edge < model->edges; edge++) {
        size_t source = model_source(model, edge), target = model_target(model, edge);
        weights[target * n + source] += model->weights[edge];
        if (model->undirected && source != target)
            weights[source * n + target] += model->weights[edge];
    }
    model->weights = weights;
    model->edges = n * n;
    model->dense = true;
    return weights;
}

static bool write_text(const char *path, const Bundle *bundle, const char *layout, json_t *notes,
                       Error *error)
{
    Model model;
    Bundle scratch = {0};
    if (!model_open(&model, bundle, error))
        return false;
    if (bundle->count > (model.dense ? DENSE_OWN_ARRAYS : SPARSE_OWN_ARRAYS))
        add_note(notes, "This is the network alone. Only .npz keeps a classifier's inputs and read-out.");
    bool as_edges = layout ? !strcmp(layout, "edges") : !model.dense;
    bool written = (as_edges || model.dense || make_dense(&model, &scratch, error)) &&
                   (has_ending(path, ".csv") ? write_csv(path, &model, as_edges, notes, error)
                                             : write_market(path, &model, as_edges, error));
    bundle_free(&scratch);
    model_close(&model);
    return written;
}

bool model_write(const char *path, const Bundle *model, const char *layout, json_t *notes, Error *error)
{
    if (layout && has_ending(path, ".npz"))
        return fail(error, ERROR_INPUT,
                    "--layout is for .csv and .mtx; a .npz file has the model as it is stored");
    return result_check_path(path, error) &&
           ((has_ending(path, ".npz") ? archive_write(path, model, error)
                                      : write_text(path, model, layout, notes, error)) ||
            fail_in(path, error));
}
