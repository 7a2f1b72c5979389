/* model new, stats, simulate, diagnose, compare and sweep, as a user runs them. */
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <string.h>

TestSuite(studies, .init = sandbox_open, .fini = sandbox_close, .timeout = 120);

static double sigmoid(double field)
{
    return 1 / (1 + exp(-field));
}

static void expect_near(const json_t *summary, const char *path, double truth)
{
    const json_t *estimate = json_at(summary, path);
    double value = json_number_at(estimate, "value"), error = json_number_at(estimate, "stderr");
    cr_expect(fabs(value - truth) <= 4.5 * error + 1e-9, "%s is %g ± %g, not %g", path, value, error, truth);
}

/* The second unit follows the first. */
static void import_pair(void)
{
    write_file("pair.txt", "source,target,weight\na,b,2\n");
    little_json("model import pair pair.txt");
}

Test(studies, stats_of_a_pair_have_a_closed_form)
{
    import_pair();
    double follows = (0.5 + sigmoid(2)) / 2, delayed = (sigmoid(2) - 0.5) / 4;
    for (int sampled = 0; sampled < 2; sampled++) {
        json_t *stats = little_json("stats pair --seed 1 %s", sampled ? "--start off" : "");
        cr_assert(json_is_true(json_at(stats, "exact")) == !sampled);
        expect_near(stats, "first_units.1.mean", follows);
        expect_near(stats, "top_correlations.0", 0);
        expect_near(stats, "top_delayed.0", delayed);
        expect_near(stats, "entropy_production", 2 * delayed);
        cr_expect_str_eq(json_text_at(stats, "top_delayed.0.source"), "a");
    }
    json_t *clamped = little_json("stats pair --clamp a=on --start off --seed 1 --out stats.csv");
    expect_near(clamped, "first_units.1.mean", sigmoid(2));
    cr_expect(json_number_at(clamped, "mean.0") == 1 && json_number_at(clamped, "mean_stderr.0") == 0);
    cr_expect(shell("grep -qx 'mean,,a,1,0.\\?' stats.csv && grep -q '^delayed,a,b,' stats.csv").status == 0);
}

Test(studies, stats_of_symmetric_weights_list_a_pair_once_and_produce_no_entropy)
{
    shell("awk 'BEGIN { for (i = 0; i < 300; i++) for (j = 0; j < 300; j++) if (i != j && (i < 5 && j < 5 || "
          "i + j == 299)) "
          "print i, j, (i < 5 && j < 5) * sin(i + j) }' >edges.txt");
    little_json("model import net edges.txt");
    json_t *stats = little_json("stats net --seed 1 --error 0.5"),
           *pairs = json_at(stats, "top_correlations");
    cr_expect(!json_number_at(stats, "entropy_production.value") &&
              !json_number_at(stats, "entropy_production.stderr"));
    cr_assert_eq(json_array_size(pairs), 20);
    for (size_t i = 0; i < 20; i++)
        for (size_t j = 0; j < i; j++) {
            const json_t *one = json_array_get(pairs, i), *other = json_array_get(pairs, j);
            cr_expect(!json_equal(json_at(one, "source"), json_at(other, "target")) ||
                      !json_equal(json_at(one, "target"), json_at(other, "source")));
        }
}

Test(studies, stats_report_two_basins_unless_started_in_one)
{
    little_json("model new magnet --units 32 --family ferromagnet --strength 3 --coding pm1");
    Outcome both = shell("little stats magnet --seed 1 --steps 2000000");
    cr_assert(both.status == 3 && strstr(both.out, "two basins"), "%s", both.out);
    cr_assert(json_number_at(little_json("stats magnet --start on --seed 1"), "activity.value") > 0.98);
}

Test(studies, a_series_follows_the_update_rule_and_imports_as_data)
{
    write_file("ring.txt", "source,target,weight\na,b,50\nb,c,50\nc,a,-50\n");
    little_json("model import ring ring.txt --coding pm1");
    little_json("simulate ring --length 4 --start on --burn-in 0 --out series.csv");
    cr_expect_str_eq(shell("tr -d '\\r' < series.csv").out, "a,b,c\n1,1,1\n-1,1,1\n-1,-1,1\n-1,-1,-1\n");
    json_t *thinned =
        little_json("simulate ring --length 3 --every 2 --chains 40 --start on --burn-in 1 --out series.npz");
    cr_expect_str_eq(json_text_at(thinned, "first_states.2"), "110");
    cr_expect(json_number_at(little_json("data import series series.npz"), "rows") == 120);
    json_t *blank = little_json("model new blank --like series --units 4");
    cr_expect_str_eq(json_text_at(blank, "coding"), "pm1");
    cr_expect_str_eq(json_text_at(blank, "names.2"), "c");
    cr_expect_str_eq(json_text_at(blank, "names.3"), "hidden0");
}

