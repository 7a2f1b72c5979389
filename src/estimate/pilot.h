/* Everything that is learnt about a problem before its gradient is sampled: the burn-in, the control
 * variate, how long a horizon must be, and which estimator is quickest. */
#pragma once

#include "src/estimate/batches.h"
#include "src/estimate/mixing.h"
#include "src/estimate/response.h"

/* The part of the gradient that a horizon can cut off. */
typedef struct {
    double power;   /* a bound on its square, over the variance of one sample */
    double horizon; /* at which that was measured */
} Residual;

/* A short run of one estimator. Variances and squares are of what the user asked for. */
typedef struct {
    Plan plan;
    double variance;    /* of one sample */
    double signal;      /* the squared length of the answer, as well as it is known; never 0 */
    double work, steps; /* for each further sample */
    double overhead;    /* the work of a lane before its first sample */
    Residual residual;
    bool wild; /* its tail is too heavy for its error bars to be trusted */
} Trial;

typedef struct {
    Problem *problem;
    const Settings *settings;
    Ensemble ensemble;
    Mixing mixing;
    Response response;
    float *lambda;
    double baseline;
    double rounding; /* a bound on the relative error that comes of working in floats */
    double started;  /* on clock_seconds */
    Batches batches; /* of the last trial, and then of the run */
    /* Under auto, score's trial where another estimator won: a short trial can flatter a heavy tail. */
    Trial reserve;
} Pilot;

/* Burns in and fits the control variate. Close the pilot whatever this returns. */
RoundEnd pilot_open(Pilot *pilot, Problem *problem, const Settings *settings, Team *team, Error *error);
void pilot_close(Pilot *pilot);

RoundEnd pilot_try(Pilot *pilot, const Estimator *estimator, Trial *trial, Error *error);
/* Tries the estimator that the settings name; under auto, as many as are worth trying. */
RoundEnd pilot_choose(Pilot *pilot, Trial *best, Error *error);
/* The sampling estimator of a method other than auto and exact. */
const Estimator *estimator_of(Method method, bool over_weights);

/* The signal, or its doubt where that is more: a size to plan by, and never 0. */
double signal_at_least(Power power, const Problem *problem);
/* The samples that the wanted accuracy takes; INFINITY when none is wanted. */
double samples_for_accuracy(const Settings *settings, double variance, double signal);
/* The samples that the budgets allow. */
double samples_in_budget(const Settings *settings, const Trial *trial);
