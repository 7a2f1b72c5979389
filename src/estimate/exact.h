/* The stationary law and the gradient of a small network, by summing over all its states. */
#pragma once

#include "src/base/team.h"
#include "src/cost/cost.h"

enum { EXACT_MAX_UNITS = 16 };

/* In terms of on (1) and off (0): unit i is on next with chance sigmoid(weights[i] . s + bias[i]). */
typedef struct {
    size_t units;
    double weights[EXACT_MAX_UNITS][EXACT_MAX_UNITS], bias[EXACT_MAX_UNITS];
    int8_t clamp[EXACT_MAX_UNITS]; /* +1 held on, -1 held off, 0 free */
} SmallNetwork;

typedef struct {
    double cost;
    double weights[EXACT_MAX_UNITS][EXACT_MAX_UNITS], bias[EXACT_MAX_UNITS]; /* the gradient */
    double mean[EXACT_MAX_UNITS];
    double together[EXACT_MAX_UNITS][EXACT_MAX_UNITS]; /* E[s_i(t) s_j(t)] */
    double delayed[EXACT_MAX_UNITS][EXACT_MAX_UNITS];  /* E[s_i(t + 1) s_j(t)] */
    const char *doubt;                                 /* NULL, or why these numbers cannot be vouched for */
} ExactAnswer;

/* With no cost, only the moments. */
RoundEnd exact_solve(const SmallNetwork *network, const Cost *cost, Team *team, ExactAnswer *answer,
                     Error *error);
