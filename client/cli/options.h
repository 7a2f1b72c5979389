/* From the words of a command line to an Invocation. */
#pragma once

#include "client/cli/command.h"

/* The command's options in turn, those that every command has last; NULL past the end. */
const Option *command_option(const Command *command, size_t index);
/* Fills in the options and arguments of call->command. With --help, arguments are not checked. */
bool invocation_parse(Invocation *call, int argc, const char **argv, Error *error);
void invocation_free(Invocation *call);
