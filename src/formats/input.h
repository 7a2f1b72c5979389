/* The bytes of a file, gzipped or not, or of one member of a zip archive. */
#pragma once

#include "src/base/array.h"

#include <zip.h>
#include <zlib.h>

/* A file is known by its first bytes, never by its name. */
typedef enum { INPUT_TEXT, INPUT_MATRIX_MARKET, INPUT_NPY, INPUT_IDX, INPUT_ZIP } InputKind;

typedef struct {
    InputKind kind;
    const char *path;
    gzFile file;
    zip_file_t *member; /* in place of a file */
    size_t stored;      /* bytes on disk, or 0 for a pipe */
    size_t most;        /* bytes that it could possibly hold */
    size_t unpacked;
    unsigned char first[32]; /* read ahead */
    size_t first_count, first_used;
} Input;

bool input_open(Input *input, const char *path, Error *error);
bool input_open_member(Input *input, zip_t *zip, zip_uint64_t index, Error *error);
void input_close(Input *input);

/* Fewer bytes than were asked for means the end. */
bool input_read_some(Input *input, void *bytes, size_t size, size_t *count, Error *error);
bool input_read(Input *input, void *bytes, size_t size, Error *error);
/* Refuses any further bytes. A checksum is only tested on reaching the end. */
bool input_expect_end(Input *input, Error *error);
