/* A model in a few figures. */
#pragma once

#include "src/model/model.h"

#include <jansson.h>

/* A description is stored, listed and sent whole, so it holds no more names than this. */
enum { DESCRIBED_NAMES = 1 << 14 };

/* What `model show --json` prints beside the name and version: units, edges, nonzero, storage (dense or
 * sparse), undirected, coding, beta, names, and the strongest edge as {source, target, weight} unless all
 * are 0; and for a classifier, inputs and classes. NULL when out of memory. */
json_t *model_describe(const Model *model, const Bundle *arrays);

/* The first DESCRIBED_NAMES names. */
json_t *names_describe(const Names *names);
