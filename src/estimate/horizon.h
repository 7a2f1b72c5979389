/* How long a horizon must be. Its bias is bounded by two factors: the size of all that the residual adds to
 * the gradient, which the batches measure, and the share of that which arrives late, which the pilot does. */
#pragma once

#include "src/estimate/pilot.h"

/* A bound on the share of the residual's effect that comes after the horizon. */
double horizon_late_share(const Pilot *pilot, size_t horizon);
/* The shortest horizon that leaves no more than this share, or the one that the user gave. */
size_t horizon_leaving(const Pilot *pilot, double share);

/* From the pilot's batches so far. */
Residual horizon_residual(const Pilot *pilot, const Estimator *estimator);
/* The horizon whose bias is small beside the noise of this many samples, or the one that the user gave. */
size_t horizon_for(const Pilot *pilot, Residual residual, double samples);

/* A bound on the squared bias of the batches so far, over their squared noise. */
double horizon_bias(const Pilot *pilot, const Estimator *estimator);
/* The pilot can miss a slow mode that is faint. This looks for one in the tail of the horizon in use, and
 * raises the late shares, past and to come, to match. */
void horizon_heed_tail(Pilot *pilot, size_t horizon);
