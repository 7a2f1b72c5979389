/* Random words as a pure function of where they are used, so that no order of work can change them. */
#pragma once

#include <Random123/philox.h>
#include <stdint.h>

static inline philox4x32_ctr_t random_words(uint64_t seed, uint64_t stream, uint64_t position)
{
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    philox4x32_ctr_t counter = {
        {(uint32_t)stream, (uint32_t)(stream >> 32), (uint32_t)position, (uint32_t)(position >> 32)}};
    return philox4x32(counter, key);
}

/* The seed of a part of the work, such as a phase, an iteration or a slice, from the seed of the whole. */
static inline uint64_t random_seed_of(uint64_t seed, uint64_t part)
{
    philox4x32_ctr_t words = random_words(seed, UINT64_MAX, part);
    return (uint64_t)words.v[0] << 32 | words.v[1];
}

/* From 0 up to 1. */
static inline double random_fraction(uint32_t word)
{
    return (word + 0.5) * 0x1p-32;
}
