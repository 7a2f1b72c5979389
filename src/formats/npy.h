/* One array as NumPy stores it. An IDX file is the same under another header. */
#pragma once

#include "src/formats/buffer.h"
#include "src/formats/input.h"

typedef struct {
    char kind; /* NumPy's: b, i, u, f, U or S */
    size_t item_size;
    bool big_endian, fortran_order;
    Shape shape;
} NpyHeader;

/* As the type to read, the one of Little's that holds the file's values best. */
#define ARRAY_AS_STORED ((ArrayType)0)

bool npy_read_header(Input *input, NpyHeader *header, Error *error);
ArrayType npy_stored_type(const NpyHeader *header);
/* Reads what follows the header into an array of the bundle. Refuses values that an integer type cannot hold.
 */
bool npy_read_values(Input *input, const NpyHeader *header, ArrayType type, Bundle *bundle, const char *name,
                     Error *error);

/* Makes the bytes of a .npy file: all of them for text, and for numbers those that precede the array's own.
 */
bool npy_encode(const Array *array, Buffer *bytes, Error *error);
