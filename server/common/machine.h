/* What this process may use, within the limits of its control group. */
#pragma once

#include <stddef.h>

int machine_cores(void);
size_t machine_memory(void);

/* Sets up OpenBLAS and malloc. Once, before any thread starts. */
void machine_prepare_for_jobs(void);
