/* What seldom happens can hide influence that no variance shows: a unit that seldom changes, or a state in
 * which the cost is steep. This bounds what a run may have missed, by each one's chance times its effect. */
#pragma once

#include "src/estimate/pilot.h"

/* A unit, or a cost, that changes fewer times than this in a run is rare. */
enum { RARE_CHANGES = 100 };

/* Of one unit. Zeroed, it hides nothing. */
typedef struct {
    float effect;      /* if it is rare: the root-mean-square change in future cost when its flip is forced */
    float most_chance; /* if it is rare: of its rarer outcome, under the inputs that most favour that */
    float steepest; /* the most that its flip changes a term of the cost, if far more than it usually does */
} Rarity;

/* Fills in every unit's rarity, for a run of this many samples. */
RoundEnd rare_measure(Pilot *pilot, size_t horizon, double samples, Rarity *rarities, Error *error);

typedef struct {
    double variance;   /* of what the user asked for */
    double cost_error; /* on the scale of the cost's standard error */
    size_t unit;       /* that hides most */
    bool in_cost;      /* it does so by a steep part of the cost, and not by being rare itself */
} Hidden;

/* Adds each parameter's part to `variances`, where that is given. */
Hidden rare_hidden(const Pilot *pilot, const Rarity *rarities, double *variances);
