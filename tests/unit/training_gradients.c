/* Each task's gradient against finite differences of its objective, summed by brute force. One plain step
 * moves the parameters by minus the rate times the gradient. */
#include "src/train/classify/classifier.h"
#include "tests/support/tiny.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

static const TinyForm FORMS[] = {
    {false, false, CODING_01, 1}, {true, true, CODING_PM1, 0.7}, {false, true, CODING_PM1, 1.3}};
enum { FORM_COUNT = sizeof FORMS / sizeof *FORMS };

typedef struct {
    Bundle model, data;
    TinyForm form;
    double (*objective)(const void *self);
    bool moves; /* its examples are images, under --shift 1 */
} Case;

static void close_case(Case *self)
{
    bundle_free(&self->model);
    bundle_free(&self->data);
}

static double unit_value(const Case *self, size_t state, size_t unit)
{
    return state >> unit & 1 ? 1 : coding_off(self->form.coding);
}

static double slope_in(const Case *self, const char *name, size_t index)
{
    const double nudge = 1e-5;
    double *values = numbers_of(&self->model, name), start = values[index], ends[2];
    bool paired = self->form.undirected && !strcmp(name, "weights");
    size_t mirror = paired ? index % TINY_UNITS * TINY_UNITS + index / TINY_UNITS : index;
    if (bundle_find(&self->model, "classifier_shared") && !strcmp(name, "classifier_input"))
        mirror = (index + TINY_UNITS / 2) % TINY_UNITS;
    for (int end = 0; end < 2; end++) {
        values[index] = values[mirror] = start + (end ? nudge : -nudge);
        ends[end] = self->objective(self);
    }
    values[index] = values[mirror] = start;
    return (ends[1] - ends[0]) / (2 * nudge);
}

/* The tolerance is a share of each array's gradient. */
static void expect_gradient(const Case *self, const char *fields, double tolerance)
{
    const char *const names[2][3] = {{weights_name(&self->model), "classifier_input", "classifier_readout"},
                                     {"bias", "classifier_readout_bias"}};
    for (int bias = 0; bias < 2; bias++) {
        JobOutput output =
            tiny_train((JobInput){.model = &self->model, .data = self->data.count ? &self->data : NULL},
                       "'optimizer': 'sgd', 'rate': 0.125, 'iterations': 1, 'only': '%s', %s",
                       bias ? "bias" : "weights", fields);
        for (size_t part = 0; part < 3; part++) {
            const char *name = names[bias][part];
            const Array *start = name ? bundle_find(&self->model, name) : NULL;
            double miss = 0, size = 0;
            for (size_t i = 0; start && i < array_length(start); i++) {
                double truth = slope_in(self, name, i);
                miss =
                    hypot(miss, (numbers_of(&self->model, name)[i] - numbers_of(&output.model, name)[i]) * 8 -
                                    truth);
                size = hypot(size, truth);
            }
            cr_expect(!start || miss < tolerance * size, "%s, beta %g: %s is off by %g of %g", fields,
                      self->form.beta, name, miss, size);
        }
        const Array *held = bundle_find(&self->model, names[!bias][0]);
        cr_expect_arr_eq(numbers_of(&output.model, held->name), held->data, held->bytes);
        job_output_free(&output);
    }
}

static double minus_cost(const void *context)
{
    const Case *self = context;
    double law[TINY_STATES], sum = 0;
    tiny_law(&self->model, NULL, law);
    for (size_t state = 0; state < TINY_STATES; state++)
        sum -= law[state] *
               (unit_value(self, state, 0) + 2 * unit_value(self, state, 1) * unit_value(self, state, 3));
    return sum;
}

Test(training_gradients, steering)
{
    for (size_t form = 0; form < FORM_COUNT; form++) {
        Case self = {.form = FORMS[form], .objective = minus_cost};
        tiny_model(&self.model, self.form, form);
        expect_gradient(&self, "'task': 'maximize', 'cost': 'x0 + 2 * x1 * x3'", 1e-4);
        expect_gradient(
            &self, "'task': 'maximize', 'cost': 'x0 + 2 * x1 * x3', 'estimator': 'spmvd', 'batch': 400000",
            0.03);
        close_case(&self);
    }
}

