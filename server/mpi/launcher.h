/* One run of the operator's launcher, such as mpirun or srun. It belongs to the thread that starts it, and
 * is told to end if that thread or the daemon dies. */
#pragma once

#include "server/mpi/link.h"

#include <sys/types.h>

typedef struct {
    Link link; /* its standard input and output; the owner sets `goes_on` */
    int errors;
    pid_t pid;
    char said[4096]; /* the start of what it has printed, as one line */
} Launcher;

/* `arguments` end with NULL; the first is looked for on PATH. Call launcher_end unless this fails. */
bool launcher_start(Launcher *launcher, char *const *arguments, Error *error);
/* Takes in what it has printed on standard error. */
void launcher_listen(Launcher *launcher);
bool launcher_has_ended(const Launcher *launcher);
/* Gives it `seconds` to end by itself, then ends it. Returns its wait status. */
int launcher_end(Launcher *launcher, double seconds);
