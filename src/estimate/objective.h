/* A Cost as an Objective for blocks of chains. */
#pragma once

#include "src/cost/cost.h"
#include "src/estimate/estimator.h"

/* What all threads share. The objective leaves out cost->constant. */
typedef struct {
    const Cost *cost;
    float *linear;
    Network pairs; /* the quadratic part as weights; no units when there is none */
} CostTable;

bool cost_table_open(CostTable *table, const Cost *cost, Error *error);
void cost_table_close(CostTable *table);

/* One thread's. */
typedef struct {
    const CostTable *table;
    Block pairs;
    float *counts, *pair_fields;
} CostScratch;

CostScratch cost_scratch_take(Arena *arena, const CostTable *table, size_t lanes);
/* `lambda` is a value for each unit. The objective points into both arguments. */
Objective cost_objective(CostScratch *scratch, const float *lambda);

/* values[lane] = the whole of an objective's cost. */
void objective_values(const Objective *objective, Chains *chains, const Bits *state, float *values);