static size_t recorded_state(const Case *self, size_t row)
{
    const Array *states = bundle_find(&self->data, "states");
    size_t state = 0;
    for (size_t unit = 0; unit < states->shape.size[1]; unit++)
        state |= (size_t)((const uint8_t *)states->data)[row * states->shape.size[1] + unit] << unit;
    return state;
}

enum { ROWS = 700, SEEN = 3 };

static void record_another_model(Case *self, size_t columns)
{
    Bundle other = {0};
    tiny_model(&other, self->form, 77);
    tiny_series(&other, ROWS, columns, 5, &self->data);
    bundle_free(&other);
}

static double missed_moments(const void *context)
{
    const Case *self = context;
    double gap[TINY_STATES], sum = 0;
    tiny_law(&self->model, NULL, gap);
    for (size_t row = 0; row < ROWS; row++)
        gap[recorded_state(self, row)] -= 1.0 / ROWS;
    for (size_t i = 0; i < SEEN; i++)
        for (size_t j = 0; j <= i; j++) {
            double miss = 0;
            for (size_t state = 0; state < TINY_STATES; state++)
                miss += gap[state] * unit_value(self, state, i) * (i == j ? 1 : unit_value(self, state, j));
            sum += miss * miss / 2;
        }
    return sum;
}

Test(training_gradients, matching_with_a_hidden_unit)
{
    for (size_t form = 0; form < FORM_COUNT; form++) {
        Case self = {.form = FORMS[form], .objective = missed_moments};
        tiny_model(&self.model, self.form, form);
        record_another_model(&self, SEEN);
        expect_gradient(&self, "'task': 'match'", 1e-4);
        expect_gradient(&self, "'task': 'match', 'estimator': 'spmvd', 'batch': 400000", 0.04);
        close_case(&self);
    }
}

static double minus_likelihood(const void *context)
{
    const Case *self = context;
    double chance[TINY_STATES][TINY_STATES], sum = 0;
    tiny_transitions(&self->model, NULL, chance);
    for (size_t row = 1; row < ROWS; row++)
        sum -= log(chance[recorded_state(self, row - 1)][recorded_state(self, row)]) / (ROWS - 1);
    return sum;
}

Test(training_gradients, series)
{
    for (size_t form = 0; form < FORM_COUNT; form++) {
        Case self = {.form = FORMS[form], .objective = minus_likelihood};
        tiny_model(&self.model, self.form, form);
        record_another_model(&self, TINY_UNITS);
        expect_gradient(&self, "'task': 'series'", 1e-4);
        close_case(&self);
    }
}

enum { EXAMPLES = 3, INPUTS = 2, CLASSES = 2 };

static double cost_of_example(const Case *self, size_t state, size_t label)
{
    if (!bundle_find(&self->model, "classifier_readout")) {
        size_t on = state >> (TINY_UNITS - CLASSES);
        return (on >> label & 1 ? 0 : 0.5) + (on >> !label & 1 ? 0.5 : 0);
    }
    const double *readout = numbers_of(&self->model, "classifier_readout");
    double logits[CLASSES];
    for (size_t kind = 0; kind < CLASSES; kind++) {
        logits[kind] = numbers_of(&self->model, "classifier_readout_bias")[kind];
        for (size_t unit = 0; unit < TINY_UNITS; unit++)
            logits[kind] += readout[kind * TINY_UNITS + unit] * ((double)(state >> unit & 1) - 0.5);
    }
    return log(exp(logits[0]) + exp(logits[1])) - logits[label];
}

static const double CENTRE[INPUTS] = {0.2, -30}, SCALE[INPUTS] = {0.25, 0.002};

