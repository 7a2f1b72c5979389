#include "tests/support/networks.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNITS = 10 };
static const char *const NAMES[UNITS] = {"dep",  "int",  "fat",      "AVAL", "AVAR",
                                         "AVBL", "AVBR", "odd name", "é\"1", "max"};
static BareModel models[2];

static void open_models(void)
{
    bare_model_open(&models[0], UNITS, NAMES, CODING_01);
    bare_model_open(&models[1], UNITS, NAMES, CODING_PM1);
}

static void close_models(void)
{
    bare_model_close(&models[0]);
    bare_model_close(&models[1]);
}

TestSuite(cost, .init = open_models, .fini = close_models);

static Cost open_cost(Coding coding, const char *text)
{
    Cost cost;
    Error error;
    cr_assert(cost_open(&cost, &models[coding].model, NULL, text, NULL, &error), "%s: %s", text,
              error.message);
    return cost;
}

static double unpack(size_t state, Coding coding, uint8_t *on, double *x)
{
    double sum = 0;
    for (size_t i = 0; i < UNITS; i++) {
        on[i] = state >> i & 1;
        sum += x[i] = on[i] ? 1 : coding_off(coding);
    }
    return sum;
}

static const char *const TEXTS[] = {
    "sum",
    "mean",
    "dep + 2*int - dep*fat",
    "sum >= 5",
    "(mean - 0.2)^2",
    "dep * int * (sum == 2)",
    "sum(\"AVA*\") - sum('AVB?')",
    "abs(mean) * \"odd name\"",
    "max(dep, int, max) - min(fat, 0.5)",
    "mean <= 0.3",
    "mean - 0.1 >= 0.2",
    "-dep**2 + 2^-int / 4",
    "3 - (dep - -int)/2*3 - 1e-1*\"é\"\"1\"",
    "log(2 + mean) + sqrt(abs(sum)) * tanh(exp(fat))",
    "mean(dep, 'AV*L', \"AVAL\") != 1",
    "(-1)^sum",
    "1 / (sum - 2.5)",
    "(sum < 4) - (sum() > 6) + (dep + int)^3",
};
enum { TEXT_COUNT = sizeof TEXTS / sizeof *TEXTS };

static double expected(size_t text, const double *x, double sum)
{
    double mean = sum / UNITS;
    return (double[TEXT_COUNT]){
        sum,
        mean,
        x[0] + 2 * x[1] - x[0] * x[2],
        sum >= 5,
        pow(mean - 0.2, 2),
        x[0] * x[1] * (sum == 2),
        x[3] + x[4] - x[5] - x[6],
        fabs(mean) * x[7],
        fmax(fmax(x[0], x[1]), x[9]) - fmin(x[2], 0.5),
        sum <= 3,
        sum >= 3,
        -x[0] * x[0] + pow(2, -x[1]) / 4,
        3 - 1.5 * (x[0] + x[1]) - 0.1 * x[8],
        log(2 + mean) + sqrt(fabs(sum)) * tanh(exp(x[2])),
        x[0] + x[3] + x[5] != 3,
        pow(-1, sum),
        1 / (sum - 2.5),
        (sum < 4) - (sum > 6) + pow(x[0] + x[1], 3),
    }[text];
}

Test(cost, every_state_has_the_value_of_the_text)
{
    for (Coding coding = CODING_01; coding <= CODING_PM1; coding++)
        for (size_t text = 0; text < TEXT_COUNT; text++) {
            if (coding == CODING_PM1 && !strcmp(TEXTS[text], "(-1)^sum"))
                continue; /* ten odd numbers have an even sum */
            Cost cost = open_cost(coding, TEXTS[text]);
            double worst = 0, x[UNITS];
            uint8_t on[UNITS];
            for (size_t state = 0; state < 1 << UNITS; state++) {
                double sum = unpack(state, coding, on, x);
                worst += fabs(cost_value(&cost, on) - expected(text, x, sum));
            }
            cr_expect(worst < 1e-11, "%s is off by %g in coding %d", TEXTS[text], worst, coding);
            cost_close(&cost);
        }
}

