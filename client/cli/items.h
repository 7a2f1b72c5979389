/* What the commands for models and for data sets share. */
#pragma once

#include "client/cli/command.h"

/* What `show --json` prints. The caller owns it. */
json_t *item_json(const Little__V1__Item *item);
/* Each returns what its command prints with --json, or NULL. The name is the first argument. */
json_t *item_get(Invocation *call, Little__V1__ItemKind kind, Error *error);
json_t *items_list(Invocation *call, Little__V1__ItemKind kind, Error *error);
/* The whole of the `delete` command. */
bool items_delete(Invocation *call, Little__V1__ItemKind kind, Error *error);
/* The end of the `import` command: stores the arrays, and prints what `show` would, with the notes. */
bool item_import(Invocation *call, Little__V1__ItemKind kind, const Bundle *arrays, json_t *notes,
                 void (*for_people)(const json_t *item), Error *error);
/* A line for each of the answer's `notes`. */
void print_notes(const json_t *answer);
/* A line with the first of `count` names. */
void print_names(const char *what, const json_t *names, size_t count);