/* Each input shows the pixel at its place in `pixels`. */
static double cost_when_shown(const Case *self, const size_t pixels[INPUTS])
{
    const float *inputs = bundle_find(&self->data, "inputs")->data;
    const int32_t *labels = bundle_find(&self->data, "labels")->data;
    const double *weights = numbers_of(&self->model, "classifier_input");
    bool windows = bundle_find(&self->model, "classifier_windows");
    double sum = 0;
    for (size_t row = 0; row < EXAMPLES; row++) {
        double shift[TINY_UNITS] = {0}, law[TINY_STATES];
        for (size_t unit = 0; unit < TINY_UNITS; unit++)
            for (size_t i = 0; i < INPUTS; i++) {
                double weight = !windows ? weights[unit * INPUTS + i] : unit / 2 == i ? weights[unit] : 0;
                shift[unit] += weight * (inputs[row * INPUTS + pixels[i]] - CENTRE[i]) * SCALE[i];
            }
        tiny_law(&self->model, shift, law);
        for (size_t state = 0; state < TINY_STATES; state++)
            sum += law[state] * cost_of_example(self, state, (size_t)labels[row]) / EXAMPLES;
    }
    return sum;
}

/* Half the images move, and a third of those each way along their one line, which leaves one pixel twice. */
static double mean_cost(const void *context)
{
    const Case *self = context;
    double still = cost_when_shown(self, (size_t[]){0, 1});
    return !self->moves ? still
                        : (4 * still + cost_when_shown(self, (size_t[]){0, 0}) +
                           cost_when_shown(self, (size_t[]){1, 1})) /
                              6;
}

static void expect_classifier_gradient(TinyForm form, ClassifierDesign design, const char *fields,
                                       double tolerance)
{
    Error error;
    char all[256];
    Case self = {.form = form, .objective = mean_cost, .moves = strstr(fields, "shift")};
    tiny_model(&self.model, form, 3);
    crossed_data(&self.data, EXAMPLES, 1);
    design.channels = design.stride = 1;
    design.height = design.height ? design.height : 1;
    design.width = INPUTS / design.height;
    bundle_add_copy(&self.data, "image_shape", ARRAY_I32, VECTOR(2),
                    (int32_t[]){(int32_t)design.height, (int32_t)design.width}, &error);
    design.classes = CLASSES;
    cr_assert(classifier_draw(&design, &self.model, &error), "%s", error.message);
    bundle_add_copy(&self.model, "classifier_centre", ARRAY_F64, VECTOR(INPUTS), CENTRE, &error);
    bundle_add_copy(&self.model, "classifier_scale", ARRAY_F64, VECTOR(INPUTS), SCALE, &error);
    (void)snprintf(all, sizeof all, "'task': 'classify', 'burn_in': 10, 'horizon': 6, %s", fields);
    expect_gradient(&self, all, tolerance);
    close_case(&self);
}

Test(training_gradients, classifying)
{
    const char *batch = "'batch': 262144";
    expect_classifier_gradient(FORMS[0], (ClassifierDesign){0}, batch, 0.05);
    expect_classifier_gradient(FORMS[1], (ClassifierDesign){.window = 1}, batch, 0.05);
    expect_classifier_gradient(FORMS[2], (ClassifierDesign){.class_units = true}, batch, 0.05);
}

Test(training_gradients, classifying_with_shared_windows)
{
    expect_classifier_gradient(FORMS[0], (ClassifierDesign){.window = 1, .shared = true}, "'batch': 131072",
                               0.05);
}

Test(training_gradients, classifying_moved_images)
{
    for (size_t height = 1; height <= INPUTS; height++)
        expect_classifier_gradient(FORMS[0], (ClassifierDesign){.height = height},
                                   "'batch': 65536, 'shift': 1", 0.05);
}

Test(training_gradients, classifying_by_other_estimators)
{
    ClassifierDesign design = {.class_units = true};
    expect_classifier_gradient(FORMS[1], design, "'batch': 131072, 'estimator': 'score'", 0.05);
    expect_classifier_gradient(FORMS[1], design, "'batch': 32768, 'estimator': 'mvd'", 0.05);
    /* A block of 128 shares one direction over 18 parameters, so the noise is near sqrt(18 / 8192) of the
     * whole gradient, of which one array is a part. */
    expect_classifier_gradient(FORMS[1], design,
                               "'batch': 1048576, 'directions': 'weights', 'control_variate': 'off'", 0.25);
}
