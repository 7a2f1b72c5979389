/* A file that takes the place of the old one only when it is whole and on the disk. */
#pragma once

#include "src/base/error.h"

#include <stdio.h>

typedef struct {
    FILE *file; /* a failed write is noticed by output_flush */
    char *path, *temporary;
} Output;

bool output_open(Output *output, const char *path, Error *error);
bool output_flush(Output *output, Error *error);
/* Renames a flushed file into place. */
bool output_commit(Output *output, Error *error);
/* Removes what was not committed. Takes a zeroed one too, and one that failed to open. */
void output_close(Output *output);

/* Whether the path ends so, in either case. */
bool has_ending(const char *path, const char *ending);

/* One cell of CSV, after a comma unless it is first. A spreadsheet takes it as text. */
void put_text(FILE *file, bool first, const char *text);
void put_number(FILE *file, bool first, double value);
