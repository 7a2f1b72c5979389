#include "src/train/classify/examples.h"
#include "src/train/minibatch.h"
#include "tests/support/networks.h"
#include "tests/support/tiny.h"

#include <criterion/criterion.h>
#include <math.h>

static Error error;
static Bundle model, data;
static JobOutput output;

static void tidy(void)
{
    bundle_free(&model);
    bundle_free(&data);
    job_output_free(&output);
}

TestSuite(training, .fini = tidy, .timeout = 120);

static const TinyForm PLAIN = {.beta = 1};
enum { WEIGHTS = TINY_UNITS * TINY_UNITS };

static void blank_model(size_t units)
{
    bundle_add(&model, "weights", ARRAY_F64, MATRIX(units, units), &error);
    cr_assert(model_complete(&model, &error));
}

static void expect_reason(const char *part)
{
    const char *reason = json_string_value(json_object_get(output.summary, "reason"));
    cr_expect(json_is_false(json_object_get(output.summary, "converged")));
    cr_expect(reason && strstr(reason, part), "'%s' is not in '%s'", part, reason);
}

static double *parameter(const Bundle *bundle, size_t index)
{
    return index < WEIGHTS ? numbers_of(bundle, "weights") + index
                           : numbers_of(bundle, "bias") + index - WEIGHTS;
}

/* The mean of `sum`, plus a penalty of 1 for leaving `model`. */
static double penalised_sum(const Bundle *trained)
{
    double law[TINY_STATES], sum = 0;
    tiny_law(trained, NULL, law);
    for (unsigned state = 0; state < TINY_STATES; state++)
        sum += law[state] * __builtin_popcount(state);
    for (size_t i = 0; i < WEIGHTS + TINY_UNITS; i++)
        sum += pow(*parameter(trained, i) - *parameter(&model, i), 2) / 2;
    return sum;
}

static double least_penalised_sum(void)
{
    Bundle best = {0};
    bundle_copy(&best, &model, &error);
    for (int sweep = 0; sweep < 30; sweep++)
        for (size_t i = 0; i < WEIGHTS + TINY_UNITS; i++) {
            double before = penalised_sum(&best);
            *parameter(&best, i) += 1e-6;
            *parameter(&best, i) -= (penalised_sum(&best) - before) / 2e-6;
        }
    double least = penalised_sum(&best);
    bundle_free(&best);
    return least;
}

Test(training, plain_spmvd_nears_the_exact_optimum)
{
    tiny_model(&model, PLAIN, 2);
    double start = penalised_sum(&model), least = least_penalised_sum();
    const char *const optimisers[] = {"'optimizer': 'adam'", "'optimizer': 'sgd', 'schedule': 'inverse'"};
    for (size_t i = 0; i < 2; i++) {
        output = tiny_train((JobInput){.model = &model},
                            "'task': 'minimize', 'cost': 'sum', 'penalty': 1, 'directions': 'weights', "
                            "'control_variate': 'off', 'iterations': 150, 'batch': 20000, %s",
                            optimisers[i]);
        double reached = penalised_sum(&output.model);
        cr_expect(reached - least < 0.02 * (start - least), "from %g to %g, not %g", start, reached, least);
        cr_expect(fabs(summary_at(&output, "objective") - reached) <
                  4 * summary_at(&output, "objective_stderr"));
        job_output_free(&output);
    }
}

Test(training, a_planted_network_is_recovered_from_its_series)
{
    Bundle planted = {0};
    tiny_model(&planted, (TinyForm){.coding = CODING_PM1, .beta = 1}, 4);
    tiny_series(&planted, 50000, TINY_UNITS, 9, &data);
    blank_model(TINY_UNITS);
    bundle_add_texts(&model, "coding", SCALAR, (const char *[]){"pm1"}, &error);
    const char *const batches[] = {"'iterations': 400", "'batch': 2048"};
    for (size_t run = 0; run < 2; run++) {
        output = tiny_train((JobInput){.model = &model, .data = &data}, "'task': 'series', %s", batches[run]);
        /* The standard errors are a little over 1 / sqrt(50000). */
        for (size_t i = 0; i < WEIGHTS + TINY_UNITS; i++)
            cr_expect(fabs(*parameter(&output.model, i) - *parameter(&planted, i)) < 0.025,
                      "%zu is %g, not %g", i, *parameter(&output.model, i), *parameter(&planted, i));
        job_output_free(&output);
    }
    bundle_free(&planted);
}

