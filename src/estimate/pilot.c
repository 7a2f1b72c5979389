#include "src/estimate/pilot.h"

#include "src/estimate/horizon.h"
#include "src/estimate/strain.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

const char *const METHOD_NAMES[] = {"auto", "spmvd", "mvd", "adjoint", "score", "exact", NULL};

const Estimator *estimator_of(Method method, bool over_weights)
{
    static const Estimator *const estimators[] = {
        [METHOD_SPMVD] = &SPMVD, [METHOD_MVD] = &MVD, [METHOD_ADJOINT] = &ADJOINT, [METHOD_SCORE] = &SCORE};
    return method == METHOD_SPMVD && over_weights ? &SPMVD_WEIGHTS : estimators[method];
}

/* Noise in lambda adds no bias, but a longer horizon must undo it. So it should be under the wanted error. */
static double response_samples(const Settings *settings, const Network *network)
{
    double affordable =
        fmin(settings->seconds * NOMINAL_WORK_A_SECOND / workload_of(network).step, settings->steps) / 500;
    bool open_ended = !settings->relative_error && !settings->absolute_error;
    return fmin(affordable, open_ended                 ? INFINITY
                            : settings->relative_error ? pow(0.5 / settings->relative_error, 2)
                                                       : 0);
}

/* Floats lose what is small beside its surroundings: a cost's changes beside its level, and a field beside
 * the weights that cancel in it. */
static double rounding_of(const Pilot *pilot)
{
    const Network *network = &pilot->problem->network;
    const Response *response = &pilot->response;
    double largest = 0, changes = 0;
    for (size_t unit = 0; unit < network->units; unit++) {
        SlotRange edges = network_in_edges(network, unit);
        double squares = pow(network->bias[unit], 2);
        for (size_t slot = edges.begin; slot < edges.end; slot++)
            squares += network->weights[slot] * network->weights[slot];
        bool ever_undecided = response->variance[unit] > 1e-30F;
        largest = fmax(largest, ever_undecided ? squares : 0);
        changes += response->variance[unit] * pow(response->direct[unit], 2);
    }
    changes = fmax(changes, pilot->mixing.cost_variance);
    double level = fabs(pilot->mixing.cost_mean) + 32 * FLT_MIN / FLT_EPSILON; /* the tiniest become zeros */
    return FLT_EPSILON / 2 * sqrt(largest + (changes > 0 ? level * level / changes : 0));
}

RoundEnd pilot_open(Pilot *pilot, Problem *problem, const Settings *settings, Team *team, Error *error)
{
    *pilot = (Pilot){.problem = problem,
                     .settings = settings,
                     .started = clock_seconds(),
                     .lambda = calloc(problem->network.units, sizeof(float))};
    if (!(pilot->lambda || fail_memory(error)) || !batches_open(&pilot->batches, problem, error) ||
        !ensemble_open(&pilot->ensemble, &problem->network, team, settings->seed, settings->start, error))
        return ROUND_FAILED;
    RoundEnd end = mixing_run(&pilot->mixing, &pilot->ensemble, &problem->table, settings, error);
    if (end == ROUND_DONE)
        end = response_measure(&pilot->response, &pilot->ensemble, &problem->table,
                               response_samples(settings, &problem->network), error);
    if (end == ROUND_DONE)
        end =
            control_fit(settings->control == CONTROL_OFF ? NULL : &pilot->response, &pilot->ensemble,
                        &problem->table, horizon_leaving(pilot, 0.1), pilot->lambda, &pilot->baseline, error);
    if (end == ROUND_DONE)
        pilot->rounding = rounding_of(pilot);
    return end;
}

void pilot_close(Pilot *pilot)
{
    ensemble_close(&pilot->ensemble);
    mixing_close(&pilot->mixing);
    response_close(&pilot->response);
    batches_close(&pilot->batches);
    free(pilot->lambda);
    pilot->lambda = NULL;
}

static double lane_work(const Pilot *pilot, const Plan *plan, size_t samples)
{
    const Network *network = &pilot->problem->network;
    Sampling sampling = plan->sampling;
    sampling.samples = samples;
    return (double)plan->gap * workload_of(network).step + plan->estimator->work(network, &sampling);
}

/* The estimator's own guess at the work of a sample in a long batch. */
static double sample_work(const Pilot *pilot, const Plan *plan)
{
    const size_t many = 1 << 24;
    return lane_work(pilot, plan, many) / (double)many;
}

static BatchRound plan_trial(Pilot *pilot, const Estimator *estimator, size_t reach)
{
    const Problem *problem = pilot->problem;
    size_t horizon = horizon_leaving(pilot, 0.05);
    Plan plan =
        plan_for(estimator, problem, reach && reach < horizon ? reach : horizon, mixing_gap(&pilot->mixing));
    plan.sampling.reach = reach;
    plan.late_share = horizon_late_share(pilot, plan.sampling.horizon);
    plan.sampling.baseline = pilot->baseline;
    double wanted = fmax(lane_work(pilot, &plan, 1) / 2, 5e4 / (double)plan.lanes);
    plan.sampling.samples = (size_t)ceil(wanted / sample_work(pilot, &plan));
    /* Many units make up for few batches. */
    size_t batches = problem->network.units < 64 || problem->along.values ? 8 : 4;
    return (BatchRound){problem, plan, pilot->lambda, 0, batches, &pilot->batches, NULL, NULL};
}

static double round_work(const Pilot *pilot, const BatchRound *round)
{
    return (double)(round->end * round->plan.lanes) *
           lane_work(pilot, &round->plan, round->plan.sampling.samples);
}

