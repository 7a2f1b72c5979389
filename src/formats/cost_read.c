#include "src/formats/archive.h"
#include "src/formats/formats.h"
#include "src/formats/notes.h"
#include "src/model/model.h"

static bool read_arrays(Input *input, Archive *archive, Bundle *cost, Error *error)
{
    if (input->kind != INPUT_ZIP)
        return fail(error, ERROR_INPUT,
                    "a cost is a .npz file with the array cost_linear, cost_quadratic or both");
    if (!archive_open(archive, input, error))
        return false;
    Member *linear = archive_find(archive, "cost_linear"),
           *quadratic = archive_find(archive, "cost_quadratic");
    if (!linear && !quadratic)
        return fail(error, ERROR_INPUT, "there is neither cost_linear nor cost_quadratic; the file has: %s",
                    archive_unused(archive).text);
    return archive_read_optional(archive, linear, ARRAY_F64, MODEL_MAX_UNITS, cost, "cost_linear", error) &&
           (!quadratic || archive_read(archive, quadratic, ARRAY_F64, cost, "cost_quadratic", error));
}

bool cost_read(const char *path, Bundle *cost, Error *error)
{
    Input input;
    Archive archive = {0};
    bool read = input_open(&input, path, error) && read_arrays(&input, &archive, cost, error);
    archive_close(&archive);
    input_close(&input);
    if (!read)
        bundle_free(cost);
    return read || fail_in(path, error);
}
