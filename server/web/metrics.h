/* What Prometheus scrapes. Any thread may call, and none blocks. */
#pragma once

#include "server/api/api.h"

#include <stdio.h>

enum { METRICS_METHODS = 64, METRICS_BOUNDS = 12, METRICS_STATUSES = GRPC_UNAUTHENTICATED + 1 };

typedef struct {
    uint64_t within[METRICS_BOUNDS], by_status[METRICS_STATUSES], count;
    double seconds;
} MethodCalls;

/* Starts zeroed, but for its lock. */
typedef struct {
    pthread_mutex_t lock;
    MethodCalls calls[METRICS_METHODS]; /* in the order of API_METHODS */
    double ticked, steps_per_second;
    uint64_t steps;
} Metrics;

/* Its context is the metrics. */
CallObserver metrics_count_call;
/* About once a second. */
void metrics_tick(Metrics *metrics, Jobs *jobs);
double metrics_steps_per_second(Metrics *metrics);
/* In Prometheus's text format. */
void metrics_write(Metrics *metrics, const Api *api, FILE *out);
