/* The Makefile turns the instructions on for this file alone. */
#ifdef __AVX2__
#define LANES_AVX2
#include "src/kernel/vector/operations.h"

const Kernel KERNEL_AVX2 = KERNEL_NAMED("avx2");
#endif
