/* The first rank's line to the daemon while the job runs. A thread of its own does the talking, so a slow
 * launcher holds up no slice. If the daemon goes, that thread ends the ranks. All is for any thread. */
#pragma once

#include "server/mpi/link.h"
#include "src/base/team.h"

typedef struct Reporter Reporter;

/* Borrows the link until it is closed. */
Reporter *reporter_open(Link *link);
/* Sends all that is left. */
void reporter_close(Reporter *reporter);

bool reporter_is_stopped(const Reporter *reporter);
/* As in TeamCalls. */
void reporter_progress(Reporter *reporter, const Progress *progress);
void reporter_record(Reporter *reporter, const CurvePoint *point);
bool reporter_checkpoint_due(const Reporter *reporter);
void reporter_checkpoint(Reporter *reporter, Bundle *state);
