/* A data set as a table, bit strings, .npy or IDX, and its labels. */
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes rest = {data + (size > 0), size - (size > 0)};
    const char *path = memory_file(0, next_file(&rest));
    if (path)
        try_data(path, memory_file(1, rest), *data);
    return 0;
}
