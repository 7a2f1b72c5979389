/* The fields of a state, a tile of units at a time so that they are used while still in the first cache. */
#pragma once

#include "src/kernel/vector/product.h"

enum { TILE_UNITS = 16 };

/* Turns a state on its side, into words of 32 units for each lane. */
static void prepare_fields(const Block *block, const Bits *state)
{
    size_t units = block->network->units, lanes = block->lanes;
    for (size_t first = 0; block->network->dense && first < units; first += 32)
        for (size_t lane = 0; lane < lanes; lane += WIDTH) {
            Words word = {0}, bit = word + 1;
            for (size_t unit = first; unit < least(first + 32, units); unit++, bit += bit)
                word |= (Words)pick(mask_load(state + (unit * lanes + lane) / 8), (Floats)bit, all(0));
            *(Words *)(block->words + first / 32 * lanes + lane) = word;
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
    for (; lane < block->lanes; lane += WIDTH)
        sparse_strip(block, state, unit, lane, 1, fields);
}

static void tile_fields(const Block *shared, const Bits *state, size_t first, size_t count, float *tile)
{
    /* Copies, which the compiler knows that no store changes. */
    const Network network = *shared->network;
    const Block block = {&network, shared->lanes, shared->drive, shared->words};
    if (!network.dense) {
        for (size_t row = 0; row < count; row++)
            sparse_fields(&block, state, first + row, tile + row * block.lanes);
        return;
    }
    for (size_t row = 0; row < count || row % PRODUCT_ROWS; row++)
        for (size_t lane = 0; lane < block.lanes; lane += WIDTH)
            *at(tile + row * block.lanes + lane) =
                row < count ? resting_field(&block, first + row, lane) : all(0);
    add_product((Product){network.weights + first * network.padded_units, network.padded_units, count,
                          network.units, block.words, block.lanes, tile});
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
