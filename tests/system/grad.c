#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

TestSuite(grad, .init = sandbox_open, .fini = sandbox_close, .timeout = 120);

static const json_t *self_edge(const json_t *result, const char *unit)
{
    const json_t *top = json_at(result, "top");
    for (size_t i = 0; i < json_array_size(top); i++) {
        const json_t *edge = json_array_get(top, i);
        if (!strcmp(json_text_at(edge, "source"), unit) && !strcmp(json_text_at(edge, "target"), unit))
            return edge;
    }
    cr_assert_fail("%s -> %s is not among the top connections", unit, unit);
    return NULL;
}

/* The known answers have six decimals. */
static void expect_within_error(const json_t *estimate, double truth)
{
    double value = json_number_at(estimate, "value"), standard_error = json_number_at(estimate, "stderr");
    cr_expect(fabs(value - truth) <= 4 * standard_error + 5e-7, "%g ± %g is not %g", value, standard_error,
              truth);
}

/* The answers are from enumeration in NumPy. */
Test(grad, yeast_meets_its_known_answers)
{
    import_yeast();
    const char *const settings[] = {"--estimator exact", "--estimator spmvd --error 0.1 --seed 1"};
    for (size_t i = 0; i < 2; i++) {
        const json_t *result = little_json("grad yeast " YEAST_RESTS " %s", settings[i]);
        cr_expect(json_is_true(json_at(result, "converged")));
        cr_expect_str_eq(json_text_at(result, "state"), "succeeded");
        cr_expect_str_eq(json_text_at(result, "model"), "yeast@1");
        expect_within_error(json_at(result, "cost"), 0.123373);
        expect_within_error(self_edge(result, "Cdh1"), 0.017723);
        expect_within_error(self_edge(result, "Sic1"), 0.008501);
        expect_within_error(self_edge(result, "MBF"), -0.005753);
    }
}

Test(grad, same_bits_on_1_2_and_5_threads)
{
    import_yeast();
    const int threads[] = {1, 2, 5};
    for (size_t i = 0; i < 3; i++) {
        char flags[32];
        snprintf(flags, sizeof flags, "--threads %d", threads[i]);
        cr_assert_eq(sandbox_stop_daemon(SIGTERM), 0);
        sandbox_start_daemon(flags);
        cr_assert_eq(json_number_at(little_json("daemon status"), "threads"), threads[i]);
        little_json("grad yeast --cost mean --estimator spmvd --error 0.1 --seed 7 --out %d.npz", threads[i]);
    }
    Outcome same =
        shell("/usr/bin/python3 -c \"import numpy\n"
              "one, *others = [numpy.load(f'{n}.npz') for n in (1, 2, 5)]\n"
              "assert one['weight'].any() and one['weight_stderr'].any()\n"
              "assert all(one[key].tobytes() == other[key].tobytes() for key in one for other in others)\"");
    cr_expect_eq(same.status, 0, "%s", same.err);
}

Test(grad, along_a_file_is_the_gradients_dot_product)
{
    import_pair();
    write_file("direction.csv", "source,target,weight\na,b,3\nb,a,0.5\n");
    const json_t *whole = little_json("grad pair --cost b --estimator exact");
    cr_assert_str_eq(json_text_at(whole, "top.0.source"), "b");
    expect_within_error(
        json_at(little_json("grad pair --cost b --along direction.csv --estimator spmvd --seed 1"),
                "derivative"),
        0.5 * json_number_at(whole, "top.0.value") + 3 * json_number_at(whole, "top.1.value"));
}

Test(grad, a_cost_file_is_the_same_as_its_expression)
{
    import_pair();
    shell("/usr/bin/python3 -c \"import numpy; numpy.savez('cost', cost_linear=[1, 0], cost_quadratic=[[0, "
          "2], [0, 0]])\"");
    cr_expect_float_eq(
        json_number_at(little_json("grad pair --cost @cost.npz --estimator exact"), "top.0.value"),
        json_number_at(little_json("grad pair --cost 'a + 2*a*b' --estimator exact"), "top.0.value"), 1e-12);
}

Test(grad, a_spent_budget_prints_saves_and_exits_3)
{
    import_yeast();
    Outcome run =
        shell("little grad yeast --cost mean --estimator spmvd --error 1e-6 --steps 3e6 --out g.csv");
    cr_expect_eq(run.status, 3, "%s", run.err);
    cr_expect(strstr(run.out, "NOT CONVERGED: the budget") && strstr(run.out, "Cdh1"), "%s", run.out);
    cr_expect_eq(shell("test -s g.csv").status, 0);

    Outcome later = shell("little job result 1");
    cr_expect_eq(later.status, 3);
    cr_expect_str_eq(later.out, run.out);

    const json_t *job = little_json("job show 1");
    cr_expect(json_is_false(json_at(job, "converged")) && !strcmp(json_text_at(job, "state"), "succeeded"));
    cr_expect(strstr(shell("little job show 1").out, "NOT CONVERGED"));
    cr_expect(strstr(shell("little job list").out, "not converged"));
}

Test(grad, grpcurl_needs_no_proto_file)
{
    if (shell("command -v grpcurl").status != 0)
        cr_skip_test("grpcurl is not on PATH");
    import_yeast();
    cr_expect(
        strstr(shell("grpcurl -plaintext unix://$LITTLE_HOME/little.sock list").out, "little.v1.Little"));
    Outcome call =
        shell("grpcurl -plaintext -d '{\"model\": \"yeast\", \"cost\": \"Cdh1 * Sic1 * (sum == 2)\", "
              "\"estimator\": \"exact\"}' unix://$LITTLE_HOME/little.sock little.v1.Little/EstimateGradient");
    cr_assert_eq(call.status, 0, "%s", call.err);
    cr_expect_float_eq(json_number_at(call.json, "cost.value"), 0.123373, 1e-6);
    cr_expect_eq(json_array_size(json_at(call.json, "weights")), 40);
}

Test(grad, an_undirected_pair_has_no_arrow)
{
    write_file("tie.csv", "source,target,weight\na,b,1\n");
    little_json("model import tie tie.csv --undirected");
    cr_expect(strstr(shell("little grad tie --cost b").out, "a – b"));
    cr_expect(json_is_true(json_at(little_json("job result 1"), "undirected")));
    cr_expect(strstr(shell("little train tie --minimize b --iterations 3 --save loose").out, "a – b"));
}
