/* The cost language, and the value of whatever it accepts. */
#include "src/cost/cost.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>
#include <string.h>

static const char *const NAMES[] = {"a", "b", "x0", "AVAL", "AVAR", "odd name", "é\"", "sum"};
enum { UNITS = sizeof NAMES / sizeof *NAMES, LANES = 16 };

static void evaluate(const Cost *cost)
{
    cost_value(cost, (uint8_t[UNITS]){1, 0, 0, 1, 1});
    float *counts = aligned_alloc(64, (cost->set_count + 1) * LANES * sizeof *counts);
    _Alignas(64) double values[LANES];
    memset(counts, 0, cost->set_count * LANES * sizeof *counts);
    if (cost->expression)
        cost_expression_values(cost, counts, LANES, values);
    for (size_t group = 0; cost->expression && group < cost->group_count; group++)
        cost_expression_changes(cost, counts, LANES, group, 1, values);
    free(counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Bundle bundle;
    static Model model;
    Error error = {0};
    if (!bundle.count && !(bundle_add(&bundle, "weights", ARRAY_F64, MATRIX(UNITS, UNITS), &error) &&
                           bundle_add_texts(&bundle, "names", VECTOR(UNITS), NAMES, &error) &&
                           model_complete(&bundle, &error) && model_open(&model, &bundle, &error)))
        abort();
    if (!size)
        return 0;
    model.coding = *data & 1 ? CODING_PM1 : CODING_01;
    char *text = strndup((const char *)data + 1, size - 1);
    Cost cost;
    if (cost_open(&cost, &model, text, NULL, &error)) {
        evaluate(&cost);
        cost_close(&cost);
    } else if (!*error.message) {
        abort();
    }
    free(text);
    return 0;
}