Test(training, matching_starts_from_a_blank_model)
{
    Bundle planted = {0};
    tiny_model(&planted, PLAIN, 4);
    tiny_series(&planted, 5000, 3, 9, &data);
    bundle_free(&planted);
    blank_model(TINY_UNITS);
    output = tiny_train((JobInput){.model = &model, .data = &data}, "'task': 'match'");
    const uint8_t *states = bundle_find(&data, "states")->data;
    double law[TINY_STATES];
    tiny_law(&output.model, NULL, law);
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j <= i; j++) {
            double miss = 0;
            for (size_t state = 0; state < TINY_STATES; state++)
                miss += law[state] * (double)(state >> i & state >> j & 1);
            for (size_t row = 0; row < 5000; row++)
                miss -= (states[3 * row + i] & states[3 * row + j]) / 5000.0;
            cr_expect(fabs(miss) < 1e-3, "%zu with %zu misses by %g", i, j, miss);
        }
}

Test(training, a_unit_that_never_changes_stays_finite)
{
    tiny_model(&model, PLAIN, 4);
    tiny_series(&model, 999, TINY_UNITS, 9, &data);
    for (size_t row = 0; row < 999; row++)
        ((uint8_t *)bundle_find(&data, "states")->data)[row * TINY_UNITS + 2] = 1;
    const char *const tasks[] = {"series", "match"};
    for (size_t i = 0; i < 2; i++) {
        output = tiny_train((JobInput){.model = &model, .data = &data}, "'task': '%s', 'iterations': 200",
                            tasks[i]);
        cr_expect(fabs(numbers_of(&output.model, "bias")[2] - log(1999)) < 1e-5);
        const char *warning =
            json_string_value(json_array_get(json_object_get(output.summary, "warnings"), 0));
        cr_expect(warning && strstr(warning, "x2 never changes"));
        job_output_free(&output);
    }
}

static void blank_classifier(size_t units, bool class_units)
{
    blank_model(units);
    cr_assert(classifier_draw(&(ClassifierDesign){2, 1, 1, 2, .class_units = class_units}, &model, &error));
}

Test(training, both_readouts_learn_what_no_line_can)
{
    Bundle test = {0};
    crossed_data(&data, 200, 1);
    crossed_data(&test, 200, 2);
    for (int class_units = 0; class_units < 2; class_units++) {
        bundle_free(&model);
        blank_classifier(20, class_units);
        JobOutput blind =
            tiny_train((JobInput){.model = &model, .data = &data}, "'task': 'classify', 'iterations': 500");
        output = tiny_train((JobInput){.model = &model, .data = &data, .test = &test},
                            "'task': 'classify', 'iterations': 500");
        cr_expect(summary_at(&output, "test_accuracy") > 0.97, "%d: %g", class_units,
                  summary_at(&output, "test_accuracy"));
        /* The test data chooses nothing. */
        cr_expect_arr_eq(numbers_of(&blind.model, "weights"), numbers_of(&output.model, "weights"),
                         400 * sizeof(double));
        job_output_free(&blind);
        job_output_free(&output);
    }
    bundle_free(&test);
}

Test(training, an_outlier_does_not_drown_its_input)
{
    Bundle test = {0};
    crossed_data(&data, 200, 1);
    crossed_data(&test, 200, 2);
    float *inputs = bundle_find(&data, "inputs")->data;
    inputs[14] *= 1e4F;
    inputs[41] *= 1e9F;
    blank_classifier(20, false);
    output = tiny_train((JobInput){.model = &model, .data = &data, .test = &test},
                        "'task': 'classify', 'iterations': 500");
    cr_expect_gt(summary_at(&output, "test_accuracy"), 0.97);
    bundle_free(&test);
}

Test(training, class_units_learn_many_classes)
{
    enum { CLASSES = 64, INPUTS = 16 };
    float *inputs = bundle_add(&data, "inputs", ARRAY_F32, MATRIX(CLASSES, INPUTS), &error);
    int32_t *labels = bundle_add(&data, "labels", ARRAY_I32, VECTOR(CLASSES), &error);
    uint64_t seed = 1;
    for (int32_t i = 0; i < CLASSES * INPUTS; i++) {
        inputs[i] = test_uniform(&seed) < 0.5 ? -2 : 2;
        labels[i / INPUTS] = i / INPUTS;
    }
    blank_model(CLASSES);
    cr_assert(classifier_draw(&(ClassifierDesign){1, INPUTS, 1, CLASSES, .class_units = true, .seed = 1},
                              &model, &error));
    output = tiny_train((JobInput){.model = &model, .data = &data},
                        "'task': 'classify', 'iterations': 400, 'batch': 64");
    cr_expect_gt(summary_at(&output, "accuracy"), 0.9, "%g", summary_at(&output, "accuracy"));
}

