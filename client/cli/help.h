#pragma once

#include "client/cli/command.h"

/* The first of the commands whose name has two words and begins with this one, or NULL. */
const Command *first_of_group(const char *word);
/* Lists the commands of a group, or with NULL all of them. */
void print_overview(const char *group);
void print_help(const Command *command);
