/* The fields of a state, a tile of units at a time so that they are used while still in the first cache. */
#pragma once

#include "src/kernel/vector/product.h"

enum { TILE_UNITS = STRIP_ROWS };

/* Turns a state on its side, into words of 32 units for each lane. */
static void prepare_fields(const Block *block, const Bits *state)
{
    size_t units = block->network->units, lanes = block->lanes;
    uint32_t *words = block->words;
    for (size_t first = 0; network_to_step(block->network)->dense && first < units; first += 32)
        for (size_t lane = 0; lane < lanes; lane += WIDTH, words += WIDTH) {
            Words word = {0};
#pragma GCC unroll 32
            for (size_t row = 0; row < 32; row++) {
                if (first + row >= units)
                    break;
                word = or_where(mask_load(state + ((first + row) * lanes + lane) / 8), word, 1U << row);
            }
            *(Words *)words = word;
        }
}

INLINE Floats resting_field(const Block *block, size_t unit, size_t lane)
{
    Floats bias = all(block->network->bias[unit]);
    if (block->drive)
        bias += load(block->drive + unit * block->lanes + lane);
    return bias;
}

INLINE void sparse_strip(const Block *block, const Bits *state, size_t unit, size_t lane, size_t vectors,
                         float *fields)
{
    const Network *network = block->network;
    Floats field[STRIP];
    for (size_t v = 0; v < vectors; v++)
        field[v] = resting_field(block, unit, lane + v * WIDTH);
    size_t row_bytes = block->lanes / 8, end = network->first_in[unit + 1];
    for (size_t slot = network->first_in[unit]; slot < end; slot++) {
        const Bits *source = state + lane / 8 + network->source[slot] * row_bytes;
        for (size_t v = 0; v < vectors; v++)
            field[v] = add_where(mask_load(source + v * WIDTH / 8), field[v], all(network->weights[slot]));
    }
    for (size_t v = 0; v < vectors; v++)
        at(fields + lane)[v] = field[v];
}

INLINE void sparse_fields(const Block *block, const Bits *state, size_t unit, float *fields)
{
    size_t lane = 0;
    for (; lane + STRIP * WIDTH <= block->lanes; lane += STRIP * WIDTH)
        sparse_strip(block, state, unit, lane, STRIP, fields);
    for (; lane < block->lanes; lane += LANES_MIN)
        sparse_strip(block, state, unit, lane, LANES_MIN / WIDTH, fields);
}

/* The usual numbers of lanes come as constants, which cuts the work around a unit's few edges. */
INLINE void sparse_tile(Block block, size_t lanes, const Bits *state, size_t first, size_t count, float *tile)
{
    block.lanes = lanes;
    for (size_t row = 0; row < count; row++)
        sparse_fields(&block, state, first + row, tile + row * lanes);
}

static void tile_fields(const Block *shared, const Bits *state, size_t first, size_t count, float *tile)
{
    /* Copies, which the compiler knows that no store changes. */
    const Network network = *network_to_step(shared->network);
    const Block block = {&network, shared->lanes, shared->drive, shared->words};
    if (!network.dense) {
        if (block.lanes == LANES_MIN)
            sparse_tile(block, LANES_MIN, state, first, count, tile);
        else if (block.lanes == 4 * LANES_MIN)
            sparse_tile(block, 4 * LANES_MIN, state, first, count, tile);
        else
            sparse_tile(block, block.lanes, state, first, count, tile);
        return;
    }
    for (size_t row = 0; row < count; row++)
        for (size_t lane = 0; lane < block.lanes; lane += WIDTH)
            *at(tile + row * block.lanes + lane) = resting_field(&block, first + row, lane);
    add_product((Product){network.weights + first * network.padded_units, count, network.padded_units,
                          block.words, block.lanes, tile});
}

static void fields(const Block *block, const Bits *state, float *out)
{
    _Alignas(64) float tile[TILE_UNITS * LANES_MAX];
    prepare_fields(block, state);
    for (size_t first = 0; first < block->network->units; first += TILE_UNITS) {
        size_t count = least(TILE_UNITS, block->network->units - first);
        tile_fields(block, state, first, count, tile);
        memcpy(out + first * block->lanes, tile, count * block->lanes * sizeof *tile);
    }
}
