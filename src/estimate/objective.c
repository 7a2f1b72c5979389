#include "src/estimate/objective.h"

#include <stdlib.h>
#include <string.h>

bool cost_table_open(CostTable *table, const Cost *cost, Error *error)
{
    *table = (CostTable){cost, calloc(cost->units, sizeof(float)), {0}};
    if (!table->linear)
        return fail_memory(error);
    for (size_t unit = 0; unit < cost->units; unit++)
        table->linear[unit] = (float)cost->linear[unit];
    /* As a network, its fields are just what each unit's being on adds to the cost. */
    Model pairs = {.units = cost->units,
                   .edges = cost->units * cost->units,
                   .dense = true,
                   .beta = 1,
                   .weights = cost->quadratic,
                   .bias = cost->linear};
    if (!cost->quadratic || network_open(&table->pairs, &pairs, NULL, error))
        return true;
    cost_table_close(table);
    return false;
}

void cost_table_close(CostTable *table)
{
    free(table->linear);
    network_close(&table->pairs);
    *table = (CostTable){0};
}

CostScratch cost_scratch_take(Arena *arena, const CostTable *table, size_t lanes)
{
    CostScratch scratch = {.table = table, .pairs = {&table->pairs, lanes}};
    scratch.pairs.words = ARENA_TAKE(arena, uint32_t, kernel_words(&table->pairs, lanes));
    scratch.pair_fields = take_floats(arena, &scratch.pairs);
    scratch.counts = ARENA_TAKE(arena, float, table->cost->set_count *lanes);
    return scratch;
}

static void count_sets(CostScratch *scratch, Chains *chains, const Bits *state)
{
    const Cost *cost = scratch->table->cost;
    size_t lanes = chains->block.lanes, members = 0;
    memset(scratch->counts, 0, cost->set_count * lanes * sizeof *scratch->counts);
    for (size_t set = 0; set < cost->set_count; members += cost->sets[set++].count)
        chains->kernel->weigh(&chains->block, state, cost->sets[set].members, cost->sets[set].count,
                              (PerUnit){0}, scratch->counts + set * lanes);
    chains_spend(chains, 0.1 * (double)members + 3 * (double)cost->set_count);
}

static void pair_fields(CostScratch *scratch, Chains *chains, const Bits *state, float *fields)
{
    chains->kernel->fields(&scratch->pairs, state, fields);
    chains_spend(chains, workload_of(scratch->pairs.network).fields);
}

static void rest(void *context, Chains *chains, const Bits *state, float *values)
{
    CostScratch *scratch = context;
    const Cost *cost = scratch->table->cost;
    size_t lanes = chains->block.lanes;
    memset(values, 0, lanes * sizeof *values);
    if (cost->quadratic) {
        _Alignas(64) float linear[LANES_MAX] = {0};
        pair_fields(scratch, chains, state, scratch->pair_fields);
        chains->kernel->weigh(&chains->block, state, NULL, cost->units, (PerUnit){scratch->pair_fields, true},
                              values);
        chains->kernel->weigh(&chains->block, state, NULL, cost->units,
                              (PerUnit){scratch->table->linear, false}, linear);
        for (size_t lane = 0; lane < lanes; lane++)
            values[lane] = (values[lane] - linear[lane]) / 2;
    }
    if (cost->expression) {
        double expression[LANES_MAX];
        count_sets(scratch, chains, state);
        cost_expression_values(cost, scratch->counts, lanes, expression);
        for (size_t lane = 0; lane < lanes; lane++)
            values[lane] += (float)expression[lane];
    }
}

static void add_expression_flips(CostScratch *scratch, Chains *chains, const Bits *state, float *flips)
{
    const Cost *cost = scratch->table->cost;
    size_t lanes = chains->block.lanes;
    count_sets(scratch, chains, state);
    for (size_t group = 0; group < cost->group_count; group++) {
        double up[LANES_MAX], down[LANES_MAX];
        _Alignas(64) float when_on[LANES_MAX], when_off[LANES_MAX];
        cost_expression_changes(cost, scratch->counts, lanes, group, +1, up);
        cost_expression_changes(cost, scratch->counts, lanes, group, -1, down);
        for (size_t lane = 0; lane < lanes; lane++) {
            when_on[lane] = (float)-down[lane];
            when_off[lane] = (float)up[lane];
        }
        chains->kernel->spread(&chains->block, state, cost->groups[group].members, cost->groups[group].count,
                               when_on, when_off, flips);
        chains_spend(chains, 8 * (double)cost->set_count);
    }
}

static void flips(void *context, Chains *chains, const Bits *state, float *out)
{
    CostScratch *scratch = context;
    const Cost *cost = scratch->table->cost;
    size_t lanes = chains->block.lanes;
    if (cost->quadratic)
        pair_fields(scratch, chains, state, out);
    else
        for (size_t unit = 0; unit < cost->units; unit++)
            for (size_t lane = 0; lane < lanes; lane++)
                out[unit * lanes + lane] = scratch->table->linear[unit];
    if (cost->expression)
        add_expression_flips(scratch, chains, state, out);
}

Objective cost_objective(CostScratch *scratch, const float *lambda)
{
    const Cost *cost = scratch->table->cost;
    bool linear = !cost->quadratic && !cost->expression;
    return (Objective){{scratch->table->linear, false},
                       {lambda, false},
                       linear ? NULL : rest,
                       linear ? NULL : flips,
                       scratch};
}

void objective_values(const Objective *objective, Chains *chains, const Bits *state, float *values)
{
    memset(values, 0, chains->block.lanes * sizeof *values);
    if (objective->rest)
        objective->rest(objective->context, chains, state, values);
    chains->kernel->weigh(&chains->block, state, NULL, chains->block.network->units, objective->linear,
                          values);
}
