/* A round of batches that count which units are on, alone and in pairs. */
#pragma once

#include "src/estimate/ensemble.h"
#include "src/estimate/moments.h"
#include "src/estimate/tally.h"

/* The tally is of 0/1 units. Its pairs are products of distances from `centre`, which is near the means, so
 * that the noise of a mean does not count in a covariance. */
typedef struct {
    MomentLayout layout;
    const float *centre;
    size_t lanes, gap, spacing;
    size_t chunk;  /* samples that are counted at once */
    size_t chunks; /* a batch */
    Tally *tally;
    size_t tally_bytes;
} Census;

/* A count stays exact in a float. */
enum { CENSUS_MOST_SAMPLES = 1 << 22 };

/* Free the tally. */
bool census_open(Census *census, const MomentLayout *layout, const Network *network, const float *centre,
                 size_t gap, Error *error);
size_t census_slice_bytes(const MomentLayout *layout);
RoundEnd census_run(Census *census, Ensemble *ensemble, size_t batches, Error *error);

/* Entropy production in nats a step, from a vector's delayed covariances of 0/1 units: the sum over edges of
 * the weight times how much more the source leads the target than follows it. `entry` reads the vector. */
double entropy_production(const MomentLayout *layout, const void *vector,
                          double (*entry)(const void *, size_t));
