/* One gRPC call on a connection of its own, byte for byte as a test wants it, and apart from the client
 * library. It blocks, and aborts on a fault of its own. */
#pragma once

#include "proto/wire/grpc.h"

#include <jansson.h>
#include <nghttp2/nghttp2.h>

typedef struct {
    int socket;
    nghttp2_session *session;
    const uint8_t *unsent;
    size_t unsent_size;
    bool holds_open; /* does not end the request after its bytes */
    bool closed;
    int status; /* -1 until the trailers have come */
    Error error;
    uint8_t *received; /* the replies, with their prefixes */
    size_t received_size;
} Exchange;

int exchange_connect(const char *socket_path);
/* `header` is "name: value", or NULL. The bytes must last until they are sent. */
void exchange_open(Exchange *exchange, const char *socket_path, const char *path, const char *header,
                   const void *bytes, size_t size, bool holds_open);
/* Moves bytes until the call ends, and is then true, or until nothing has moved for this long. */
bool exchange_wait(Exchange *exchange, double seconds);
/* The replies so far, as an array. */
json_t *exchange_replies(const Exchange *exchange, const ProtobufCMessageDescriptor *type);
void exchange_close(Exchange *exchange);
