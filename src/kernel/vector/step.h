/* From fields to chances to the next state. */
#pragma once

#include "src/kernel/vector/fields.h"

typedef struct {
    Words a, b, c, d;
} Generator;

/* A block's noise is stored a word at a time across LANES_MIN lanes. */
INLINE Words *generator_word(Noise *noise, size_t lane, size_t word)
{
    return (Words *)((uint32_t *)(noise + lane / LANES_MIN * LANES_MIN) + word * LANES_MIN +
                     lane % LANES_MIN);
}

INLINE Generator generator_load(Noise *noise, size_t lane)
{
    return (Generator){*generator_word(noise, lane, 0), *generator_word(noise, lane, 1),
                       *generator_word(noise, lane, 2), *generator_word(noise, lane, 3)};
}

INLINE void generator_store(Noise *noise, size_t lane, Generator generator)
{
    *generator_word(noise, lane, 0) = generator.a;
    *generator_word(noise, lane, 1) = generator.b;
    *generator_word(noise, lane, 2) = generator.c;
    *generator_word(noise, lane, 3) = generator.d;
}

/* Blackman and Vigna's xoshiro128+. Its weak lowest bits settle only one draw in 2^28. */
INLINE Words generator_next(Generator *state)
{
    Generator old = *state;
    Words ac = old.a ^ old.c, bd = old.b ^ old.d;
    *state = (Generator){old.a ^ bd, old.b ^ ac, ac ^ old.b << 9, bd << 11 | bd >> 21};
    return old.a + old.d;
}

/* For x from 0 to FIELD_LIMIT, as 2^k times a polynomial; good to about 2e-7 + 6e-8 x. */
INLINE Floats exponential(Floats x)
{
    const float log2e = 1.44269504F, rounder = 0x1.8p23F;
    Floats rounded = x * log2e + rounder, part = x * log2e - (rounded - rounder);
    Floats power = (0.00132647273F * part + 0.00967151299F) * part + 0.0555073358F;
    power = (power * part + 0.240222424F) * part + 0.693147004F;
    return (Floats)((Words)(power * part + 1) + ((Words)rounded << 23));
}

INLINE Floats rarer_chance(Floats field)
{
    return 1 / (1 + exponential(smaller(size_of(field), all(FIELD_LIMIT))));
}

/* `sign` is the field or the tilt. */
INLINE Floats chance_of_on(Floats rarer, Floats sign)
{
    return pick(mask_positive(sign), 1 - rarer, rarer);
}

/* All 32 bits go to the rarer outcome. A large draw means on at any field, so shared draws keep two paths
 * as close as they can be. */
INLINE Mask outcome(Floats rarer, Floats sign, Words draw)
{
    Words threshold = (Words) __builtin_convertvector(rarer * 0x1.fffffep31F, Ints);
    return mask_differ(mask_below(draw ^ (Words)((Ints)sign >> 31), threshold), mask_positive(sign));
}

/* Two passes, since one long chain of dependent operations would leave the core waiting. */
INLINE void step_tile(const Step *step, size_t lanes, size_t first, size_t count, float *tile)
{
    float *tilts = step->tilts ? step->tilts + first * lanes : tile;
    for (size_t place = 0; place < count * lanes; place += WIDTH)
        *at(tilts + place) = signed_by(rarer_chance(load(tile + place)), load(tile + place));
    for (size_t lane = 0; step->to && lane < lanes; lane += WIDTH) {
        Generator generator = generator_load(step->noise, lane);
        for (size_t row = 0, place = first * lanes + lane; row < count; row++, place += lanes) {
            Floats tilt = load(tilts + row * lanes + lane);
            Words draw = generator_next(&generator);
            mask_store(step->to + place / 8, outcome(size_of(tilt), tilt, draw));
            if (step->draws)
                *(Words *)(step->draws + place) = draw;
        }
        generator_store(step->noise, lane, generator);
    }
    for (size_t lane = 0; step->residual && lane < lanes; lane += WIDTH) {
        Floats direct = all(0), control = all(0);
        for (size_t row = 0, place = first * lanes + lane; row < count; row++, place += lanes) {
            Floats tilt = load(tilts + row * lanes + lane);
            Floats lambda = unit_values(step->lambda, first + row, place);
            direct = add_where(mask_load(step->from + place / 8), direct,
                               unit_values(step->linear, first + row, place) - lambda);
            control += lambda * chance_of_on(size_of(tilt), tilt);
        }
        *at(step->residual + lane) += direct + control;
    }
}

static void step(const Block *block, const Step *shared)
{
    _Alignas(64) float tile[TILE_UNITS * LANES_MAX];
    const Step copy = *shared;
    if (copy.residual)
        memset(copy.residual, 0, block->lanes * sizeof *copy.residual);
    prepare_fields(block, copy.from);
    size_t most = TILE_UNITS * (block->lanes <= LANES_MAX / 4 ? 4 : 1);
    for (size_t first = 0; first < block->network->units; first += most) {
        size_t count = least(most, block->network->units - first);
        tile_fields(block, copy.from, first, count, tile);
        step_tile(&copy, block->lanes, first, count, tile);
    }
}

static void draw(const Block *block, const float *tilts, Noise *noise, Bits *to)
{
    size_t lanes = block->lanes, end = block->network->units * lanes;
    for (size_t first = 0; first < end; first += TILE_UNITS * lanes)
        for (size_t lane = 0; lane < lanes; lane += WIDTH) {
            Generator generator = generator_load(noise, lane);
            for (size_t place = first + lane; place < least(first + TILE_UNITS * lanes, end);
                 place += lanes) {
                Floats tilt = load(tilts + place);
                mask_store(to + place / 8, outcome(size_of(tilt), tilt, generator_next(&generator)));
            }
            generator_store(noise, lane, generator);
        }
}

static void restep(const Block *block, const Restep *shared)
{
    _Alignas(64) float field[LANES_MAX];
    const Restep redo = *shared;
    size_t lanes = block->lanes;
    for (size_t row = 0; row < redo.count; row++) {
        size_t unit = redo.units[row];
        sparse_fields(block, redo.from, unit, field);
        for (size_t lane = 0, place = unit * lanes; lane < lanes; lane += WIDTH, place += WIDTH) {
            Floats sign = load(field + lane), rarer = rarer_chance(sign), known = load(redo.tilts + place);
            mask_store(redo.to + (row * lanes + lane) / 8,
                       outcome(rarer, sign, *(const Words *)(redo.draws + place)));
            *at(redo.change + lane) += unit_values(redo.lambda, unit, place) *
                                       (chance_of_on(rarer, sign) - chance_of_on(size_of(known), known));
        }
    }
}
