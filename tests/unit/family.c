#include "src/model/family.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static Model draw(Family family, Bundle *bundle)
{
    Model model;
    Error error;
    cr_assert(family_draw(&family, bundle, &error) && model_complete(bundle, &error) &&
                  model_open(&model, bundle, &error),
              "%s", error.message);
    model_close(&model); /* only the names go */
    return model;
}

Test(family, couplings_have_the_stated_mean_and_spread)
{
    const struct {
        FamilyKind kind;
        double mean, deviation;
    } cases[] = {
        {FAMILY_GLASS, 0, 2.0 / 16}, {FAMILY_FERROMAGNET, 2.0 / 256, 1.0 / 16}, {FAMILY_GRAPH, 0, 2.0 / 8}};
    for (size_t i = 0; i < 3; i++) {
        Bundle bundle = {0};
        Model model = draw((Family){cases[i].kind, 256, 64, 2, 0.5, 0, CODING_PM1, 1}, &bundle);
        double edges = (double)model.edges, mean = 0, variance = 0;
        for (size_t edge = 0; edge < model.edges; edge++) {
            mean += model.weights[edge] / edges;
            variance += pow(model.weights[edge] - cases[i].mean, 2) / edges;
        }
        cr_expect_float_eq(mean, cases[i].mean, 4 * cases[i].deviation / sqrt(edges));
        cr_expect_float_eq(sqrt(variance) / cases[i].deviation, 1, 4 / sqrt(2 * edges));
        bundle_free(&bundle);
    }
}

Test(family, both_codings_give_a_unit_the_same_odds)
{
    Bundle bundles[2] = {0};
    Family family = {FAMILY_GRAPH, 9, 9, 1, 0, 0.5, CODING_01, 7};
    Model bits = draw(family, &bundles[0]);
    family.coding = CODING_PM1;
    Model spins = draw(family, &bundles[1]);
    for (size_t unit = 0; unit < 9; unit++) {
        double difference = bits.bias[unit] - 2 * spins.bias[unit];
        unsigned sources = 0;
        for (size_t edge = 9 * unit; edge < 9 * unit + 9; edge++) {
            int on = bits.source[edge] % 2;
            difference += bits.weights[edge] * on - 2 * spins.weights[edge] * (2 * on - 1);
            sources |= 1U << bits.source[edge];
        }
        cr_assert(fabs(difference) < 1e-12 && sources == 511);
    }
    bundle_free(&bundles[0]);
    bundle_free(&bundles[1]);
}

Test(family, a_lattice_wraps_round_and_must_be_full)
{
    Bundle bundle = {0};
    Error error;
    Model model = draw((Family){.kind = FAMILY_LATTICE, .units = 64, .degree = 6}, &bundle);
    cr_assert_arr_eq(model.source, ((int32_t[]){3, 1, 12, 4, 48, 16}), 6 * sizeof(int32_t));
    cr_assert(!family_draw(&(Family){.kind = FAMILY_LATTICE, .units = 50, .degree = 4}, &bundle, &error));
    cr_assert(strstr(error.message, "49 do"));
    bundle_free(&bundle);
}
