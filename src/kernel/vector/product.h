/* A matrix of floats times a matrix of bits, which gives both a dense network's fields and its gradient.
 * A vector holds every subset sum of a few floats, and one permute looks up a whole vector of columns. */
#pragma once

#include "src/kernel/vector/lanes.h"

enum {
    PRODUCT_ROWS = 4,
    PRODUCT_WORDS = 8, /* of depth at a time, so that the tables stay in the first cache */
    WORD_TABLES = (32 + TABLE_BITS - 1) / TABLE_BITS,
};

typedef struct {
    const float *floats; /* [row][depth], with rows padded to PRODUCT_ROWS and finite values past each */
    size_t float_stride, rows, depth;
    const uint32_t *words; /* [depth / 32][column], with zeros past the depth */
    size_t columns;        /* a multiple of WIDTH */
    float *sums;           /* [row][column]; added to */
} Product;

typedef struct {
    Floats table[PRODUCT_WORDS * WORD_TABLES][PRODUCT_ROWS];
    size_t count;
} Tables;

INLINE Floats subset_sums(const float *values, int count)
{
    const Ints lane = {LANE_NUMBERS};
    Floats table = values[0] * __builtin_convertvector(lane & 1, Floats);
#pragma GCC unroll 4
    for (int bit = 1; bit < count; bit++)
        table += values[bit] * __builtin_convertvector(lane >> bit & 1, Floats);
    return table;
}

INLINE void fill_tables(Tables *tables, const float *floats, size_t stride, size_t depth)
{
    size_t count = 0;
    for (size_t word = 0; word < depth; word += 32)
#pragma GCC unroll 16
        for (int bit = 0; bit < 32; bit += TABLE_BITS) {
            if (word + (size_t)bit >= depth)
                break;
#pragma GCC unroll 4
            for (size_t row = 0; row < PRODUCT_ROWS; row++)
                tables->table[count][row] = subset_sums(floats + row * stride + word + bit,
                                                        (int)least(TABLE_BITS, (size_t)(32 - bit)));
            count++;
        }
    tables->count = count;
}

INLINE void add_strip(const Tables *tables, const uint32_t *words, size_t columns, float *sums,
                      size_t vectors)
{
    Floats sum[PRODUCT_ROWS][STRIP];
    for (size_t row = 0; row < PRODUCT_ROWS; row++)
        for (size_t v = 0; v < vectors; v++)
            sum[row][v] = all(0);
    for (size_t first = 0; first < tables->count; first += WORD_TABLES, words += columns) {
        Words index[STRIP];
        for (size_t v = 0; v < vectors; v++)
            index[v] = ((const Words *)words)[v];
        size_t end = least(first + WORD_TABLES, tables->count);
#pragma GCC unroll 1
        for (size_t table = first; table < end; table++)
            for (size_t v = 0; v < vectors; v++) {
                for (size_t row = 0; row < PRODUCT_ROWS; row++)
                    sum[row][v] += look_up(tables->table[table][row], index[v]);
                index[v] >>= (int)TABLE_BITS;
            }
    }
    for (size_t row = 0; row < PRODUCT_ROWS; row++)
        for (size_t v = 0; v < vectors; v++)
            at(sums + row * columns)[v] += sum[row][v];
}

static void add_product(Product product)
{
    Tables tables;
    for (size_t row = 0; row < product.rows; row += PRODUCT_ROWS)
        for (size_t depth = 0; depth < product.depth; depth += 32 * PRODUCT_WORDS) {
            fill_tables(&tables, product.floats + row * product.float_stride + depth, product.float_stride,
                        least(product.depth - depth, 32 * PRODUCT_WORDS));
            const uint32_t *words = product.words + depth / 32 * product.columns;
            float *sums = product.sums + row * product.columns;
            size_t column = 0;
            for (; column + STRIP * WIDTH <= product.columns; column += STRIP * WIDTH)
                add_strip(&tables, words + column, product.columns, sums + column, STRIP);
            for (; column < product.columns; column += WIDTH)
                add_strip(&tables, words + column, product.columns, sums + column, 1);
        }
}
