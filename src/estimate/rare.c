#include "src/estimate/rare.h"

#include "src/estimate/path.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FLIPS_A_UNIT = 32, MOST_UNITS = 128 };

typedef struct {
    const Problem *problem;
    const float *zeros;
    Sampling sampling;
    size_t lanes, count;
    uint32_t units[MOST_UNITS];
    double squares[MOST_UNITS];
} Flips;

typedef struct {
    CostScratch cost;
    Path path;
    Phantom phantom;
} Scratch;

static Scratch lay_out(Arena *arena, const Flips *flips)
{
    Block block = {.network = &flips->problem->network, .lanes = flips->lanes};
    Scratch scratch = {.cost = cost_scratch_take(arena, &flips->problem->table, flips->lanes)};
    scratch.path = path_take(arena, &block, &flips->sampling, false);
    scratch.phantom = phantom_take(arena, &block);
    return scratch;
}

static void flip_block(const void *context, Chains *chains, void *memory, void *output)
{
    const Flips *flips = context;
    Scratch scratch = lay_out(&(Arena){.memory = memory}, flips);
    Sampler sampler = {.chains = chains,
                       .objective = cost_objective(&scratch.cost, flips->zeros),
                       .sampling = flips->sampling};
    while (path_advance(&scratch.path, &sampler))
        continue;
    size_t first = chains->slice->index * flips->lanes;
    memcpy(scratch.phantom.state, path_state(&scratch.path, 1), scratch.path.state_stride);
    for (size_t lane = 0; lane < flips->lanes; lane++)
        state_flip(scratch.phantom.state, flips->lanes, flips->units[(first + lane) % flips->count], lane);
    phantom_follow(&scratch.phantom, &scratch.path, &sampler, 0);
    for (size_t lane = 0; lane < flips->lanes; lane++)
        ((double *)output)[(first + lane) % flips->count] += pow(scratch.phantom.sum[lane], 2);
}

static void add_block(void *context, size_t index, const void *output)
{
    (void)index;
    Flips *flips = context;
    for (size_t i = 0; i < flips->count; i++)
        flips->squares[i] += ((const double *)output)[i];
}

static bool is_rare(const Pilot *pilot, size_t unit, double samples)
{
    return !pilot->problem->network.clamp[unit] &&
           2 * pilot->response.variance[unit] * samples < RARE_CHANGES;
}

static double suspicion(const Response *response, size_t unit)
{
    return response->share[unit] + 1e-6 * response->variance[unit];
}

/* Keeps the rare units that linear response most suspects. */
static void list_rare(const Pilot *pilot, double samples, Flips *flips)
{
    for (size_t unit = 0; unit < pilot->problem->network.units; unit++) {
        if (!is_rare(pilot, unit, samples))
            continue;
        size_t place = flips->count < MOST_UNITS ? flips->count++ : MOST_UNITS;
        for (; place &&
               suspicion(&pilot->response, flips->units[place - 1]) < suspicion(&pilot->response, unit);
             place--)
            if (place < MOST_UNITS)
                flips->units[place] = flips->units[place - 1];
        if (place < MOST_UNITS)
            flips->units[place] = (uint32_t)unit;
    }
}

RoundEnd rare_measure(Pilot *pilot, size_t horizon, double samples, float *effects, Error *error)
{
    const Problem *problem = pilot->problem;
    Plan plan = plan_for(&SPMVD, problem, horizon, 0);
    Flips flips = {.problem = problem, .sampling = plan.sampling, .lanes = plan.lanes};
    list_rare(pilot, samples, &flips);
    if (!flips.count)
        return ROUND_DONE;
    float *zeros = calloc(problem->network.units, sizeof *zeros);
    flips.zeros = zeros;
    size_t slices = (flips.count * FLIPS_A_UNIT + flips.lanes - 1) / flips.lanes;
    Arena scratch = {0};
    lay_out(&scratch, &flips);
    Task task = {flips.lanes,
                 0,
                 slices,
                 scratch.used,
                 sizeof flips.squares,
                 &flips,
                 flip_block,
                 add_block,
                 {flips.squares, sizeof flips.squares}};
    RoundEnd end = zeros || fail_memory(error) ? ensemble_run(&pilot->ensemble, &task, error) : ROUND_FAILED;
    free(zeros);
    double each = (double)(slices * flips.lanes) / (double)flips.count, largest = 0;
    for (size_t i = 0; i < flips.count; i++)
        largest = fmax(largest, flips.squares[i]);
    for (size_t unit = 0; unit < problem->network.units; unit++) /* those not tried get the worst */
        if (is_rare(pilot, unit, samples))
            effects[unit] = (float)sqrt(largest / each);
    for (size_t i = 0; i < flips.count; i++)
        effects[flips.units[i]] = (float)sqrt(flips.squares[i] / each);
    return end;
}

/* The square of a rare unit's chance, shrunk as its changes come to be seen. */
static double unseen(const Pilot *pilot, size_t unit)
{
    double samples = pilot->batches.gradient->samples, chance = pilot->response.variance[unit];
    return is_rare(pilot, unit, samples) ? chance * chance / fmax(1, chance * samples) : 0;
}

static double edge_variance(const Pilot *pilot, const float *effects, size_t source, size_t target,
                            bool carries)
{
    const Model *model = &pilot->problem->model;
    double gain = network_gain(model),
           on = fmaxf(pilot->mixing.unit_mean[source], pilot->response.variance[source]);
    double into =
        unseen(pilot, target) * pow(gain * effects[target], 2) * (model->coding == CODING_01 ? on : 1);
    double onward = fmax(carries ? gain * effects[source] : 0,
                         fabs(pilot->batches.gradient->cells[model->edges + target]));
    return pilot->problem->network.clamp[target] ? 0 : into + unseen(pilot, source) * onward * onward;
}

double rare_variance(const Pilot *pilot, const float *effects, double *variances, size_t *worst)
{
    const Problem *problem = pilot->problem;
    const Model *model = &problem->model;
    const double *along = problem->along.values;
    double total = 0, most = 0;
    bool any = false;
    for (size_t unit = 0; unit < model->units; unit++) {
        double own = unseen(pilot, unit) * pow(network_gain(model) * effects[unit], 2);
        any |= unseen(pilot, unit) > 0;
        total += along ? own * pow(along[model->edges + unit], 2) : own;
        if (variances)
            variances[model->edges + unit] += own;
        if (own > most) {
            most = own;
            *worst = unit;
        }
    }
    for (size_t edge = 0; any && edge < model->edges; edge++) {
        size_t source = model_source(model, edge), target = model_target(model, edge);
        double own = edge_variance(pilot, effects, source, target, model->weights[edge] != 0);
        if (model->undirected && source != target)
            own += edge_variance(pilot, effects, target, source, model->weights[edge] != 0);
        total += along ? own * along[edge] * along[edge] : own;
        if (variances)
            variances[edge] += own;
    }
    return total;
}
