/* A matrix of floats times a matrix of bits, which gives both a dense network's fields and its gradient.
 * Each four bits of a column index a table of all the subset sums of four floats, for a strip of rows at
 * once; so one load and one add stand for four multiply-adds a lane. */
#pragma once

#include "src/kernel/vector/lanes.h"

enum {
    STRIP_ROWS = 32,     /* so that the tables fill under half of the first cache */
    STRIP_COLUMNS = 512, /* that share each table */
    ENTRY_SHIFT = 7,     /* an entry has 2 to this power bytes */
    STRIP_VECTORS = STRIP_ROWS / WIDTH,
};

typedef struct {
    const float *floats;   /* [row][depth] */
    size_t rows, depth;    /* the depth is a multiple of 16 */
    const uint32_t *words; /* [depth / 32][column] */
    size_t columns;        /* a multiple of WIDTH */
    float *sums;           /* [row][column]; added to */
    /* In a packed product, a "float" is the integer low + 65536 high, and stands for two rows of the sums:
     * low and high times their units. */
    const float *units;
} Product;

INLINE Floats plus(Floats a, Floats b, bool packed)
{
    if (packed)
        return (Floats)((Words)a + (Words)b);
    return a + b;
}

/* A square of a matrix, turned on its side. Rows past the last count as zeros. */
INLINE void load_square(Floats square[WIDTH], const float *corner, size_t stride, size_t rows)
{
#pragma GCC unroll 16
    for (size_t row = 0; row < WIDTH; row++) {
        square[row] = all(0);
        if (row < rows)
            square[row] = load(corner + row * stride);
    }
    transpose(square);
}

INLINE void fill_table(Floats *table, const Floats terms[4], bool packed)
{
    Floats low[4] = {all(0), terms[0], terms[1], plus(terms[0], terms[1], packed)};
    Floats high[4] = {all(0), terms[2], terms[3], plus(terms[2], terms[3], packed)};
#pragma GCC unroll 16
    for (size_t entry = 0; entry < 16; entry++)
        if (entry < 4)
            table[entry * STRIP_VECTORS] = low[entry];
        else if (entry % 4 == 0)
            table[entry * STRIP_VECTORS] = high[entry / 4];
        else
            table[entry * STRIP_VECTORS] = plus(low[entry % 4], high[entry / 4], packed);
}

/* Adds 16 or 32 bits of depth to sums[column][vector]; or sets them. */
INLINE void add_depth(const Product *strip, size_t columns, size_t depth, size_t bits, size_t vectors,
                      bool packed, bool first, Floats *sums)
{
    Floats tables[32 / 4][16 * STRIP_VECTORS];
    for (size_t v = 0; v < vectors; v++)
        for (size_t bit = 0; bit < bits; bit += WIDTH) {
            Floats square[WIDTH];
            load_square(square, strip->floats + v * WIDTH * strip->depth + depth + bit, strip->depth,
                        strip->rows - least(strip->rows, v * WIDTH));
#pragma GCC unroll 4
            for (size_t term = 0; term < WIDTH; term += 4)
                fill_table(tables[(bit + term) / 4] + v, square + term, packed);
        }
    /* The next square's rows are too many and too far apart for the hardware to foresee. */
    for (size_t row = 0; depth && row < strip->rows; row++)
        for (size_t bit = 16; bit <= 32; bit += 16)
            __builtin_prefetch(strip->floats + row * strip->depth + depth - bit, 0, 2);
    const uint32_t *words = strip->words + depth / 32 * strip->columns;
    for (size_t column = 0; column < columns; column++, sums += vectors) {
        Floats sum[STRIP_VECTORS];
        uint32_t word = words[column];
#pragma GCC unroll 8
        for (size_t bit = 0; bit < bits; bit += 4) {
            size_t turn = (bit - ENTRY_SHIFT) % 32,
                   offset = (word >> turn | word << (32 - turn)) & 15 << ENTRY_SHIFT;
            const Floats *entry = (const Floats *)((const char *)tables + offset);
            __asm__("" : "+r"(entry)); /* or the compiler spends a register on each table, and runs out */
            entry += bit / 4 * 16 * STRIP_VECTORS;
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++)
                if (bit)
                    sum[v] = plus(sum[v], entry[v], packed);
                else
                    sum[v] = entry[v];
        }
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            if (first)
                sums[v] = sum[v];
            else
                sums[v] = plus(sums[v], sum[v], packed);
    }
}

INLINE void add_row(const Product *strip, size_t row, size_t column, Floats sum, bool packed)
{
    if (!packed) {
        *at(strip->sums + row * strip->columns + column) += sum;
        return;
    }
    Ints low = (Ints)((Words)sum << 16) >> 16, high = ((Ints)sum - low) >> 16;
    float *sums = strip->sums + 2 * row * strip->columns + column;
    *at(sums) += __builtin_convertvector(low, Floats) * strip->units[2 * row];
    *at(sums + strip->columns) += __builtin_convertvector(high, Floats) * strip->units[2 * row + 1];
}

INLINE void add_strip(const Product *strip, size_t columns, size_t vectors, bool packed)
{
    Floats sums[STRIP_COLUMNS * STRIP_VECTORS];
    size_t depth = strip->depth % 32 ? strip->depth - 16 : strip->depth - 32;
    if (strip->depth % 32)
        add_depth(strip, columns, depth, 16, vectors, packed, true, sums);
    else
        add_depth(strip, columns, depth, 32, vectors, packed, true, sums);
    for (; depth; depth -= 32)
        add_depth(strip, columns, depth - 32, 32, vectors, packed, false, sums);
    for (size_t v = 0; v < vectors; v++)
        for (size_t column = 0; column < columns; column += WIDTH) {
            Floats square[WIDTH];
            load_square(square, (const float *)(sums + column * vectors + v), vectors * WIDTH, WIDTH);
#pragma GCC unroll 16
            for (size_t row = 0; row < WIDTH; row++)
                if (v * WIDTH + row < strip->rows)
                    add_row(strip, v * WIDTH + row, column, square[row], packed);
        }
}

/* A packed one has a single strip of rows. */
static void add_product(Product product)
{
    for (size_t row = 0; row < product.rows; row += STRIP_ROWS)
        for (size_t column = 0; column < product.columns; column += STRIP_COLUMNS) {
            Product strip = {product.floats + row * product.depth,
                             least(product.rows - row, STRIP_ROWS),
                             product.depth,
                             product.words + column,
                             product.columns,
                             product.sums + row * product.columns + column,
                             product.units};
            size_t columns = least(product.columns - column, STRIP_COLUMNS);
            if (product.units)
                add_strip(&strip, columns, STRIP_VECTORS, true);
            else if (strip.rows > STRIP_ROWS / 2)
                add_strip(&strip, columns, STRIP_VECTORS, false);
            else
                add_strip(&strip, columns, STRIP_VECTORS / 2, false);
        }
}
