#include "tests/support/files.h"

#include "src/model/dataset.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char folder[] = "/tmp/little-files-XXXXXX";
static char text[1 << 16];

void folder_open(void)
{
    cr_assert(mkdtemp(folder) && !chdir(folder));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_close(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

const char *read_text(const char *path)
{
    FILE *file = fopen(path, "r");
    cr_assert_not_null(file, "%s", path);
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    return text;
}

const char *model_text(const Bundle *bundle)
{
    Model model;
    Error error;
    cr_assert(model_open(&model, bundle, &error), "%s", error.message);
    FILE *out = fmemopen(text, sizeof text, "w");
    const char **name = model.names.text;
    for (size_t edge = 0; edge < model.edges; edge++)
        if (!model.dense || model.weights[edge] != 0)
            fprintf(out, "%s%s%c%s %g", ftell(out) ? ", " : "", name[model_source(&model, edge)],
                    model.undirected ? '-' : '>', name[model_target(&model, edge)], model.weights[edge]);
    for (size_t unit = 0; unit < model.units; unit++)
        fprintf(out, "%s%s %g", unit ? ", " : " | ", name[unit], model.bias[unit]);
    fclose(out);
    model_close(&model);
    return text;
}

const char *data_text(const Bundle *bundle)
{
    Dataset data;
    Error error;
    float values[64];
    cr_assert(dataset_open(&data, bundle, &error), "%s", error.message);
    cr_assert(data.columns <= sizeof values / sizeof *values);
    FILE *out = fmemopen(text, sizeof text, "w");
    fputs(data.has_coding ? bundle_find(bundle, "coding")->data
          : data.on_off   ? "states"
          : data.bytes    ? "bytes"
                          : "reals",
          out);
    for (size_t column = 0; column < data.names.count; column++)
        fprintf(out, " %s", data.names.text[column]);
    for (size_t row = 0; row < data.rows; row++) {
        dataset_row(&data, row, values);
        fputc(row ? ';' : ':', out);
        for (size_t column = 0; column < data.columns; column++)
            fprintf(out, " %g", values[column]);
        if (data.class_names.count)
            fprintf(out, " =%s", data.class_names.text[data.labels[row]]);
        else if (data.labels)
            fprintf(out, " =%d", data.labels[row]);
    }
    fclose(out);
    dataset_close(&data);
    return text;
}

void assert_same_arrays(const Bundle *got, const Bundle *wanted, const char *what)
{
    cr_assert_eq(got->count, wanted->count, "%s: %zu arrays, not %zu", what, got->count, wanted->count);
    for (const Array *array = wanted->arrays; array < wanted->arrays + wanted->count; array++) {
        Error error;
        const void *elements = bundle_expect(got, array->name, array->type, array->shape, &error);
        cr_assert_not_null(elements, "%s: %s", what, error.message);
        cr_assert(bundle_find(got, array->name)->bytes == array->bytes &&
                      !memcmp(elements, array->data, array->bytes),
                  "%s: '%s' differs", what, array->name);
    }
}