Test(studies, diagnose_names_slow_and_frozen_units)
{
    write_file("edges.txt", "source,target,weight\nslow,slow,8\nfast,frozen,1\n");
    write_file("bias.txt", "unit,bias\nslow,-4\nfast,0\nfrozen,-20\n");
    little_json("model import net edges.txt --bias bias.txt");
    json_t *found = little_json("diagnose net --cost sum --seed 1");
    /* A state that changes with chance c a step has autocorrelation time (1 - c) / c. */
    cr_expect_float_eq(json_number_at(found, "relaxation_time") / exp(4), 1, 0.25);
    cr_expect_str_eq(json_text_at(found, "slow_units.0.unit"), "slow");
    cr_expect_str_eq(json_text_at(found, "frozen_units.0.unit"), "frozen");
    cr_expect(json_number_at(found, "slow_count") == 1 && json_number_at(found, "frozen_count") == 1);
    cr_expect_float_eq(json_number_at(found, "log10_flynn_rate"), 3 * log10(sigmoid(-28)), 1e-6);
    cr_expect_float_eq(json_number_at(found, "flip.rate"), 1 - 2 * sigmoid(-4), 0.03);
    cr_expect(json_number_at(found, "coupling.merged") > 0.99 &&
              json_number_at(found, "predicted_seconds") > 0);
}

Test(studies, damage_spreads_in_a_large_glass)
{
    little_json("model new glass --units 64 --family glass --strength 1.5 --seed 1");
    json_t *found = little_json("diagnose glass --cost sum --seed 1 --error 0.3");
    cr_expect_str_eq(json_text_at(found, "flip.fate"), "spreads");
    cr_expect(json_number_at(found, "flip.rate") > 1 &&
              json_is_null(json_at(found, "coupling.median_steps")));
}

Test(studies, compare_finds_plain_spmvd_the_noisiest)
{
    little_json("model new glass --units 8 --family glass --seed 1");
    json_t *rows = json_at(little_json("compare glass --cost sum --seed 1 --steps 8000000"), "estimators");
    cr_assert_eq(json_array_size(rows), 9);
    cr_assert_str_eq(json_text_at(rows, "7.directions"), "weights");
    cr_assert_str_eq(json_text_at(rows, "7.control_variate"), "off");
    for (size_t i = 0; i < 7; i++) {
        double variance = json_number_at(json_array_get(rows, i), "relative_variance");
        cr_expect(variance > 0.1 && variance < json_number_at(rows, "7.relative_variance") / 3, "row %zu", i);
    }
}

Test(studies, a_sweep_has_the_closed_form_slope)
{
    write_file("pair.txt", "source,target,weight\na,b,2\n");
    little_json("model import pair pair.txt --bias 1 --beta 0.5");
    for (int run = 0; run < 4; run++) {
        bool beta = run % 2;
        json_t *sweep = little_json("sweep pair --cost b --%s 0:2:3 --seed 1 --estimator %s --out sweep.csv",
                                    beta ? "beta" : "scale", run < 2 ? "exact" : "spmvd");
        for (int point = 0; point < 3; point++) {
            double cost[3], step = 1e-6;
            for (int side = 0; side < 3; side++) {
                double at = point + (side - 1) * step, bias = beta ? at : 0.5, weight = beta ? 2 * at : at;
                cost[side] = sigmoid(bias) * sigmoid(bias + weight) + sigmoid(-bias) * sigmoid(bias);
            }
            const json_t *row = json_array_get(json_at(sweep, "points"), point);
            cr_expect_float_eq(json_number_at(row, "cost.value"), cost[1],
                               4.5 * json_number_at(row, "cost.stderr") + 1e-6);
            expect_near(row, "slope", (cost[2] - cost[0]) / (2 * step));
        }
    }
    cr_expect(shell("head -1 sweep.csv | grep -q ^beta,cost,cost_stderr,slope,slope_stderr").status == 0);
    cr_expect(strstr(shell("little sweep pair --cost b --beta 0:2:5").out, "└──"));
}

Test(studies, a_seed_gives_the_same_bits_on_any_number_of_threads)
{
    const char *jobs[] = {"grad net --cost 'sum > 5' --estimator exact", "stats net",
                          "simulate net --length 9 --chains 600",
                          "sweep net --cost sum --scale 0.5:1:2 --estimator score"};
    little_json("model new net --units 12 --family glass --field 0.5 --seed 1");
    for (size_t i = 0; i < 8; i++) {
        if (i % 4 == 0) {
            sandbox_stop_daemon(SIGTERM);
            sandbox_start_daemon(i ? "--threads 5" : "--threads 1");
        }
        little_json("%s --seed 1 --out %zu.csv", jobs[i % 4], i);
        cr_expect(i < 4 || !shell("cmp %zu.csv %zu.csv", i - 4, i).status, "%s", jobs[i % 4]);
    }
}

Test(studies, bad_requests_are_refused_with_their_cause)
{
    import_pair();
    const char *cases[][2] = {
        {"sweep pair --cost sum --beta 2:1:5", "backward"},
        {"sweep pair --cost sum --scale 1:1:5", "empty"},
        {"sweep pair --cost sum --scale 1:2:0", "empty"},
        {"sweep pair --cost sum --scale 1:2", "FROM:TO:COUNT"},
        {"sweep pair --cost sum --scale 0:1e300:2", "1e12"},
        {"sweep pair --cost sum", "--beta and --scale"},
        {"stats pair --clamp c=on", "no such unit"},
        {"simulate pair --length 99999999999", "disk"},
        {"simulate pair --length 0", "--length"},
        {"model new net", "--units"},
        {"model new net --units 10 --family lattice", "9 do"},
        {"model new net --units 10 --degree 2", "--family"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        little_refuses(cases[i][0], cases[i][1]);
    cr_expect_eq(json_array_size(little_json("job list")), 0);
}
