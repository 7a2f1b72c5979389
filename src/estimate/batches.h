/* A round of gradient samples. Each slice is one independent batch, carried to the model's own parameters
 * before it is tallied, since errors do not convert afterwards. */
#pragma once

#include "src/estimate/ensemble.h"
#include "src/estimate/problem.h"
#include "src/estimate/tally.h"

typedef struct {
    const Estimator *estimator;
    size_t lanes;
    size_t gap; /* steps before the first sample */
    Sampling sampling;
} Plan;

/* Shapes a plan for the horizon, or for the longest one that fits in memory. Its samples are left at 1. */
Plan plan_for(const Estimator *estimator, const Problem *problem, size_t horizon, size_t gap);
/* The most scratch memory that any plan takes. */
size_t plan_memory_limit(const Network *network);

enum { SCALAR_COST, SCALAR_DERIVATIVE, SCALARS };

/* One piece of plain bytes, and the places in it. */
typedef struct {
    Region memory;
    double *rest_changes; /* how often the cost's nonlinear part changed */
    Tally *gradient;      /* the model's weights, then its biases */
    Tally *probes;        /* of the horizon's tail, on the scale of the biases' gradient */
    Tally *scalars;
} Batches;

bool batches_open(Batches *batches, const Problem *problem, Error *error);
void batches_clear(Batches *batches);
void batches_close(Batches *batches);

typedef struct {
    const Problem *problem;
    Plan plan;
    const float *lambda;
    size_t first, end;
    Batches *batches;
    /* Called after each batch is tallied, or NULL. It runs as part of the merge. */
    void (*merged)(void *context, size_t index);
    void *context;
} BatchRound;

RoundEnd batches_run(Ensemble *ensemble, const BatchRound *round, Error *error);
/* Of what the user asked for: the derivative, or the whole gradient. */
Power batches_power(const Batches *batches, const Problem *problem);
