/* JSON to and from text. When Jansson 2.14 cannot grow a buffer for text, it drops characters in silence
 * or aborts. So inside these two, whose needs are small, its allocations wait for memory. */
#pragma once

#include "src/base/error.h"

#include <jansson.h>

/* Call it once, before any thread starts. */
void json_watch_memory(void);
/* From malloc. NULL stands for JSON that could not be made, and fails. */
char *json_to_text(const json_t *json, Error *error);
json_t *json_from_text(const char *text, Error *error);
