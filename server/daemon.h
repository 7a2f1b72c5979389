/* The daemon whole: its home, store, jobs and listeners, on one event loop. */
#pragma once

#include "server/mpi/cluster.h"
#include "server/rpc/rpc.h"

/* What is 0 or NULL takes its default. */
typedef struct {
    const char *home;
    int threads, memory_mb;
    const char *socket_group;
    const char *http; /* HOST:PORT or "off" */
    NetworkSettings network;
    ClusterSettings cluster;
} DaemonSettings;

/* Serves until SIGTERM, SIGINT or a Shutdown call. Fails only at the start. */
bool daemon_serve(const DaemonSettings *settings, Error *error);
