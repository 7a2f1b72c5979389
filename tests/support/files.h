/* Files for the readers' tests, in a temporary folder that is the working directory. */
#pragma once

#include "src/base/array.h"

void folder_open(void);
void folder_close(void);
void write_bytes(const char *path, const void *bytes, size_t size);
/* Valid until the next call. */
const char *read_text(const char *path);

/* "a>b 1.5, b>c -2 | a 0, b 0, c 0": the edges that are stored, or of a dense model those that are not 0 by
 * target; then the units with their biases. Valid until the next call. */
const char *model_text(const Bundle *bundle);
/* "pm1 a b: -1 1 =cat; 1 1 =dog": the coding or else states, bytes or reals; any names; the rows. */
const char *data_text(const Bundle *bundle);

void assert_same_arrays(const Bundle *got, const Bundle *wanted, const char *what);