static RoundEnd run_trial(Pilot *pilot, const BatchRound *round, Trial *trial, Error *error)
{
    const Pool *pool = pilot->ensemble.pool;
    double work = pool->work, steps = (double)pool->steps;
    batches_clear(&pilot->batches);
    RoundEnd end = batches_run(&pilot->ensemble, round, error);
    if (end != ROUND_DONE)
        return end;
    double samples = pilot->batches.gradient->samples,
           over_guess = (pool->work - work) / round_work(pilot, round);
    Power power = batches_power(&pilot->batches, pilot->problem);
    trial->variance = power.noise * samples;
    trial->signal = signal_at_least(power, pilot->problem);
    trial->work = over_guess * sample_work(pilot, &round->plan);
    trial->overhead = over_guess * lane_work(pilot, &round->plan, 1) - trial->work;
    trial->steps = ((double)pool->steps - steps) / samples;
    trial->residual = horizon_residual(pilot, round->plan.estimator);
    pilot->baseline = pilot->batches.scalars->cells[SCALAR_COST];
    team_progress(pilot->ensemble.team, (Progress){"pilot", 0, NAN, pool->steps});
    return ROUND_DONE;
}

static double samples_foreseen(const Settings *settings, const Trial *trial)
{
    return fmin(samples_for_accuracy(settings, trial->variance, trial->signal),
                samples_in_budget(settings, trial));
}

/* A slow mode that linear response does not show is a passage between basins. The adjoint estimator sees
 * it only through the rare paths that cross, on which its values are huge. */
static bool crosses_basins(const Pilot *pilot)
{
    size_t time = (size_t)pilot->mixing.collective / 2;
    return time > 10 && (time >= pilot->response.depth || pilot->response.late[time] < 0.1);
}

RoundEnd pilot_try(Pilot *pilot, const Estimator *estimator, Trial *trial, Error *error)
{
    if (estimator->needs_out_edges && !network_list_out_edges(&pilot->problem->network, error))
        return ROUND_FAILED;
    size_t reach = 0;
    RoundEnd end = ROUND_DONE;
    if (estimator == &ADJOINT)
        end = strain_reach(&pilot->ensemble, pilot->response.share, 16 * horizon_leaving(pilot, 0.02), &reach,
                           error);
    BatchRound round = plan_trial(pilot, estimator, reach);
    *trial = (Trial){.plan = round.plan};
    if (end == ROUND_DONE)
        end = run_trial(pilot, &round, trial, error);
    if (end == ROUND_DONE && reach)
        trial->wild = crosses_basins(pilot) ||
                      horizon_for(pilot, trial->residual, samples_foreseen(pilot->settings, trial)) > reach;
    return end;
}

double signal_at_least(Power power, const Problem *problem)
{
    /* The parameters of one unit share their noise, so the doubt is that of far fewer entries. */
    return fmax(power.signal, fmax(power.doubt, power.noise / sqrt((double)problem->model.units))) + 1e-300;
}

double samples_for_accuracy(const Settings *settings, double variance, double signal)
{
    double allowed = fmax(pow(settings->relative_error, 2) * signal, pow(settings->absolute_error, 2));
    return allowed > 0 ? variance / allowed : INFINITY;
}

double samples_in_budget(const Settings *settings, const Trial *trial)
{
    return fmin(settings->seconds * NOMINAL_WORK_A_SECOND / trial->work, settings->steps / trial->steps);
}

/* Whether trying another estimator is cheap beside the work that it might save. */
static bool worth_trying(Pilot *pilot, const Estimator *estimator, const Trial *best)
{
    BatchRound round = plan_trial(pilot, estimator, 0);
    bool cheap = round_work(pilot, &round) < 0.05 * samples_foreseen(pilot->settings, best) * best->work;
    /* No sample's variance is much under half the signal, since the inputs are on and off by turns. */
    bool could_win = sample_work(pilot, &round.plan) * best->signal / 2 < best->variance * best->work;
    /* In a sparse network, adjoint often wins by far more than a noisy trial can show. */
    return (cheap && could_win) ||
           (estimator == &ADJOINT && !network_to_step(&pilot->problem->network)->dense && could_win);
}

/* Variance times work. A sweep that is cut short for its growing variance has more of it than a trial sees.
 */
static double slowness(const Trial *trial)
{
    const Sampling *sampling = &trial->plan.sampling;
    bool strained = sampling->reach && sampling->reach < 5 * sampling->horizon;
    return trial->wild ? INFINITY : trial->variance * trial->work * (strained ? 4 : 1);
}

RoundEnd pilot_choose(Pilot *pilot, Trial *best, Error *error)
{
    static const Estimator *const RIVALS[] = {&ADJOINT, &SPMVD, &MVD};
    const Settings *settings = pilot->settings;
    if (settings->method != METHOD_AUTO)
        return pilot_try(pilot, estimator_of(settings->method, settings->over_weights), best, error);
    RoundEnd end = pilot_try(pilot, &SCORE, best, error);
    Trial score = *best;
    for (size_t i = 0; end == ROUND_DONE && i < sizeof RIVALS / sizeof(Estimator *); i++) {
        Trial trial;
        if (!worth_trying(pilot, RIVALS[i], best) ||
            (end = pilot_try(pilot, RIVALS[i], &trial, error)) != ROUND_DONE)
            continue;
        /* The quieter of the two knows the answer's size better. */
        score.signal = trial.variance < best->variance ? trial.signal : best->signal;
        if (slowness(&trial) < slowness(best))
            *best = trial;
        best->signal = score.signal;
    }
    if (end == ROUND_DONE && best->plan.estimator != &SCORE)
        pilot->reserve = score;
    return end;
}