Test(cost, linear_terms_stay_out_of_the_expression)
{
    Cost cost = open_cost(CODING_PM1, "1 + 2*(dep - mean('AVA*')/4) - -int*3");
    cr_assert_null(cost.expression);
    cr_assert(cost.linear[0] == 4 && cost.linear[1] == 6 && cost.linear[3] == -0.5 && cost.constant == -3.5);
    cost_close(&cost);
    cost = open_cost(CODING_01, "2 * (fat + dep*int*(sum > 2) + (sum < 9))");
    cr_assert(cost.linear[2] == 2 && cost.set_count == 3 && cost.group_count == 3);
    cost_close(&cost);
}

Test(cost, arrays_mean_the_same_in_both_codings)
{
    Bundle arrays = {0};
    Error error;
    uint64_t seed = 2;
    double *a = bundle_add(&arrays, "cost_linear", ARRAY_F64, VECTOR(UNITS), &error);
    double *q = bundle_add(&arrays, "cost_quadratic", ARRAY_F64, MATRIX(UNITS, UNITS), &error);
    for (size_t i = 0; i < UNITS * UNITS; i++) {
        a[i % UNITS] = test_normal(&seed);
        q[i] = test_normal(&seed);
    }
    Cost cost;
    for (Coding coding = CODING_01; coding <= CODING_PM1; coding++) {
        cr_assert(cost_open(&cost, &models[coding].model, NULL, NULL, &arrays, &error));
        for (size_t state = 0; state < 1 << UNITS; state += 7) {
            uint8_t on[UNITS];
            double x[UNITS], value = 0;
            unpack(state, coding, on, x);
            for (size_t i = 0; i < UNITS * UNITS; i++)
                value += (i < UNITS ? a[i] * x[i] : 0) + q[i] * x[i / UNITS] * x[i % UNITS];
            cr_assert_float_eq(cost_value(&cost, on), value, 1e-12);
        }
        cost_close(&cost);
    }
    q[3] = NAN;
    cr_assert(!cost_open(&cost, &models[0].model, NULL, NULL, &arrays, &error) &&
              strstr(error.message, "NaN"));
    bundle_add(&arrays, "cost_linear", ARRAY_F64, VECTOR(3), &error);
    cr_assert(!cost_open(&cost, &models[0].model, NULL, NULL, &arrays, &error) &&
              strstr(error.message, "3 values"));
    bundle_free(&arrays);
}

/* Holds dep off and int on. Returns whether the rest of the cost is linear. */
static bool expect_same_when_held(Coding coding, const char *text, const Bundle *arrays)
{
    static const int8_t CLAMP[UNITS] = {-1, 1};
    Cost whole, held;
    Error error;
    cr_assert(cost_open(&whole, &models[coding].model, NULL, text, arrays, &error) &&
                  cost_open(&held, &models[coding].model, CLAMP, text, arrays, &error),
              "%s: %s", text, error.message);
    for (size_t state = 2; state < 1 << UNITS; state += 4) {
        uint8_t on[UNITS];
        unpack(state, coding, on, (double[UNITS]){0});
        cr_assert_float_eq(cost_value(&held, on), cost_value(&whole, on), 1e-9, "%s in state %zu", text,
                           state);
    }
    cr_expect(!held.linear[0] && !held.linear[1], "%s", text);
    bool linear = !held.expression && !held.quadratic;
    cost_close(&whole);
    cost_close(&held);
    return linear;
}

Test(cost, a_clamped_unit_counts_as_a_number)
{
    const char *linear[] = {"sum",
                            "mean + dep*sum",
                            "int*sum + mean(dep, int)",
                            "sum + dep*sum*mean",
                            "sum + sum*mean*dep",
                            "sum + max(int, mean)",
                            "mean + (sum == 10)"};
    for (size_t i = 0; i < sizeof linear / sizeof *linear; i++) {
        cr_expect(expect_same_when_held(CODING_01, linear[i], NULL), "%s", linear[i]);
        expect_same_when_held(CODING_PM1, linear[i], NULL);
    }
    Bundle arrays = {0};
    double *a = bundle_add(&arrays, "cost_linear", ARRAY_F64, VECTOR(UNITS), &(Error){0});
    double *q = bundle_add(&arrays, "cost_quadratic", ARRAY_F64, MATRIX(UNITS, UNITS), &(Error){0});
    for (size_t i = 0; i < (size_t)UNITS * UNITS; i++)
        a[i % UNITS] = q[i] = sin((double)i);
    for (Coding coding = CODING_01; coding <= CODING_PM1; coding++) {
        expect_same_when_held(coding, "(mean >= 0.3) + (sum - dep)^2 + (mean == 0.2)", NULL);
        expect_same_when_held(coding, NULL, &arrays);
    }
    bundle_free(&arrays);
}

