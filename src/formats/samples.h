/* A data set on its way in. The reader of a format fills in what the file says; data_read does the rest. */
#pragma once

#include "src/formats/file.h"
#include "src/formats/formats.h"
#include "src/formats/roster.h"

typedef struct {
    const DataOptions *options;
    json_t *notes;
    Bundle *data;      /* `inputs`, as bytes or floats in the file's own shape, and any `names` and labels */
    bool truth_values; /* TRUE and FALSE, which belong to neither coding */
    bool sample_a_row; /* the file leaves no doubt that its columns are the units */
    Buffer row_names;  /* as a table has them */
    Buffer lines;      /* of a table: a size_t for each row */
    size_t first_column, label_column; /* of a table, from 1; the latter is 0 when it has no labels */
} Samples;

bool read_sample_table(Table *table, Samples *samples, Error *error);

/* Labels as they come. Zeroed is empty. */
typedef struct {
    Roster classes;
    Buffer labels; /* an int32_t each, into the classes */
} LabelList;

bool label_list_add(LabelList *list, const char *cell, Error *error);
/* Adds `labels` to the bundle, and `class_names` unless they are whole numbers. */
bool label_list_give(LabelList *list, Samples *samples, Error *error);
void label_list_free(LabelList *list);

bool read_label_array(Archive *archive, Member *member, Samples *samples, Error *error);
/* After the values, whose number tells a header from a first label. */
bool read_label_file(const char *path, Samples *samples, Error *error);
bool is_label_heading(const char *cell);
