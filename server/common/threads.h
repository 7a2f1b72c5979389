/* Threads for calls and jobs, which are plain code that may block. A thread that has finished its task
 * waits a while for another, so that most tasks start in microseconds. */
#pragma once

#include "src/base/error.h"

#include <pthread.h>

typedef struct Threads Threads;

Threads *threads_open(Error *error);
/* Starts the task at once, on a thread of its own. */
bool threads_run(Threads *threads, void (*task)(void *), void *argument, Error *error);
/* Waits for every task. */
void threads_close(Threads *threads);

/* pthread_cond_wait until a time on clock_seconds, or INFINITY. False when that time has come. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double time);
