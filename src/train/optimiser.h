/* From a gradient to a step: Adam or plain stochastic approximation, a schedule, and clipping. */
#pragma once

#include "src/base/team.h"
#include "src/train/parameters.h"

typedef enum { RULE_ADAM, RULE_PLAIN } Rule;
typedef enum { SCHEDULE_COSINE, SCHEDULE_CONSTANT, SCHEDULE_INVERSE } Schedule;

typedef struct {
    Rule rule;
    Schedule schedule;
    double rate;
    double clip; /* the longest gradient; 0 for a few times the recent length */
    /* Adam gives every parameter the same step, however little it matters. One whose gradient is under this
     * share of the typical one moves less. */
    double damping;
    size_t iterations;
} Descent;

/* What an optimiser remembers. It starts zeroed. */
typedef struct {
    double *usual_length;
    float *mean, *square;
} Momentum;

Momentum momentum_take(Arena *arena, const Descent *descent, size_t parameters);
double descent_rate(const Descent *descent, size_t iteration);
/* `length` is that of the gradient. */
void descent_step(const Descent *descent, size_t iteration, double length, const Momentum *momentum,
                  Parameters *parameters, Team *team);
