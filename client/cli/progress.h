/* A job's progress on standard error: a bar on a terminal, and an occasional line in a log. Work that ends
 * quickly shows nothing. */
#pragma once

#include "client/lib/little.h"

typedef struct {
    bool terminal, drawn;
    double next_drawing, objective;
} ProgressBar;

ProgressBar progress_start(void);
/* A LittleWatcher, whose context is the bar. */
void progress_update(void *context, const Little__V1__JobEvent *event);
void progress_clear(ProgressBar *bar);
