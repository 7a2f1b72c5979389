#include "tests/support/tiny.h"

#include "tests/support/networks.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static Error error;

void tiny_model(Bundle *model, TinyForm form, uint64_t seed)
{
    static const int32_t source[] = {0, 1, 2, 3, 0, 2}, target[] = {1, 2, 3, 0, 2, 2};
    const size_t edges = sizeof source / sizeof *source;
    double spread = (form.coding == CODING_PM1 ? 0.3 : 1.2) / form.beta;
    double *weights = form.sparse
                          ? bundle_add(model, "weight", ARRAY_F64, VECTOR(edges), &error)
                          : bundle_add(model, "weights", ARRAY_F64, MATRIX(TINY_UNITS, TINY_UNITS), &error);
    for (size_t edge = 0; edge < (form.sparse ? edges : TINY_UNITS * TINY_UNITS); edge++) {
        size_t mirror = edge % TINY_UNITS * TINY_UNITS + edge / TINY_UNITS;
        weights[edge] =
            form.undirected && !form.sparse && mirror < edge ? weights[mirror] : spread * test_normal(&seed);
    }
    double *bias = bundle_add(model, "bias", ARRAY_F64, VECTOR(TINY_UNITS), &error);
    for (size_t unit = 0; unit < TINY_UNITS; unit++)
        bias[unit] = spread * test_normal(&seed) / 2;
    if (form.sparse) {
        bundle_add_copy(model, "source", ARRAY_I32, VECTOR(edges), source, &error);
        bundle_add_copy(model, "target", ARRAY_I32, VECTOR(edges), target, &error);
    }
    bundle_add_copy(model, "beta", ARRAY_F64, SCALAR, &form.beta, &error);
    bundle_add_copy(model, "undirected", ARRAY_U8, SCALAR, &(uint8_t){form.undirected}, &error);
    bundle_add_texts(model, "coding", SCALAR, (const char *[]){form.coding == CODING_PM1 ? "pm1" : "01"},
                     &error);
    cr_assert(model_complete(model, &error), "%s", error.message);
}

double *numbers_of(const Bundle *bundle, const char *name)
{
    const Array *array = bundle_find(bundle, name);
    cr_assert(array, "there is no %s", name);
    return array->data;
}

const char *weights_name(const Bundle *model)
{
    return bundle_find(model, "weights") ? "weights" : "weight";
}

void tiny_transitions(const Bundle *bundle, const double *shift, double chance[TINY_STATES][TINY_STATES])
{
    Model model;
    cr_assert(model_open(&model, bundle, &error), "%s", error.message);
    double off = coding_off(model.coding);
    for (size_t from = 0; from < TINY_STATES; from++) {
        double field[TINY_UNITS];
        for (size_t unit = 0; unit < TINY_UNITS; unit++)
            field[unit] = model.bias[unit] + (shift ? shift[unit] : 0);
        for (size_t edge = 0; edge < model.edges; edge++) {
            size_t source = model_source(&model, edge), target = model_target(&model, edge);
            field[target] += model.weights[edge] * (from >> source & 1 ? 1 : off);
            if (model.undirected && !model.dense && source != target)
                field[source] += model.weights[edge] * (from >> target & 1 ? 1 : off);
        }
        for (size_t to = 0; to < TINY_STATES; to++) {
            chance[from][to] = 1;
            for (size_t unit = 0; unit < TINY_UNITS; unit++)
                chance[from][to] /= 1 + exp((to >> unit & 1 ? -1 : 1) * (1 - off) * model.beta * field[unit]);
        }
    }
    model_close(&model);
}

void tiny_law(const Bundle *model, const double *shift, double law[TINY_STATES])
{
    double chance[TINY_STATES][TINY_STATES];
    tiny_transitions(model, shift, chance);
    memcpy(law, chance[0], sizeof chance[0]);
    for (int step = 0; step < 80; step++) {
        double next[TINY_STATES] = {0};
        for (size_t from = 0; from < TINY_STATES; from++)
            for (size_t to = 0; to < TINY_STATES; to++)
                next[to] += law[from] * chance[from][to];
        memcpy(law, next, sizeof next);
    }
}

void tiny_series(const Bundle *model, size_t rows, size_t columns, uint64_t seed, Bundle *data)
{
    double chance[TINY_STATES][TINY_STATES];
    tiny_transitions(model, NULL, chance);
    uint8_t *states = bundle_add(data, "states", ARRAY_U8, MATRIX(rows, columns), &error);
    for (size_t row = 0, state = 0; row < rows; row++) {
        size_t next = 0;
        for (double left = test_uniform(&seed); next + 1 < TINY_STATES && (left -= chance[state][next]) > 0;)
            next++;
        state = next;
        for (size_t unit = 0; unit < columns; unit++)
            states[row * columns + unit] = state >> unit & 1;
    }
}

json_t *tiny_request(const char *fields)
{
    char text[1024];
    (void)snprintf(text, sizeof text, "{'kind': 'train', 'seed': 1, %s}", fields);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *request = json_loads(text, 0, NULL);
    cr_assert(request, "%s", text);
    return request;
}

JobOutput tiny_train(JobInput input, const char *format, ...)
{
    char fields[768];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fields, sizeof fields, format, arguments);
    va_end(arguments);
    json_t *request = tiny_request(fields);
    input.request = request;
    JobOutput output = {0};
    cr_assert(run_check(&input, &(JobNeeds){0}, &error) &&
                  run_job(&input, &(Team){.calls = &TEAM_OF_ONE}, INFINITY, &output, &error),
              "%s: %s", fields, error.message);
    json_decref(request);
    return output;
}

double summary_at(const JobOutput *output, const char *key)
{
    const json_t *value = json_object_get(output->summary, key);
    cr_assert(json_is_number(value), "the summary has no %s", key);
    return json_number_value(value);
}

void crossed_data(Bundle *data, size_t rows, uint64_t seed)
{
    float *inputs = bundle_add(data, "inputs", ARRAY_F32, MATRIX(rows, 2), &error);
    int32_t *labels = bundle_add(data, "labels", ARRAY_I32, VECTOR(rows), &error);
    for (size_t row = 0; row < rows; row++) {
        inputs[2 * row] = (float)((row & 1 ? 1 : -1) * (0.3 + test_uniform(&seed)));
        inputs[2 * row + 1] = (float)((row & 2 ? 100 : -100) * (0.3 + test_uniform(&seed)));
        labels[row] = inputs[2 * row] * inputs[2 * row + 1] > 0;
    }
}
