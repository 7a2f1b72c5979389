/* Each input is centred on its mean and divided by its range, once its outliers are pulled in. Dividing by
 * its deviation would make much of pixels that are almost always blank. */
#pragma once

#include "src/train/classify/examples.h"

/* Fills zeroed arrays, with a value for each input. */
bool scaling_measure(const Examples *examples, double *centre, double *scale, Error *error);