Test(training, the_least_sure_class_unit_decides)
{
    crossed_data(&data, 8, 1);
    for (int side = -1; side <= 1; side += 2) {
        bundle_free(&model);
        blank_classifier(2, true);
        numbers_of(&model, "bias")[0] = 50 * side;
        numbers_of(&model, "bias")[1] = 50 * side + 10;
        output =
            tiny_train((JobInput){.model = &model, .data = &data}, "'task': 'classify', 'iterations': 1");
        const json_t *guesses = json_array_get(json_object_get(output.summary, "confusion"), 1);
        cr_expect_eq(json_number_value(json_array_get(guesses, 1)), 4);
        job_output_free(&output);
    }
}

Test(training, a_moved_image_repeats_its_edge)
{
    enum { HEIGHT = 3, WIDTH = 4, CHANNELS = 2, VALUES = HEIGHT * WIDTH * CHANNELS, REACH = 5 };
    uint8_t images[2][VALUES];
    for (int i = 0; i < 2 * VALUES; i++)
        images[i / VALUES][i % VALUES] = (uint8_t)i;
    Dataset set = {2, VALUES, .bytes = (uint8_t *)images, .image_rank = 3,
                   .image_shape = (int32_t[]){HEIGHT, WIDTH, CHANNELS}};
    for (int down = -REACH; down <= REACH; down++)
        for (int right = -REACH; right <= REACH; right++) {
            float moved[VALUES], spare[VALUES], wanted[VALUES];
            examples_moved_row(&(Examples){.data = &set}, 1, (Move){down, right}, moved, spare);
            for (int i = 0; i < VALUES; i++) {
                int pixel = i / CHANNELS, line = pixel / WIDTH;
                int y = (int)fmin(fmax(line - down, 0), HEIGHT - 1),
                    x = (int)fmin(fmax(pixel % WIDTH - right, 0), WIDTH - 1);
                wanted[i] = images[1][(y * WIDTH + x) * CHANNELS + i % CHANNELS];
            }
            cr_assert_arr_eq(moved, wanted, sizeof moved, "%d down and %d right", down, right);
        }
}

Test(training, a_huge_bias_at_the_start_is_no_divergence)
{
    tiny_model(&model, PLAIN, 4);
    numbers_of(&model, "bias")[0] = -1e6;
    output = tiny_train((JobInput){.model = &model},
                        "'task': 'minimize', 'cost': 'sum', 'penalty': 1, 'iterations': 30");
    cr_expect(json_is_true(json_object_get(output.summary, "converged")));
    cr_expect_eq(numbers_of(&output.model, "bias")[0], -1e6);
}

Test(training, a_run_that_diverges_keeps_its_last_good_model)
{
    tiny_model(&model, PLAIN, 4);
    output = tiny_train((JobInput){.model = &model},
                        "'task': 'minimize', 'cost': 'sum', 'penalty': 1, 'optimizer': 'sgd', 'rate': 5");
    expect_reason("diverged");
    cr_expect(summary_at(&output, "iterations") < 10);
    cr_expect(fabs(summary_at(&output, "objective") - penalised_sum(&output.model)) < 1e-4);
}

Test(training, a_network_that_freezes_stops_the_run)
{
    /* Units that change seldom agree with their neighbours most. */
    blank_model(TINY_UNITS);
    for (size_t i = 0; i < WEIGHTS; i++)
        *parameter(&model, i) = 0.1;
    bundle_add_texts(&model, "coding", SCALAR, (const char *[]){"pm1"}, &error);
    output =
        tiny_train((JobInput){.model = &model}, "'task': 'maximize', 'cost': 'sum^2', 'only': 'weights', "
                                                "'estimator': 'score', 'rate': 1");
    expect_reason("froze");
    expect_reason("last good");
}

