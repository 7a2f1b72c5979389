/* Who may see the dashboard: callers on this machine who have its secret. */
#pragma once

#include "proto/wire/address.h"

typedef struct {
    char text[TOKEN_MAX_BYTES + 1];
} Secret;

bool secret_draw(Secret *secret, Error *error);
/* From the home, where the first call leaves a new one. */
bool secret_keep(Secret *secret, const char *home, Error *error);
/* Takes the same time wherever they differ. `offered` may be NULL. */
bool secret_matches(const Secret *secret, const char *offered);

/* Whether a Host header names this machine in a way that no DNS server has a say in. Any port will do, for
 * a tunnel may change it. */
bool host_is_local(const char *header);
/* A listening socket, or -1. Refuses all but loopback. `bound` gets the address as numbers. */
int listen_on_loopback(const char *address, HostPort *bound, Error *error);
