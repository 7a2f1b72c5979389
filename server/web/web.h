/* The dashboard and /metrics, over HTTP on loopback. It only reads, and each connection has a thread of its
 * own, so it never touches the event loop. */
#pragma once

#include "server/web/metrics.h"

enum { WEB_MAX_CONNECTIONS = 256, WEB_IDLE_SECONDS = 30 };

typedef struct Web Web;

/* With an address, the secret is kept in the home, so that bookmarks and Prometheus outlast a restart.
 * With NULL, the port and the secret are both new: whoever gets the port next learns nothing of use. */
Web *web_open(const char *address, const char *home, const Api *api, Metrics *metrics, Error *error);
/* With the secret in it. */
const char *web_url(const Web *web);
/* Waits for the requests in hand. */
void web_close(Web *web);
