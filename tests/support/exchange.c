#include "tests/support/exchange.h"

#include "proto/wire/address.h"
#include "proto/wire/message.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "the test client cannot %s: %s\n", what, strerror(errno));
    abort();
}

int exchange_connect(const char *socket_path)
{
    struct sockaddr_un address;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(address_unix(&address, socket_path, &(Error){0}) &&
                !connect(connection, (struct sockaddr *)&address, sizeof address),
            "connect");
    return connection;
}

static ssize_t send_bytes(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags,
                          void *context)
{
    (void)session, (void)flags;
    ssize_t count = send(((Exchange *)context)->socket, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return count >= 0 ? count : errno == EAGAIN ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static ssize_t give_request(nghttp2_session *session, int32_t stream, uint8_t *frame, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)stream, (void)source;
    Exchange *exchange = context;
    size_t size = MIN(room, exchange->unsent_size);
    if (size) {
        memcpy(frame, exchange->unsent, size);
        exchange->unsent += size;
        exchange->unsent_size -= size;
    }
    if (!exchange->unsent_size && !exchange->holds_open)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return size || !exchange->holds_open ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    (void)session, (void)frame, (void)name_length, (void)value_length, (void)flags;
    Exchange *exchange = context;
    if (!strcmp((const char *)name, "grpc-status"))
        exchange->status = (int)strtol((const char *)value, NULL, 10);
    if (!strcmp((const char *)name, "grpc-message"))
        grpc_message_decode(&exchange->error, (GrpcStatus)exchange->status, (const char *)value);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data, size_t size,
                   void *context)
{
    (void)session, (void)flags, (void)stream;
    Exchange *exchange = context;
    uint8_t *received = realloc(exchange->received, exchange->received_size + size);
    require(received, "allocate");
    memcpy(received + exchange->received_size, data, size);
    exchange->received = received;
    exchange->received_size += size;
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *exchange)
{
    (void)session, (void)stream, (void)code;
    ((Exchange *)exchange)->closed = true;
    return 0;
}

static nghttp2_nv header_of(const char *line)
{
    const char *gap = strstr(line, ": ");
    return (nghttp2_nv){(uint8_t *)line, (uint8_t *)gap + 2, (size_t)(gap - line), strlen(gap + 2), 0};
}

void exchange_open(Exchange *exchange, const char *socket_path, const char *path, const char *header,
                   const void *bytes, size_t size, bool holds_open)
{
    *exchange = (Exchange){exchange_connect(socket_path), .unsent = bytes, .unsent_size = size,
                           .holds_open = holds_open, .status = -1};
    nghttp2_session_callbacks *callbacks = NULL;
    require(!nghttp2_session_callbacks_new(&callbacks), "allocate");
    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    require(!nghttp2_session_client_new(&exchange->session, callbacks, exchange), "allocate");
    nghttp2_session_callbacks_del(callbacks);

    char path_line[256];
    snprintf(path_line, sizeof path_line, ":path: %s", path);
    const nghttp2_nv headers[] = {header_of(":method: POST"),
                                  header_of(":scheme: http"),
                                  header_of(path_line),
                                  header_of(":authority: /a/socket"),
                                  header_of("content-type: application/grpc"),
                                  header_of(header ?: "te: trailers")};
    require(!nghttp2_submit_settings(exchange->session, 0, NULL, 0) &&
                nghttp2_submit_request(exchange->session, NULL, headers, sizeof headers / sizeof *headers,
                                       &(nghttp2_data_provider){.read_callback = give_request}, NULL) > 0,
            "make a request");
    exchange->closed = nghttp2_session_send(exchange->session);
}

bool exchange_wait(Exchange *exchange, double seconds)
{
    while (!exchange->closed) {
        uint8_t bytes[1 << 16];
        struct pollfd watched = {
            exchange->socket, (short)(POLLIN | (nghttp2_session_want_write(exchange->session) ? POLLOUT : 0)),
            0};
        if (!TEMP_FAILURE_RETRY(poll(&watched, 1, (int)(1000 * seconds))))
            return false;
        ssize_t count = recv(exchange->socket, bytes, sizeof bytes, MSG_DONTWAIT);
        bool sound = count > 0 ? nghttp2_session_mem_recv(exchange->session, bytes, (size_t)count) == count
                               : count && errno == EAGAIN;
        exchange->closed |= !sound || nghttp2_session_send(exchange->session);
    }
    return true;
}

json_t *exchange_replies(const Exchange *exchange, const ProtobufCMessageDescriptor *type)
{
    json_t *replies = json_array();
    GrpcReader reader = {.limit = GRPC_REPLY_MAX_BYTES};
    const uint8_t *bytes = exchange->received;
    Error error;
    for (size_t left = exchange->received_size; left;) {
        GrpcRead read = grpc_read(&reader, &bytes, &left, &error);
        ProtobufCMessage *message =
            read == GRPC_READ_MESSAGE ? message_unpack(type, reader.body, reader.size, &error) : NULL;
        require(message || read == GRPC_READ_MORE, "read a reply");
        if (message)
            json_array_append_new(replies, message_to_json(message, FIELDS_ALL));
        message_free(message);
    }
    grpc_reader_free(&reader);
    return replies;
}

void exchange_close(Exchange *exchange)
{
    nghttp2_session_del(exchange->session);
    close(exchange->socket);
    free(exchange->received);
}
