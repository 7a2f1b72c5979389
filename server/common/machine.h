/* What this process may use, within the limits of its control group. */
#pragma once

#include <stddef.h>

int machine_cores(void);
size_t machine_memory(void);
