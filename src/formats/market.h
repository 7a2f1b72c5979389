/* Matrix Market. What the format has no place for travels in comments that start with `%little`. */
#pragma once

#include "src/model/model.h"

#include <stdio.h>

/* Without `settings`, the coding and beta are left out. */
void write_matrix_market(FILE *file, const Model *model, bool as_edges, bool settings);
