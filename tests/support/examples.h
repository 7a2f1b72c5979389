/* Models for system tests, stored through the command line. */
#pragma once

/* The cost of the yeast example, quoted for the shell. */
#define YEAST_RESTS "--cost 'Cdh1 * Sic1 * (sum == 2)'"

/* Stores the yeast example as `yeast`. */
void import_yeast(void);
/* Stores `pair`: a excites b, and b inhibits a. */
void import_pair(void);
/* Starts a gradient of `pair` that runs for ten minutes, and returns its id once it is running. */
int start_long_job(void);