static void expect_refusal(const Model *model, const char *text, const char *words)
{
    Cost cost;
    Error error = {0};
    cr_expect(!cost_open(&cost, model, NULL, text, NULL, &error) && strstr(error.message, words), "%.60s: %s",
              text, error.message);
    cost_close(&cost);
}

Test(cost, refusals_name_the_cause)
{
    const char *cases[][2] = {
        {"dep + itn", "position 7: no unit is named 'itn'; did you mean 'int'?"},
        {"'é\"1' + Dep", "position 9: no unit is named 'Dep'; did you mean 'dep'?"},
        {"sum('AVC*')", "matches no unit"},
        {"'AVA*'", "inside sum()"},
        {"", "ends there"},
        {"(dep", "expected ')'"},
        {"dep int", "found 'int'"},
        {"2dep", "write * to multiply"},
        {"sum = 2", "write =="},
        {"1 < sum < 3", "do not chain"},
        {"\"dep", "never closed"},
        {"sin(dep)", "no function"},
        {"max(dep)", "second value"},
        {"3", "constant"},
        {"dep - dep", "constant"},
        {"0.1*dep + 0.2*dep - 0.3*dep", "constant"},
        {"sum >= 0", "constant"},
        {"sum == 2.5", "constant"},
        {"dep*dep - dep", "constant"},
        {"sum - 10*mean", "constant"},
        {"dep / 0", "infinite"},
        {"1/sum", "position 2: this is infinite"},
        {"log(dep) < 0", "position 1: this is infinite"},
        {"max(sqrt(dep - int), 0)", "undefined"},
        {"exp(10*sum)", "over 1e+30"},
        {"1e999*dep", "infinite"},
        {"1e300*(1e300*dep)", "over 1e+30"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(&models[0].model, cases[i][0], cases[i][1]);
}

static char *repeated(const char *start, const char *piece, size_t times)
{
    char *text = malloc(strlen(start) + strlen(piece) * times + 1), *end = stpcpy(text, start);
    while (times--)
        end = stpcpy(end, piece);
    return text;
}

Test(cost, limits_are_far_above_real_use)
{
    char *texts[] = {repeated("", "(", 100000), repeated("dep", "+dep", 300000),
                     repeated("dep", "*int", 10000), repeated("dep", "+int", 100000)};
    expect_refusal(&models[0].model, texts[0], "nested");
    expect_refusal(&models[0].model, texts[1], "bytes");
    expect_refusal(&models[0].model, texts[2], "operations");
    Cost cost = open_cost(CODING_01, texts[3]);
    cr_assert(cost.linear[1] == 100000);
    cost_close(&cost);
    for (size_t i = 0; i < 4; i++)
        free(texts[i]);
}

Test(cost, large_models_are_judged_by_ranges)
{
    BareModel large;
    bare_model_open(&large, 30000, NULL, CODING_01);
    expect_refusal(&large.model, "sum('x1*') * sum('x2*') >= 0", "constant");
    expect_refusal(&large.model, "sum('x1*') / sum('x2*')", "may be infinite");
    bare_model_close(&large);
}

Test(cost, random_text_is_refused_or_finite)
{
    const char *pieces[] = {"dep", "sum", "mean", "(", ")",    "+",    "-", "*", "/",
                            "^",   "2",   "0",    "<", "log(", "max(", ",", "'"};
    uint64_t seed = 3;
    size_t accepted = 0;
    for (size_t trial = 0; trial < 30000; trial++) {
        char text[80] = "", *end = text;
        for (size_t i = 0; i <= trial % 8; i++)
            end = stpcpy(end, pieces[(size_t)(test_uniform(&seed) * 17)]);
        Cost cost;
        Error error;
        if (!cost_open(&cost, &models[trial % 2].model, NULL, text, NULL, &error))
            continue;
        uint8_t on[UNITS];
        double x[UNITS];
        unpack(trial % 3 ? trial % 1024 : 0, CODING_01, on, x);
        cr_assert(isfinite(cost_value(&cost, on)), "%s", text);
        accepted++;
        cost_close(&cost);
    }
    cr_assert(accepted > 500);
}
