/* The Makefile turns the instructions on for this file alone. */
#ifdef __AVX512F__
#define LANES_AVX512
#include "src/kernel/vector/operations.h"

const Kernel KERNEL_AVX512 = KERNEL_NAMED("avx512");
#endif
