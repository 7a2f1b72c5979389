/* The lines of a UTF-8 file, whatever ends them. */
#pragma once

#include "src/formats/buffer.h"
#include "src/formats/input.h"

enum { LINE_MAX_BYTES = 32 << 20 };

/* Set `input` in a zeroed one, and free `buffer` when done. */
typedef struct {
    Input *input;
    Buffer buffer; /* closed by a NUL */
    size_t at;
    size_t number; /* of the line last given, from 1 */
    bool ended, after_return;
    bool ascii, quotes; /* whether all that is in the buffer is ASCII, and whether any of it is a quote */
} Lines;

/* Gives the next line without its end, or NULL after the last. The caller may change it, until the next call.
 */
bool lines_next(Lines *lines, char **line, size_t *length, Error *error);
/* Gives a good part of what is to come, not yet checked, and without using it up. */
bool lines_peek(Lines *lines, const char **text, Error *error);
