/* Each unit's credit for what followed, and its outer product with the state. */
#pragma once

#include "src/kernel/vector/product.h"

INLINE Floats variance(Floats tilt)
{
    return size_of(tilt) - tilt * tilt;
}

/* next - p, without the rounding of p near 1. */
INLINE Floats surprise(Floats tilt, Mask next)
{
    return add_where(mask_differ(next, mask_positive(tilt)), tilt, signed_by(all(-1), tilt));
}

/* Credits a unit, and sets its row of each probe, lane by lane. */
INLINE void credit_unit(const Credit *job, size_t unit, size_t lanes, Floats probes[PROBES][WIDTH])
{
    Floats sums[PROBES] = {0};
    for (size_t lane = 0, place = unit * lanes; lane < lanes; lane += WIDTH, place += WIDTH) {
        Floats tilt = load(job->tilts + place), residual = all(0), tail = all(0);
        if (job->next) {
            Mask next = mask_load(job->next + place / 8);
            Floats moved = job->twin ? add_where(mask_load(job->twin + place / 8),
                                                 pick(next, all(0.5F), all(0)), all(-0.5F))
                                     : surprise(tilt, next);
            residual = moved * load(job->sum + lane);
            tail = moved * load(job->tail + lane);
        } else if (job->effects) {
            residual = variance(tilt) * load(job->effects + place);
        }
        *at(job->credit + place) = variance(tilt) * unit_values(job->lambda, unit, place) + residual;
        Floats mean = signed_by(all(1), tilt) - 2 * tilt;
        sums[0] += residual;
        sums[1] += residual * mean;
        sums[2] += tail;
        sums[3] += tail * mean;
    }
    for (size_t probe = 0; probe < PROBES; probe++)
        probes[probe][unit % WIDTH] = sums[probe];
}

static void credit(const Block *block, const Credit *shared)
{
    const Credit job = *shared;
    size_t units = block->network->units, lanes = block->lanes;
    for (size_t first = 0; first < units; first += WIDTH) {
        Floats probes[PROBES][WIDTH];
        if (first + WIDTH > units)
            memset(probes, 0, sizeof probes);
        for (size_t unit = first; unit < least(first + WIDTH, units); unit++)
            credit_unit(&job, unit, lanes, probes);
        for (size_t probe = 0; job.probes && probe < (job.next ? PROBES : PROBES / 2); probe++)
            *at(job.probes + probe * block->network->padded_units + first) += fold(probes[probe]);
    }
}

INLINE void accumulate_edges(const Network *network, size_t lanes, const Bits *state, const float *credits,
                             float *gradient)
{
    const uint32_t *source = network->source, *target = network->target;
    for (size_t first = 0, slots = network->slots; first < slots; first += WIDTH) {
        Floats rows[WIDTH];
#pragma GCC unroll 16
        for (size_t row = 0; row < WIDTH; row++) {
            const Bits *on = state + source[first + row] * (lanes / 8);
            const float *values = credits + target[first + row] * lanes;
            Floats sum = pick(mask_load(on), load(values), all(0));
            for (size_t lane = WIDTH; lane < lanes; lane += WIDTH)
                sum = add_where(mask_load(on + lane / 8), sum, load(values + lane));
            rows[row] = sum;
        }
        *at(gradient + first) += fold(rows);
    }
}

static void accumulate_matrix(const Block *block, const Bits *state, const float *credits, float *gradient)
{
    size_t units = block->network->units, padded = block->network->padded_units, lanes = block->lanes;
    uint32_t *words = block->words;
    for (size_t lane = 0; lane < lanes; lane += 32, words += padded) {
        for (size_t unit = 0; unit < units; unit++)
            if (lane + 32 <= lanes)
                memcpy(words + unit, state + (unit * lanes + lane) / 8, 4);
            else
                memcpy(words + unit, state + (unit * lanes + lane) / 8, 2);
        memset(words + units, 0, (padded - units) * sizeof *words);
    }
    add_product((Product){credits, units, lanes, block->words, padded, gradient});
}

static void accumulate(const Block *block, const Bits *state, const float *credits, float *gradient)
{
    const Network *network = block->network;
    size_t lanes = block->lanes, units = network->units;
    if (network->dense)
        accumulate_matrix(block, state, credits, gradient);
    else if (lanes == LANES_MIN) /* constant counts, so that the inner loop unrolls */
        accumulate_edges(network, LANES_MIN, state, credits, gradient);
    else if (lanes == 4 * LANES_MIN)
        accumulate_edges(network, 4 * LANES_MIN, state, credits, gradient);
    else
        accumulate_edges(network, lanes, state, credits, gradient);
    for (size_t first = 0; first < units; first += WIDTH) {
        Floats rows[WIDTH];
        for (size_t row = 0; row < WIDTH; row++) {
            Floats sum = all(0);
            for (size_t lane = 0; first + row < units && lane < lanes; lane += WIDTH)
                sum += load(credits + (first + row) * lanes + lane);
            rows[row] = sum;
        }
        *at(gradient + network->slots + first) += fold(rows);
    }
}
