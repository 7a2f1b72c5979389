/* The few operations that differ between CPUs. All else in this folder is written once, on these. */
#pragma once

#include "src/kernel/kernel.h"

#include <string.h>
#include <sys/param.h>

#define INLINE static inline __attribute__((always_inline))

#if defined(LANES_AVX512) || defined(LANES_AVX2)
#include <immintrin.h>
#endif

#ifdef LANES_AVX512
/* STRIP vectors are worked on side by side. */
enum { WIDTH = 16, STRIP = 4 };
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#else
enum { WIDTH = 8, STRIP = 4 };
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#endif

typedef float Floats __attribute__((vector_size(4 * WIDTH), may_alias));
typedef int32_t Ints __attribute__((vector_size(4 * WIDTH), may_alias));
typedef uint32_t Words __attribute__((vector_size(4 * WIDTH), may_alias));

#ifdef LANES_AVX512

typedef __mmask16 Mask;

INLINE Mask mask_load(const Bits *bits)
{
    return _load_mask16((Mask *)bits);
}

INLINE void mask_store(Bits *bits, Mask mask)
{
    _store_mask16((Mask *)bits, mask);
}

INLINE Mask mask_differ(Mask a, Mask b)
{
    return _kxor_mask16(a, b);
}

INLINE Mask mask_reaches(Words a, Words b)
{
    return _mm512_cmpge_epu32_mask((__m512i)a, (__m512i)b);
}

INLINE Mask mask_positive(Floats a)
{
    return _mm512_cmpge_epi32_mask((__m512i)a, _mm512_setzero_si512());
}

INLINE Floats pick(Mask mask, Floats set, Floats clear)
{
    return _mm512_mask_blend_ps(mask, clear, set);
}

INLINE Floats add_where(Mask mask, Floats sum, Floats term)
{
    return _mm512_mask_add_ps(sum, mask, sum, term);
}

INLINE Words or_where(Mask mask, Words words, uint32_t bits)
{
    return (Words)_mm512_mask_or_epi32((__m512i)words, mask, (__m512i)words, _mm512_set1_epi32((int)bits));
}

INLINE Floats smaller(Floats a, Floats b)
{
    return _mm512_min_ps(a, b);
}

INLINE bool fuses_pairs(void)
{
    return __builtin_cpu_supports("avx512vnni");
}

