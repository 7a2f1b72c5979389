/* A user's file, opened as whichever it is: a text table or an archive of arrays. */
#pragma once

#include "src/formats/archive.h"
#include "src/formats/table.h"

typedef struct {
    Input input;
    bool is_table;
    Table table;
    Archive archive;
    Buffer comments; /* of a Matrix Market file: its lines above the table, each closed by a NUL */
} File;

/* Close it even when this fails. Refuses Matrix Market, which only a model can be. */
bool file_open(File *file, const char *path, json_t *notes, Error *error);
bool file_open_model(File *file, const char *path, json_t *notes, Error *error);
void file_close(File *file);
