/* Burn-in: runs the pool until its chains agree, and measures how fast they forget.
 *
 * A series' autocorrelation time is the window times the variance between chains of their window means,
 * over the series' own variance. Windows double until one spans six such times of every unit, of the
 * activity and of the cost. Only even steps are looked at, since these networks often alternate. */
#pragma once

#include "src/estimate/objective.h"
#include "src/estimate/settings.h"

typedef enum {
    MIXING_DONE,
    MIXING_UNFINISHED,  /* the budget, or a given burn-in, ended first */
    MIXING_BASINS,      /* chains stay apart */
    MIXING_ALTERNATING, /* chains stay on opposite beats of a cycle of two */
    MIXING_STUCK_UNIT,  /* chains stay apart in a few units */
} MixingState;

typedef struct {
    MixingState state;
    Start start;
    size_t burn_in;      /* steps of each chain */
    double relaxation;   /* the longest autocorrelation time in the last window; 2 for no memory at all */
    size_t slowest_unit; /* in the last window */
    /* The longest time of the cost or the activity in any window. The early windows see how long the
     * start lingers, and so reveal a basin that the settled chains seldom visit. */
    double collective;
    double cost_mean, cost_variance; /* without the cost's constant */
    float *unit_time, *unit_mean;    /* by unit, in the last window */
} Mixing;

/* `table` may be NULL. A network that does not mix is no failure: look at the state. */
RoundEnd mixing_run(Mixing *mixing, Ensemble *ensemble, const CostTable *table, const Settings *settings,
                    Error *error);
void mixing_close(Mixing *mixing);
/* Why the state is not MIXING_DONE, and what to do about it. */
void mixing_explain(const Mixing *mixing, const Names *names, char *text, size_t size);

/* By how much a step shrinks the memory of a series with this autocorrelation time. */
double decay_of(double autocorrelation_time);
/* The steps after which a chain taken from the pool counts as a fresh one. */
size_t mixing_gap(const Mixing *mixing);
