#include "src/estimate/horizon.h"

#include <math.h>

enum { SHORTEST_HORIZON = 2, LONGEST_HORIZON = 1 << 16, UNMIXED_HORIZON = 32 };

/* Several views of how slowly influence arrives, each blind to something that another sees. */
double horizon_late_share(const Pilot *pilot, size_t horizon)
{
    const Mixing *mixing = &pilot->mixing;
    const Response *response = &pilot->response;
    double collective =
        pow(fmax(decay_of(mixing->collective), pilot->batches.counts->seen_decay), (double)horizon);
    /* In a strong network the response can linger long after the chains have forgotten everything. */
    double linear = horizon < response->depth && horizon < 2 * mixing->burn_in ? response->late[horizon] : 0;
    double units = 0, too_brief = (double)horizon / 8;
    for (size_t unit = 0; unit < pilot->problem->network.units; unit++) {
        float time = mixing->unit_time[unit];
        if (time > 2 && time > too_brief)
            units += response->share[unit] * powf((time - 2) / (time + 2), (float)horizon);
    }
    return fmax(fmax(collective, linear), sqrt(units));
}

size_t horizon_leaving(const Pilot *pilot, double share)
{
    if (pilot->settings->horizon > 0)
        return (size_t)pilot->settings->horizon;
    size_t most = pilot->mixing.state == MIXING_DONE ? LONGEST_HORIZON : UNMIXED_HORIZON;
    size_t too_short = SHORTEST_HORIZON - 1, enough = SHORTEST_HORIZON;
    for (; enough < most && horizon_late_share(pilot, enough) > share; enough *= 2)
        too_short = enough;
    while (enough - too_short > 1 + enough / 16) {
        size_t middle = (too_short + enough) / 2;
        *(horizon_late_share(pilot, middle) > share ? &too_short : &enough) = middle;
    }
    return enough;
}

/* An upper bound on the signal, over the noise. */
static double bound_over(Power power, double noise)
{
    double signal = fmax(power.signal, 0);
    return noise > 0 ? (signal + 2 * power.doubt + 2 * sqrt(signal * power.doubt)) / noise : 0;
}

static double bias_noise(const Pilot *pilot)
{
    const Model *model = &pilot->problem->model;
    return tally_power(pilot->batches.gradient, model->edges, model->units).noise;
}

Residual horizon_residual(const Pilot *pilot, const Estimator *estimator)
{
    const Batches *batches = &pilot->batches;
    const Problem *problem = pilot->problem;
    double samples = batches->gradient->samples;
    /* Users add gradients up, and there biases pile up faster than noise does. */
    Power sum = tally_power(batches->scalars, SCALAR_RESIDUAL, 1);
    double ratio =
        fmax(bound_over(tally_power(batches->residual, 0, batches->residual->size), bias_noise(pilot)),
             bound_over(sum, sum.noise) / 8);
    /* Where the probes may miss the residual, take all of the answer to be its doing. */
    if (estimator == &SPMVD_WEIGHTS || problem->along.values || problem->cost.quadratic ||
        problem->cost.expression) {
        Power asked = batches_power(batches, problem);
        ratio = fmax(ratio, bound_over(asked, asked.noise));
    }
    /* These have no tail to look at, so they keep a wider margin. */
    if (estimator == &ADJOINT || estimator == &MVD)
        ratio *= 16;
    double seen = fmax(1 - batches->counts->late_shares / samples, 0.25);
    return (Residual){ratio / (samples * seen * seen), batches->counts->horizons / samples};
}

size_t horizon_for(const Pilot *pilot, Residual residual, double samples)
{
    const double bias_to_noise = 0.3, most_share = 0.25;
    double share = bias_to_noise / sqrt(residual.power * samples);
    /* A shorter horizon than the one measured may be quieter, and so allow less bias. */
    double first = (double)horizon_leaving(pilot, fmin(share, most_share));
    return horizon_leaving(pilot, fmin(share * sqrt(fmin(first / residual.horizon, 1)), most_share));
}

double horizon_bias(const Pilot *pilot, const Estimator *estimator)
{
    double samples = pilot->batches.gradient->samples, late = pilot->batches.counts->late_shares / samples;
    return horizon_residual(pilot, estimator).power * samples * late * late;
}

void horizon_heed_tail(Pilot *pilot, size_t horizon)
{
    const Batches *batches = &pilot->batches;
    Power tail = tally_power(batches->tail, 0, batches->tail->size);
    /* A false alarm only lengthens the horizon, so the test is a keen one. */
    if (2 * batches->tail->batches < TALLY_ENOUGH_BATCHES || tail.signal <= 4 * tail.doubt || horizon < 2)
        return;
    double whole = tally_power(batches->residual, 0, batches->residual->size).signal;
    double share = fmin(sqrt(tail.signal / fmax(whole, tail.signal)), 0.5);
    /* All that arrives from the tail on is the tail and, at a guess, under half as much again. */
    double decay = pow(1.4 * share, 1 / (double)(horizon - horizon_tail(horizon)));
    BatchCounts *counts = batches->counts;
    double samples = batches->gradient->samples;
    counts->seen_decay = fmax(counts->seen_decay, decay);
    counts->late_shares =
        fmax(counts->late_shares, samples * pow(counts->seen_decay, counts->horizons / samples));
}
