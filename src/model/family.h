/* Random networks of the standard families. Each is described in -1 and +1 units, by couplings J and fields
 * H, and is the same network in either coding. With S the strength and z standard normal:
 *
 *   glass        dense, J = S z / sqrt(n), drawn apart for each direction
 *   ferromagnet  dense, J = S (1 / n + spread z / sqrt(n))
 *   graph        `degree` distinct inputs a unit, J = S z / sqrt(degree)
 *   lattice      a ring, square or cube that wraps round (degree 2, 4 or 6), J = S */
#pragma once

#include "src/model/model.h"

/* With no family, the weights are dense and the weights and biases are 0. */
typedef enum {
    FAMILY_NONE,
    FAMILY_GLASS,
    FAMILY_FERROMAGNET,
    FAMILY_GRAPH,
    FAMILY_LATTICE,
    FAMILY_COUNT
} FamilyKind;

extern const char *const FAMILY_NAMES[FAMILY_COUNT];

typedef struct {
    FamilyKind kind;
    size_t units, degree;
    double strength, spread;
    double field; /* H is uniform from -field to +field */
    Coding coding;
    uint64_t seed;
} Family;

/* Adds the weights, bias and coding to a bundle, which model_complete then finishes. */
bool family_draw(const Family *family, Bundle *model, Error *error);
