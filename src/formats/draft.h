/* A model on its way in. The reader of a format fills in what the file says; model_read does the rest. */
#pragma once

#include "src/formats/file.h"
#include "src/formats/formats.h"
#include "src/model/model.h"

typedef enum {
    FROM_EDGES,       /* each edge says which way it points */
    FROM_BARE_MATRIX, /* stored as if row = target */
    FROM_TARGET_ROWS, /* a matrix that says what its rows are */
    FROM_SOURCE_ROWS,
} Origin;

typedef struct {
    const ModelOptions *options;
    json_t *notes;
    Bundle *model; /* the weights, and whichever other arrays the file has */
    size_t units;
    Origin origin;
    bool listed;   /* the units are just those that an edge list mentions... */
    bool unsorted; /* ...in no order that the user would know */
} Draft;

/* A corner such as target\source says what the rows are. */
Origin corner_origin(const char *corner);
bool read_matrix_table(Table *table, Draft *draft, Error *error);
/* The first row is a header if `has_header`; the first columns are source, target and weight unless it names
 * them. */
bool read_edge_table(Table *table, bool has_header, Draft *draft, Error *error);
bool names_edge_columns(const Row *row);
/* As in "# from to"; or NULL. */
const Row *edge_header_in_comment(const Table *table);
/* Whichever of the two the table is. */
bool read_model_table(Table *table, Draft *draft, Error *error);
bool read_matrix_market(File *file, Draft *draft, Error *error);
bool read_model_archive(Archive *archive, Draft *draft, Error *error);

/* From the file or number of --bias. */
bool draft_read_bias(Draft *draft, const char *given, Error *error);
/* From the file that export writes beside a CSV file, if there is one. */
bool draft_read_units(Draft *draft, const char *model_path, Error *error);
/* The caller frees it. NULL when out of memory. */
char *units_path(const char *model_path);

/* Refuses a shape that no model can have. */
bool check_square(size_t rows, size_t columns, bool dense, Error *error);
bool draft_set_coding(Draft *draft, const char *coding, Error *error);
bool draft_set_beta(Draft *draft, double beta, Error *error);
bool draft_set_undirected(Draft *draft, bool undirected, Error *error);

static inline const char *draft_name(const Draft *draft, size_t unit)
{
    const char *name = bundle_find(draft->model, "names")->data;
    while (unit--)
        name = next_text(name);
    return name;
}
