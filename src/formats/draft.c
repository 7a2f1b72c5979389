#include "src/formats/draft.h"

bool check_square(size_t rows, size_t columns, bool dense, Error *error)
{
    size_t limit = dense ? MODEL_MAX_DENSE_UNITS : MODEL_MAX_UNITS;
    if (rows != columns)
        return fail(error, ERROR_INPUT, "the matrix must be square, but has %zu rows and %zu columns", rows,
                    columns);
    return rows <= limit || fail(error, ERROR_LIMIT, "%zu units are over the limit of %zu for a %s model",
                                 rows, limit, dense ? "dense" : "sparse");
}

bool draft_set_coding(Draft *draft, const char *coding, Error *error)
{
    return bundle_add_texts(draft->model, "coding", SCALAR, &coding, error);
}

bool draft_set_beta(Draft *draft, double beta, Error *error)
{
    return bundle_add_copy(draft->model, "beta", ARRAY_F64, SCALAR, &beta, error);
}

bool draft_set_undirected(Draft *draft, bool undirected, Error *error)
{
    return bundle_add_copy(draft->model, "undirected", ARRAY_U8, SCALAR, &(uint8_t){undirected}, error);
}
