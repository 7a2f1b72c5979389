/* What the fuzz targets share. An input is one byte of flags and then files, parted by FILE_BREAK. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FILE_BREAK "\n--8<--\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Takes the next file off the front. */
Bytes next_file(Bytes *rest);
/* Puts the bytes in one of two files in memory, and returns its path; NULL when there are none. */
const char *memory_file(size_t which, Bytes bytes);

/* Each aborts unless the result is a sound bundle, or an empty one and a message. `second` may be NULL. */
void try_model(const char *path, const char *second, unsigned flags);
void try_data(const char *path, const char *second, unsigned flags);
