#include "src/kernel/vector/operations.h"

const Kernel KERNEL_PORTABLE = KERNEL_NAMED("portable");
