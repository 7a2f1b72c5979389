/* A .npz file, as a model, data and a cost. It is zipped here, since a changed byte would only fail the
 * checksum. Each file of the input is a name, a space and an array. */
#include "src/formats/formats.h"
#include "tests/fuzz/support.h"

#include <string.h>
#include <zip.h>

static void add_members(zip_t *zip, Bytes rest)
{
    for (size_t count = 0; rest.size && count < 16; count++) {
        Bytes file = next_file(&rest);
        const uint8_t *space = memchr(file.data, ' ', file.size);
        if (!space)
            continue;
        char name[128];
        int length = (int)(space - file.data);
        snprintf(name, sizeof name, "%.*s.npy", length, (const char *)file.data);
        zip_source_t *source = zip_source_buffer(zip, space + 1, file.size - (size_t)length - 1, 0);
        zip_int64_t index = zip_file_add(zip, name, source, 0);
        if (index < 0)
            zip_source_free(source);
        else
            zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0);
    }
}

static const char *zip_up(Bytes members)
{
    static uint8_t zipped[1 << 16];
    zip_source_t *source = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(source, ZIP_TRUNCATE, NULL);
    zip_source_keep(source);
    add_members(zip, members);
    if (zip_close(zip))
        zip_discard(zip);
    zip_int64_t size = zip_source_open(source) ? 0 : zip_source_read(source, zipped, sizeof zipped);
    zip_source_free(source);
    return size > 0 ? memory_file(0, (Bytes){zipped, (size_t)size}) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = size ? zip_up((Bytes){data + 1, size - 1}) : NULL;
    if (!path)
        return 0;
    try_model(path, *data & 8 ? path : NULL, *data);
    try_data(path, NULL, *data);
    Bundle cost = {0};
    cost_read(path, &cost, &(Error){0});
    bundle_free(&cost);
    return 0;
}
