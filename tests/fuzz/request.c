/* Fuzzes the whole request path: a real daemon runs on a thread, and each input is one connection to it.
 * The first byte picks the method, counting from 'A'. The second says what the rest is. */
#include "proto/little.pb-c.h"
#include "proto/wire/message.h"
#include "server/api/api.h"
#include "server/daemon.h"
#include "src/kernel/kernel.h"
#include "tests/support/exchange.h"

#include <arpa/inet.h>
#include <cblas.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ONE_MESSAGE = 'm', FRAMED_MESSAGES = 's' }; /* any other is HTTP/2 frames, after a call's headers */

static char home[] = "/tmp/little-fuzz-XXXXXX", socket_path[PATH_MAX];
static pthread_t daemon_thread;
static size_t method_count;

static void *serve(void *unused)
{
    Error error;
    if (!daemon_serve(&(DaemonSettings){.home = home, .threads = 2, .memory_mb = 256}, &error)) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
    return unused;
}

/* Returns the replies of one of the service's calls, which must succeed. */
static json_t *ask(const char *method, json_t *request)
{
    const ProtobufCMethodDescriptor *types =
        protobuf_c_service_descriptor_get_method_by_name(&little__v1__little__descriptor, method);
    ProtobufCMessage *message = message_from_json(types->input, request, &(Error){0});
    size_t size = 0;
    uint8_t *bytes = grpc_pack(message, &size);
    char path[128];
    snprintf(path, sizeof path, "/little.v1.Little/%s", method);
    Exchange exchange;
    exchange_open(&exchange, socket_path, path, NULL, bytes, size, false);
    if (!exchange_wait(&exchange, 30) || exchange.status) {
        fprintf(stderr, "%s failed with %d: %s\n", method, exchange.status, exchange.error.message);
        abort();
    }
    json_t *replies = exchange_replies(&exchange, types->output);
    exchange_close(&exchange);
    free(bytes);
    message_free(message);
    json_decref(request);
    return replies;
}

static void cancel_jobs(void)
{
    json_t *replies = ask("ListJobs", json_pack("{s:b}", "active", true));
    const json_t *jobs = json_object_get(json_array_get(replies, 0), "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++)
        json_decref(ask("CancelJob", json_incref(json_array_get(jobs, i))));
    json_decref(replies);
}

static void finish(void)
{
    json_t *replies = ask("CheckStore", json_object());
    if (json_array_size(json_object_get(json_array_get(replies, 0), "problems"))) {
        json_dumpf(replies, stderr, 0);
        abort();
    }
    json_decref(replies);
    json_decref(ask("Shutdown", json_object()));
    pthread_join(daemon_thread, NULL);
    char path[PATH_MAX];
    for (const char **name = (const char *[]){HOME_STORE, HOME_LOCK, "", NULL}; *name; name++)
        if (home_file(path, home, *name, &(Error){0}))
            remove(path);
}

static void start(void)
{
    Error error;
    openblas_set_num_threads(1);
    while (API_METHODS[method_count].path)
        method_count++;
    if (!kernel_choose(NULL, &error) || !mkdtemp(home) ||
        !home_file(socket_path, home, HOME_SOCKET, &error) ||
        pthread_create(&daemon_thread, NULL, serve, NULL))
        abort();
    while (access(socket_path, F_OK))
        usleep(1000);
    usleep(100000); /* from bind to listen */
    atexit(finish);
}

static void send_frames(const char *path, const uint8_t *frames, size_t size)
{
    Exchange exchange;
    exchange_open(&exchange, socket_path, path, NULL, NULL, 0, true);
    send(exchange.socket, frames, size, MSG_NOSIGNAL);
    shutdown(exchange.socket, SHUT_WR);
    for (char ignored[4096]; recv(exchange.socket, ignored, sizeof ignored, 0) > 0;)
        continue;
    exchange_close(&exchange);
}

/* No input is the daemon's own fault, so none may be answered as INTERNAL. */
static void send_messages(const char *path, const uint8_t *messages, size_t size)
{
    Exchange exchange;
    exchange_open(&exchange, socket_path, path, "grpc-timeout: 20m", messages, size, false);
    if (!exchange_wait(&exchange, 30) || exchange.status < 0 || exchange.status == GRPC_INTERNAL) {
        fprintf(stderr, "%s has status %d: %s\n", path, exchange.status, exchange.error.message);
        abort();
    }
    exchange_close(&exchange);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!method_count)
        start();
    const char *path = size >= 2 ? API_METHODS[(uint8_t)(data[0] - 'A') % method_count].path : NULL;
    if (!path || strstr(path, "Shutdown") || strstr(path, "Store"))
        return 0;
    size -= 2;
    uint8_t *framed = calloc(GRPC_PREFIX_BYTES + size, 1);
    if (!framed)
        abort();
    memcpy(framed + 1, &(uint32_t){htonl((uint32_t)size)}, sizeof(uint32_t));
    memcpy(framed + GRPC_PREFIX_BYTES, data + 2, size);
    if (data[1] == ONE_MESSAGE)
        send_messages(path, framed, GRPC_PREFIX_BYTES + size);
    else if (data[1] == FRAMED_MESSAGES)
        send_messages(path, data + 2, size);
    else
        send_frames(path, data + 2, size);
    free(framed);
    if (strstr(path, "Job"))
        cancel_jobs();
    return 0;
}
