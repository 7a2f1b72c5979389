#include "src/model/describe.h"

#include <math.h>

json_t *names_describe(const Names *names)
{
    json_t *list = json_array();
    for (size_t i = 0; i < names->count && i < DESCRIBED_NAMES; i++)
        json_array_append_new(list, json_string(names->text[i]));
    return list;
}

static json_t *describe_edge(const Model *model, size_t edge)
{
    return json_pack("{ss ss sf}", "source", model->names.text[model_source(model, edge)], "target",
                     model->names.text[model_target(model, edge)], "weight", model->weights[edge]);
}

static json_t *describe_count(const Bundle *arrays, const char *name)
{
    const int32_t *count = bundle_expect(arrays, name, ARRAY_I32, SCALAR, &(Error){0});
    return count ? json_integer(*count) : NULL;
}

json_t *model_describe(const Model *model, const Bundle *arrays)
{
    size_t nonzero = 0, strongest = 0;
    double largest = 0;
    for (size_t edge = 0; edge < model->edges; edge++) {
        nonzero += model->weights[edge] != 0;
        if (fabs(model->weights[edge]) > largest) {
            largest = fabs(model->weights[edge]);
            strongest = edge;
        }
    }
    return json_pack("{sI sI sI ss sb ss sf so* so* so* so}", "units", (json_int_t)model->units, "edges",
                     (json_int_t)model->edges, "nonzero", (json_int_t)nonzero, "storage",
                     model->dense ? "dense" : "sparse", "undirected", model->undirected, "coding",
                     model->coding == CODING_PM1 ? "pm1" : "01", "beta", model->beta, "strongest",
                     nonzero ? describe_edge(model, strongest) : NULL, "inputs",
                     describe_count(arrays, "classifier_inputs"), "classes",
                     describe_count(arrays, "classifier_classes"), "names", names_describe(&model->names));
}
