/* Bytes to and from the daemon, over a Unix socket, TCP on loopback, or TLS. */
#pragma once

#include "src/base/error.h"

#include <openssl/types.h>
#include <stddef.h>

typedef struct {
    int socket; /* -1 when closed */
    SSL *tls;   /* or NULL; it works on memory, so that a write to a dead peer raises no SIGPIPE */
} Transport;

/* Fails with ERROR_NOT_FOUND when nothing listens there. */
bool transport_open_unix(Transport *transport, const char *path, Error *error);
/* HOST:PORT. Uses TLS, verifying certificate and name, unless the peer is on loopback and there is no
 * `ca_file`. */
bool transport_open_tcp(Transport *transport, const char *address, const char *ca_file, Error *error);
/* How long a read or write may make no progress. 0 is for ever; it starts at 10 seconds. */
void transport_set_patience(Transport *transport, double seconds);
void transport_close(Transport *transport);

bool transport_write(Transport *transport, const void *bytes, size_t count, Error *error);
/* Blocks until the socket has something. Under TLS that may make no bytes. */
bool transport_read(Transport *transport, void *bytes, size_t capacity, size_t *count, Error *error);
/* Whether transport_read has bytes left that the socket no longer shows. */
bool transport_has_buffered(const Transport *transport);
