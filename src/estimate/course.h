/* The main run: rounds of batches, each planned from those before it, until the verdict or the budget's end.
 */
#pragma once

#include "src/estimate/gradient.h"
#include "src/estimate/pilot.h"

/* `trial` is NULL when the pilot did not finish; the gradient then says so. `checkpoint` is as for
 * gradient_estimate. */
bool course_run(Pilot *pilot, const Trial *trial, const Bundle *checkpoint, Gradient *gradient, Error *error);