/* A lane of `a` or `b` holds two signed halves. Fused or not, the bits are the same. */
INLINE Words add_pairs(Words sum, Words a, Words b, bool fused)
{
    if (!fused)
        return sum + (Words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

/* The table has 16 entries. */
INLINE Floats look_up(const float *table, Words index)
{
    return _mm512_permutexvar_ps((__m512i)index, _mm512_load_ps(table));
}

#else

typedef Ints Mask;

#define MASKS_1(b)                                                                                           \
    {                                                                                                        \
        -((b)&1), -((b) >> 1 & 1), -((b) >> 2 & 1), -((b) >> 3 & 1), -((b) >> 4 & 1), -((b) >> 5 & 1),       \
            -((b) >> 6 & 1), -((b) >> 7)                                                                     \
    }
#define MASKS_4(b) MASKS_1(b), MASKS_1((b) + 1), MASKS_1((b) + 2), MASKS_1((b) + 3)
#define MASKS_16(b) MASKS_4(b), MASKS_4((b) + 4), MASKS_4((b) + 8), MASKS_4((b) + 12)
#define MASKS_64(b) MASKS_16(b), MASKS_16((b) + 16), MASKS_16((b) + 32), MASKS_16((b) + 48)
static const Mask MASK_OF_BYTE[256] = {MASKS_64(0), MASKS_64(64), MASKS_64(128), MASKS_64(192)};

INLINE Mask mask_load(const Bits *bits)
{
    return MASK_OF_BYTE[*bits];
}

INLINE Mask mask_differ(Mask a, Mask b)
{
    return a ^ b;
}

INLINE Mask mask_positive(Floats a)
{
    return ~((Ints)a >> 31);
}

INLINE Floats add_where(Mask mask, Floats sum, Floats term)
{
    return sum + (Floats)(mask & (Ints)term);
}

INLINE Words or_where(Mask mask, Words words, uint32_t bits)
{
    return words | ((Words)mask & bits);
}

#ifdef LANES_AVX2

INLINE void mask_store(Bits *bits, Mask mask)
{
    *bits = (Bits)_mm256_movemask_ps((__m256)mask);
}

INLINE Mask mask_reaches(Words a, Words b)
{
    return a == (Words)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

INLINE Floats pick(Mask mask, Floats set, Floats clear)
{
    return _mm256_blendv_ps(clear, set, (__m256)mask);
}

INLINE Floats smaller(Floats a, Floats b)
{
    return _mm256_min_ps(a, b);
}

INLINE bool fuses_pairs(void)
{
    return false;
}

INLINE Words add_pairs(Words sum, Words a, Words b, bool fused)
{
    (void)fused;
    return sum + (Words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

INLINE Floats look_up(const float *table, Words index)
{
    return pick((Mask)(index << 28), _mm256_permutevar8x32_ps(_mm256_load_ps(table + WIDTH), (__m256i)index),
                _mm256_permutevar8x32_ps(_mm256_load_ps(table), (__m256i)index));
}

#else

INLINE void mask_store(Bits *bits, Mask mask)
{
    int byte = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        byte |= mask[lane] & 1 << lane;
    *bits = (Bits)byte;
}

/* From the borrow of a - b, since compilers compare wide vectors one lane at a time. */
INLINE Mask mask_reaches(Words a, Words b)
{
    return ~(Ints)((~a & b) | (~(a ^ b) & (a - b))) >> 31;
}

INLINE Floats pick(Mask mask, Floats set, Floats clear)
{
    return (Floats)((mask & (Ints)set) | (~mask & (Ints)clear));
}

INLINE Floats smaller(Floats a, Floats b)
{
    return pick(mask_positive(a - b), b, a);
}

INLINE Floats look_up(const float *table, Words index)
{
    Floats found;
    for (int lane = 0; lane < WIDTH; lane++)
        found[lane] = table[index[lane]];
    return found;
}

#endif
#endif

INLINE Floats all(float value)
{
    return value - (Floats){0};
}

INLINE Floats load(const float *values)
{
    return *(const Floats *)values;
}

INLINE Floats *at(float *values)
{
    return (Floats *)values;
}

INLINE Floats size_of(Floats a)
{
    return (Floats)((Ints)a & INT32_MAX);
}

/* Anything is at least this large, so that 4,095 over it is finite. */
static const float LEAST_SIZE = 1e-34F;

/* Sizes are compared by their bits, which lets a NaN through. */
INLINE Floats larger_size(Floats size, Floats a)
{
    return pick(mask_reaches((Words)size, (Words)size_of(a)), size, size_of(a));
}

typedef union {
    float value;
    uint32_t bits;
} FloatBits;

INLINE float largest_size(const float *values, size_t count)
{
    uint32_t most = (FloatBits){LEAST_SIZE}.bits;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, (FloatBits){values[i]}.bits & INT32_MAX);
    return (FloatBits){.bits = most}.value;
}

/* `a`, negated in the lanes where `sign` is negative. */
INLINE Floats signed_by(Floats a, Floats sign)
{
    return (Floats)((Ints)a ^ ((Ints)sign & INT32_MIN));
}

INLINE Floats unit_values(PerUnit array, size_t unit, size_t place)
{
    if (array.per_chain)
        return load(array.values + place);
    return all(array.values[unit]);
}

/* Lane i of the result is the sum of the lanes of rows[i]. The rows are overwritten. */
INLINE Floats fold(Floats rows[WIDTH])
{
#pragma GCC unroll 4
    for (int count = WIDTH / 2; count; count /= 2)
#pragma GCC unroll 8
        for (int i = 0; i < count; i++)
            rows[i] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], EVEN_LANES) +
                      __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], ODD_LANES);
    return rows[0];
}

INLINE void transpose(Floats rows[WIDTH])
{
    Floats next[WIDTH];
#ifdef LANES_AVX512
#pragma GCC unroll 4
    for (int pass = 1; pass < WIDTH; pass *= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < WIDTH / 2; i++) {
            next[i] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], EVEN_LANES);
            next[i + WIDTH / 2] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], ODD_LANES);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < WIDTH; i++)
            rows[i] = next[i];
    }
#else /* within the halves of a vector first, where shuffles are cheap */
#pragma GCC unroll 2
    for (int pass = 0; pass < 2; pass++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < WIDTH / 2; i++) {
            next[i + i / 2 * 2] =
                __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 0, 2, 8, 10, 4, 6, 12, 14);
            next[i + i / 2 * 2 + 2] =
                __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 1, 3, 9, 11, 5, 7, 13, 15);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < WIDTH; i++)
            rows[i] = next[i];
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < WIDTH / 2; i++) {
        rows[i] = __builtin_shufflevector(next[i], next[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        rows[i + 4] = __builtin_shufflevector(next[i], next[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
#endif
}

INLINE size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}
