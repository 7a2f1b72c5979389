/* Recorded states, matched to a model's units: by name where both have names, and otherwise by position. */
#pragma once

#include "src/train/train.h"

typedef struct {
    const Dataset *data;
    size_t units;
    uint32_t *unit_of; /* by column */
    bool *seen;        /* by unit: it is not hidden */
    double *mean;      /* by unit: the share of rows in which it is on, or a half when hidden */
} Recording;

/* Refuses data that does not fit the model. Close the recording whatever this returns. */
bool recording_open(Recording *recording, const Training *training, Error *error);
void recording_close(Recording *recording);
/* Sets one lane of a zeroed state of LANES_MAX lanes. */
void recording_place(const Recording *recording, size_t row, Bits *state, size_t lane);

/* Centres the parameters on the means, starts a blank model from them, and pins each unit that never
 * changes. A pinned unit is clamped, so that it has no gradient. */
void recording_prepare(const Recording *recording, Training *training);
/* Frees the pinned units, so that the network is the one that will be saved. */
void recording_release(Training *training);
