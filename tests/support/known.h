/* Problems whose gradient is known exactly: small networks, and shuffled sums of them with a cost that adds
 * over the blocks. The way from 0/1 parameters to the model's is written here afresh, as a check on the
 * library's. */
#pragma once

#include "src/estimate/exact.h"

/* Unit i of block b is named bB_I. */
typedef struct {
    SmallNetwork network;
    char cost[8192];
    double linear[EXACT_MAX_UNITS],
        quadratic[EXACT_MAX_UNITS][EXACT_MAX_UNITS]; /* the same cost, if as_arrays */
} KnownBlock;

typedef struct {
    bool dense, undirected, as_arrays;
    Coding coding;
    double beta;
    uint64_t seed; /* of the shuffle */
} KnownForm;

typedef struct {
    char label[96];
    Bundle model, cost_arrays;
    char *cost;          /* or NULL */
    double value;        /* of the cost */
    size_t edges, units; /* `truth` has the weights, then the biases */
    double *truth;
} Known;

void known_assemble(Known *known, const KnownBlock *blocks, size_t count, KnownForm form);
void known_close(Known *known);
/* Asymmetric couplings of this strength, centred so that units are on about half the time. */
SmallNetwork known_glass(size_t units, double strength, uint64_t *seed);
/* Equal couplings, with two basins when they are strong; `tilt` favours the upper one. */
SmallNetwork known_magnet(size_t units, double weight, double tilt);

typedef enum { KNOWN_SMALL, KNOWN_DENSE_SUM, KNOWN_SPARSE_SUM, KNOWN_FAMILIES } KnownFamily;
typedef enum { KNOWN_LINEAR, KNOWN_QUADRATIC, KNOWN_THRESHOLD, KNOWN_COSTS } KnownCost;
extern const char *const KNOWN_FAMILY_NAMES[KNOWN_FAMILIES], *const KNOWN_COST_NAMES[KNOWN_COSTS];

/* Size, coding, beta, symmetry and strength, from weak to strong, follow from the seed. */
void known_draw(Known *known, KnownFamily family, KnownCost cost, uint64_t seed);

typedef struct {
    bool converged;
    char reason[512];
    double covered;                          /* the share of 95% intervals that hold the truth */
    bool cost_covered;                       /* the same, for the cost's own */
    double true_error, reported_error, norm; /* lengths of vectors over the parameters */
    double seconds;
} Verdict;

/* Runs `grad` on the calling thread. Takes the request, and adds the cost to it. */
Verdict known_judge(const Known *known, json_t *request);

/* The hard cases: each must come out right, or not converged for a true reason. */
typedef struct {
    const char *name;
    void (*make)(Known *known);
    const char *reasons;   /* a regular expression for the true ones, beside a spent budget */
    double absolute_error; /* to ask for, or 0 */
    bool must_converge;    /* with spmvd and the default budget */
} HardCase;

/* Ends with {0}. */
extern const HardCase HARD_CASES[];
/* As known_judge. Returns NULL, or what is wrong with the verdict. */
const char *hard_case_judge(const HardCase *hard, json_t *request, Verdict *verdict);
