/* The threads that run one job's rounds: the job's own, and helpers that it hires as rounds call for them.
 * Whoever finishes a slice merges those that are next in order. */
#pragma once

#include "server/common/threads.h"
#include "server/jobs/cores.h"
#include "src/base/team.h"

enum {
    CREW_MAX_THREADS = 1024,
    CREW_SPARE_BYTES = 2 << 20, /* outputs in flight are one a thread, one more, and this many bytes more */
};

typedef struct Crew Crew;

/* All are for the job's own thread, which holds a core of the share. `width` counts that thread. */
Crew *crew_open(Threads *threads, Share *share, size_t width, Error *error);
/* As TeamCalls.run. */
bool crew_run(Crew *crew, Team *team, const Round *round, size_t *merged, Error *error);
/* Stops the share, and waits for the helpers to leave. */
void crew_close(Crew *crew);
