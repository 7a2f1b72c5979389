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
    return (old.a + old.d) & ~1U;
}

#define EACH_VECTOR _Pragma("GCC unroll 8") for (size_t v = 0; v < vectors; v++)

/* 1 / (1 + exp|field|), with exp as 2^k times a polynomial that is good to 1e-7. Each stage is written across
 * several vectors, since one alone is a long chain of operations that wait on each other. */
INLINE void tilts_of(const float *fields, size_t vectors, float *tilts)
{
    const float log2e = 1.44269504F, rounder = 0x1.8p23F;
    Floats part[STRIP], whole[STRIP], power[STRIP];
    EACH_VECTOR part[v] = smaller(size_of(load(fields + v * WIDTH)), all(FIELD_LIMIT));
    EACH_VECTOR whole[v] = part[v] * log2e + rounder;
    EACH_VECTOR part[v] = part[v] * log2e - (whole[v] - rounder);
    EACH_VECTOR power[v] = 0.00132647273F * part[v] + 0.00967151299F;
    EACH_VECTOR power[v] = power[v] * part[v] + 0.0555073358F;
    EACH_VECTOR power[v] = power[v] * part[v] + 0.240222424F;
    EACH_VECTOR power[v] = power[v] * part[v] + 0.693147004F;
    EACH_VECTOR power[v] = power[v] * part[v] + 1;
    EACH_VECTOR power[v] = 1 + (Floats)((Words)power[v] + ((Words)whole[v] << 23));
    EACH_VECTOR at(tilts)[v] = signed_by(all(1), load(fields + v * WIDTH)) / power[v];
}

INLINE void fill_tilts(const float *fields, size_t count, float *tilts)
{
    size_t place = 0;
    for (; place + STRIP * WIDTH <= count; place += STRIP * WIDTH)
        tilts_of(fields + place, STRIP, tilts + place);
    for (; place < count; place += LANES_MIN)
        tilts_of(fields + place, LANES_MIN / WIDTH, tilts + place);
}

/* The fields between two tabled units become tilts together. */
INLINE void sparse_tilts(Block block, size_t lanes, const Bits *state, size_t first, size_t count,
                         float *tilts)
{
    const uint32_t *first_in = block.network->first_in + first;
    size_t done = 0;
    block.lanes = lanes;
    for (size_t row = 0; row < count; row++) {
        if (block.drive || first_in[row + 1] - first_in[row] > TABLED_INPUTS) {
            sparse_row(&block, state, first + row, false, tilts + row * lanes);
            continue;
        }
        fill_tilts(tilts + done * lanes, (row - done) * lanes, tilts + done * lanes);
        sparse_row(&block, state, first + row, true, tilts + row * lanes);
        done = row + 1;
    }
    fill_tilts(tilts + done * lanes, (count - done) * lanes, tilts + done * lanes);
}

/* The usual numbers of lanes come as constants, which cuts the work around a unit's few edges. */
static void tile_tilts(const Block *shared, const Bits *state, size_t first, size_t count, float *tile,
                       float *tilts)
{
    const Network network = *network_to_step(shared->network);
    const Block block = {&network, shared->lanes, shared->drive, shared->words};
    if (network.dense) {
        dense_fields(&block, first, count, tile);
        fill_tilts(tile, count * block.lanes, tilts);
    } else if (block.lanes == LANES_MIN) {
        sparse_tilts(block, LANES_MIN, state, first, count, tilts);
    } else if (block.lanes == 4 * LANES_MIN) {
        sparse_tilts(block, 4 * LANES_MIN, state, first, count, tilts);
    } else {
        sparse_tilts(block, block.lanes, state, first, count, tilts);
    }
}

INLINE Floats chance_of_on(Floats tilt)
{
    return add_where(mask_positive(tilt), -tilt, all(1));
}

/* On when the draw reaches the chance of off, as a share of 2^32. That is the tilt itself, wrapped round
 * where it is negative, so the rarer outcome keeps all its bits; and since a large draw means on at any
 * field, shared draws keep two paths as close as they can be. Draws are even, so never reach 2^32 - 1. */
INLINE Mask outcome(Floats tilt, Words draw)
{
    Ints threshold = __builtin_convertvector(tilt * 0x1.fffffep31F, Ints) + ((Ints)tilt >> 31);
    return mask_reaches(draw, (Words)threshold);
}

/* Passes of their own, since one long chain of dependent operations would leave the core waiting. */
INLINE void step_tile(const Step *step, size_t lanes, size_t first, size_t count, const float *tilts)
{
    for (size_t lane = 0; step->to && lane < lanes; lane += WIDTH) {
        Generator generator = generator_load(step->noise, lane);
        for (size_t row = 0, place = first * lanes + lane; row < count; row++, place += lanes) {
            Floats tilt = load(tilts + row * lanes + lane);
            Words draw = generator_next(&generator);
            mask_store(step->to + place / 8, outcome(tilt, draw));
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
            control += lambda * chance_of_on(tilt);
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
    size_t most = TILE_UNITS * (block->lanes <= LANES_MAX / 4 ? 2 : 1);
    for (size_t first = 0; first < block->network->units; first += most) {
        size_t count = least(most, block->network->units - first);
        float *tilts = copy.tilts ? copy.tilts + first * block->lanes : tile;
        tile_tilts(block, copy.from, first, count, tile, tilts);
        step_tile(&copy, block->lanes, first, count, tilts);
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
                mask_store(to + place / 8, outcome(tilt, generator_next(&generator)));
            }
            generator_store(noise, lane, generator);
        }
}

static void restep(const Block *block, const Restep *shared)
{
    _Alignas(64) float tilts[LANES_MAX];
    const Restep redo = *shared;
    const Block sparse = {network_to_step(block->network), block->lanes, block->drive, NULL};
    size_t lanes = block->lanes;
    for (size_t row = 0; row < redo.count; row++) {
        size_t unit = redo.units[row];
        sparse_tilts(sparse, lanes, redo.from, unit, 1, tilts);
        for (size_t lane = 0, place = unit * lanes; lane < lanes; lane += WIDTH, place += WIDTH) {
            Floats tilt = load(tilts + lane), known = load(redo.tilts + place);
            mask_store(redo.to + (row * lanes + lane) / 8,
                       outcome(tilt, *(const Words *)(redo.draws + place)));
            *at(redo.change + lane) +=
                unit_values(redo.lambda, unit, place) * (chance_of_on(tilt) - chance_of_on(known));
        }
    }
}
