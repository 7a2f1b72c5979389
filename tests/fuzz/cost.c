/* The cost language, and the value of whatever it accepts. */
#include "src/cost/cost.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>
#include <string.h>

static const char *const NAMES[] = {"a", "b", "x0", "AVAL", "AVAR", "odd name", "é\"", "sum"};
enum { UNITS = sizeof NAMES / sizeof *NAMES };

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
    if (cost_open(&cost, &model, NULL, text, NULL, &error)) {
        cost_value(&cost, (uint8_t[UNITS]){0});
        cost_value(&cost, (uint8_t[UNITS]){1, 0, 0, 1, 1});
        cost_close(&cost);
    } else if (!*error.message) {
        abort();
    }
    free(text);
    return 0;
}
