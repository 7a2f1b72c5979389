/* Telling the user what was made of a file. */
#pragma once

#include "src/base/error.h"

#include <jansson.h>

/* Adds a sentence to a JSON array, which may be NULL. */
void add_note(json_t *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts the file's name before the error's message. Always false. */
#define fail_in(path, error) fail(error, (error)->kind, "%s: %s", path, (error)->message)

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
