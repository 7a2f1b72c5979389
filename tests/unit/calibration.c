/* A quick part of `make calibrate`, on budgets of steps so that it repeats. */
#include "tests/support/known.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>

static const char *const ESTIMATORS[] = {"spmvd", "mvd", "adjoint", "score"};
static size_t estimator_numbers[] = {0, 1, 2, 3};

Test(calibration, exact_agrees_with_the_known_answers)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        Known known;
        known_draw(&known, KNOWN_SMALL, seed % KNOWN_COSTS, seed);
        Verdict verdict = known_judge(&known, json_pack("{ss si}", "estimator", "exact", "seed", 1));
        cr_expect(verdict.converged && verdict.true_error < 1e-7 * verdict.norm, "%s", known.label);
        known_close(&known);
    }
}

ParameterizedTestParameters(calibration, intervals_cover_the_truth)
{
    return cr_make_param_array(size_t, estimator_numbers, 4);
}

ParameterizedTest(size_t *estimator, calibration, intervals_cover_the_truth)
{
    enum { MODELS = 18 };
    double converged = 0, covered = 0;
    for (int seed = 0; seed < MODELS; seed++) {
        Known known;
        KnownFamily family = seed < 12 ? KNOWN_SMALL : seed < 15 ? KNOWN_DENSE_SUM : KNOWN_SPARSE_SUM;
        known_draw(&known, family, seed % KNOWN_COSTS, seed);
        Verdict verdict = known_judge(&known, json_pack("{ss si sf sI}", "estimator", ESTIMATORS[*estimator],
                                                        "seed", seed, "relative_error", 0.1, "steps",
                                                        (json_int_t)(2e8 / (double)known.units)));
        converged += verdict.converged;
        covered += verdict.converged ? verdict.covered : 0;
        cr_expect(!verdict.converged || verdict.true_error < 3 * verdict.reported_error, "%s on %s",
                  ESTIMATORS[*estimator], known.label);
        known_close(&known);
    }
    /* Wider than the full run's limits, since a model's intervals hold or miss together. */
    cr_expect(converged >= MODELS * 0.6 && covered > 0.88 * converged && covered < 0.995 * converged,
              "%s: %g converged, covering %g", ESTIMATORS[*estimator], converged, covered / converged);
}

ParameterizedTestParameters(calibration, hard_cases_are_right_or_explained)
{
    return cr_make_param_array(size_t, estimator_numbers, 4);
}

ParameterizedTest(size_t *estimator, calibration, hard_cases_are_right_or_explained)
{
    for (const HardCase *hard = HARD_CASES; hard->name; hard++) {
        Verdict verdict;
        json_t *request = json_pack("{ss si sf si}", "estimator", ESTIMATORS[*estimator], "seed", 1,
                                    "relative_error", 0.05, "steps", 4000000);
        const char *fault = hard_case_judge(hard, request, &verdict);
        cr_expect_null(fault, "%s on %s: %s: %s", ESTIMATORS[*estimator], hard->name, fault, verdict.reason);
        cr_expect(verdict.converged || !hard->must_converge || *estimator, "%s: %s", hard->name,
                  verdict.reason);
    }
}