Test(training, the_horizon_follows_the_network)
{
    blank_model(TINY_UNITS);
    for (size_t i = 0; i < WEIGHTS; i++)
        *parameter(&model, i) = 0.02;
    bundle_add_texts(&model, "coding", SCALAR, (const char *[]){"pm1"}, &error);
    double horizons[2];
    for (int run = 0; run < 2; run++) {
        output =
            tiny_train((JobInput){.model = &model},
                       "'task': 'minimize', 'cost': '(sum^2 - 16)^2 / 100', 'only': 'weights', 'penalty': 1, "
                       "'estimator': 'score', 'batch': 4000, 'rate': 0.1, 'iterations': %d",
                       run ? 30 : 1);
        horizons[run] = summary_at(&output, "horizon");
        job_output_free(&output);
    }
    cr_expect(horizons[1] > 2 * horizons[0], "from %g to %g", horizons[0], horizons[1]);
}

/* A team that stops its job after a number of rounds, and keeps the checkpoint. */
typedef struct {
    Team team;
    size_t rounds_left;
    Bundle checkpoint;
} Quitter;

static bool run_or_quit(Team *team, const Round *round, size_t *merged, Error *failure)
{
    Quitter *quitter = (Quitter *)team;
    Round begun = *round;
    if (!--quitter->rounds_left)
        begun.end = begun.first + 1;
    return TEAM_OF_ONE.run(team, &begun, merged, failure) &&
           (quitter->rounds_left || fail(failure, ERROR_STOPPED, "stopped"));
}

static bool has_quit(Team *team)
{
    return !((Quitter *)team)->rounds_left;
}

static void keep_checkpoint(Team *team, Bundle *state)
{
    Quitter *quitter = (Quitter *)team;
    bundle_free(&quitter->checkpoint);
    quitter->checkpoint = *state;
    *state = (Bundle){0};
}

static void expect_resumes(const char *fields, size_t rounds)
{
    TeamCalls calls = {.run = run_or_quit,
                       .carry_on = TEAM_OF_ONE.carry_on,
                       .checkpoint_due = has_quit,
                       .checkpoint = keep_checkpoint};
    json_t *request = tiny_request(fields);
    JobInput input = {request, &model, .data = data.count ? &data : NULL};
    JobOutput whole = tiny_train(input, "%s", fields);
    Bundle checkpoint = {0};
    size_t stops = 0;
    for (bool done = false; !done; stops += !done) {
        Quitter quitter = {{.calls = &calls}, stops < 2 ? rounds : SIZE_MAX, {0}};
        input.checkpoint = stops ? &checkpoint : NULL;
        done = run_job(&input, &quitter.team, INFINITY, &output, &error);
        cr_assert(done || (error.kind == ERROR_STOPPED && quitter.checkpoint.count), "%s", error.message);
        bundle_free(&checkpoint);
        checkpoint = quitter.checkpoint;
    }
    cr_expect_eq(stops, 2, "%s", fields);
    for (const Array *array = whole.model.arrays; array < whole.model.arrays + whole.model.count; array++)
        cr_expect_arr_eq(bundle_find(&output.model, array->name)->data, array->data, array->bytes, "%s: %s",
                         fields, array->name);
    cr_expect(summary_at(&output, "objective") == summary_at(&whole, "objective"));
    cr_expect(summary_at(&output, "steps") == summary_at(&whole, "steps"));
    job_output_free(&whole);
    job_output_free(&output);
    json_decref(request);
}

Test(training, a_resumed_run_ends_with_the_same_bits)
{
    tiny_model(&model, PLAIN, 4);
    expect_resumes("'task': 'minimize', 'cost': 'sum', 'estimator': 'spmvd', 'iterations': 30, 'batch': 2000",
                   19);
    tiny_series(&model, 3000, TINY_UNITS, 9, &data);
    expect_resumes("'task': 'series', 'iterations': 900, 'batch': 512", 303);
    expect_resumes("'task': 'match', 'estimator': 'score', 'iterations': 20, 'batch': 2000", 31);
    tidy();
    blank_classifier(8, false);
    crossed_data(&data, 100, 1);
    bundle_add_copy(&data, "image_shape", ARRAY_I32, VECTOR(2), (int32_t[]){2, 1}, &error);
    expect_resumes("'task': 'classify', 'iterations': 500, 'batch': 64, 'shift': 1", 152);
}

Test(training, an_epoch_takes_every_row_once)
{
    const size_t sizes[] = {1, 2, 5, 64, 65, 1000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t rows = sizes[i], counts[1000] = {0}, same = 0;
        for (size_t place = 0; place < rows; place++) {
            counts[shuffled_row(i, rows, rows + place)]++;
            same += shuffled_row(i, rows, place) == shuffled_row(i, rows, rows + place);
        }
        for (size_t row = 0; row < rows; row++)
            cr_expect_eq(counts[row], 1);
        cr_expect(same < 8);
    }
}
