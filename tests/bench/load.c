/* bench-load ADDRESS METHOD REQUEST_JSON CLIENTS CALLS PAUSE_US
 *
 * Each client has a connection and a thread, and calls again when it is answered. Prints the rate and the
 * latency as JSON. */
#include "client/lib/little.h"
#include "proto/wire/message.h"
#include "src/base/team.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    const char *address, *method;
    void *request;
    size_t calls;
    useconds_t pause;
    _Atomic size_t next;
    double *seconds;
} load;

static void require(bool holds, const Error *error)
{
    if (holds)
        return;
    fprintf(stderr, "bench-load: %s\n", error->message);
    exit(EXIT_FAILURE);
}

static void *keep_calling(void *unused)
{
    Error error;
    LittleClient *client = little_connect(&(LittleSettings){.server = load.address}, &error);
    require(client, &error);
    for (size_t call; (call = load.next++) < load.calls;) {
        double started = clock_seconds();
        void *reply = little_call(client, load.method, load.request, &error);
        load.seconds[call] = clock_seconds() - started;
        require(reply, &error);
        little_free(reply);
        if (load.pause)
            usleep(load.pause);
    }
    little_disconnect(client);
    return unused;
}

static int by_size(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int count, char **arguments)
{
    Error error = {ERROR_INPUT, "the arguments are ADDRESS METHOD REQUEST_JSON CLIENTS CALLS PAUSE_US"};
    require(count == 7, &error);
    load.address = arguments[1];
    load.method = arguments[2];
    size_t clients = strtoul(arguments[4], NULL, 10);
    load.calls = strtoul(arguments[5], NULL, 10);
    load.pause = (useconds_t)strtoul(arguments[6], NULL, 10);
    const ProtobufCMethodDescriptor *method =
        protobuf_c_service_descriptor_get_method_by_name(&little__v1__little__descriptor, load.method);
    require(method && clients && load.calls, &error);
    load.request = message_from_json(method->input, json_loads(arguments[3], 0, NULL), &error);
    load.seconds = calloc(load.calls, sizeof *load.seconds);
    pthread_t *threads = calloc(clients, sizeof *threads);
    require(load.request && load.seconds && threads, &error);

    double started = clock_seconds();
    for (size_t i = 0; i < clients; i++)
        require(!pthread_create(&threads[i], NULL, keep_calling, NULL),
                &(Error){ERROR_LIMIT, "too many threads"});
    for (size_t i = 0; i < clients; i++)
        pthread_join(threads[i], NULL);
    double rate = (double)load.calls / (clock_seconds() - started);
    qsort(load.seconds, load.calls, sizeof *load.seconds, by_size);
    printf("{\"rate\": %g, \"median_ms\": %g, \"p99_ms\": %g}\n", rate, 1e3 * load.seconds[load.calls / 2],
           1e3 * load.seconds[load.calls * 99 / 100]);
    free(threads);
    return EXIT_SUCCESS;
}
