/* Linear response: how a nudge to each unit spreads on average. It gives the control variate's lambda,
 * and shows how many steps influence takes to arrive. */
#pragma once

#include "src/estimate/ensemble.h"
#include "src/estimate/objective.h"

typedef struct {
    float *variance; /* by unit: the mean of q = p (1 - p), about half its chance of a change */
    float *direct;   /* by unit: the mean change in cost from its being on */
    float *onward;   /* by unit: the same, over all later steps; cut short where that diverges */
    float *share;    /* by unit: roughly its part in the squared gradient; sums to 1 */
    /* The part of all influence that arrives t steps late or more. Empty where the response diverges. */
    size_t depth;
    float *late;
    void *memory;
} Response;

/* From at least that many states. */
RoundEnd response_measure(Response *response, Ensemble *ensemble, const CostTable *table, double samples,
                          Error *error);
void response_close(Response *response);

/* Sets lambda to the mix of `direct` and `onward` that makes the residual quietest when summed over
 * `window` steps, or with no `response` to zeros, and `baseline` to the residual's mean. */
RoundEnd control_fit(const Response *response, Ensemble *ensemble, const CostTable *table, size_t window,
                     float *lambda, double *baseline, Error *error);
