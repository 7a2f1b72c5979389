/* A unit that seldom changes can hide influence that no variance shows. This forces such units' flips,
 * and bounds what a run may have missed by each one's chance times its flip's effect. */
#pragma once

#include "src/estimate/pilot.h"

/* A unit, or a cost, that changes fewer times than this in a run is rare. */
enum { RARE_CHANGES = 100 };

/* Sets effects[unit], the root-mean-square change in future cost, for each unit that is rare in this many
 * samples; the others are left alone. */
RoundEnd rare_measure(Pilot *pilot, size_t horizon, double samples, float *effects, Error *error);

/* Returns the sum over the model's parameters of the variance that rare units may hide, and adds each one's
 * to `variances` where that is given. `worst` is the unit that hides most. */
double rare_variance(const Pilot *pilot, const float *effects, double *variances, size_t *worst);
