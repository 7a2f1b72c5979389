/* The C client of the Little daemon. Calls block, and one thread at a time uses a client.
 *
 * Messages are those of little.proto, as protobuf-c declares them. The caller frees each message that it
 * is handed, with little_free. A function that returns NULL or false has set `error`. */
#pragma once

#include "proto/little.pb-c.h"
#include "src/base/array.h"

#include <jansson.h>

typedef struct LittleClient LittleClient;

/* What is NULL comes from the environment variable named beside it. */
typedef struct {
    const char *server;     /* LITTLE_SERVER: unix:PATH or HOST:PORT; with neither, the user's own daemon */
    const char *token_file; /* LITTLE_TOKEN_FILE */
    const char *ca_file;    /* LITTLE_CA_FILE */
    bool never_start;       /* fail with ERROR_NOT_FOUND when the user's own daemon is not running */
} LittleSettings;

/* `settings` may be NULL. */
LittleClient *little_connect(const LittleSettings *settings, Error *error);
void little_disconnect(LittleClient *client);
/* While `descriptor` is readable, any wait fails with ERROR_STOPPED. -1 turns this off. */
void little_interrupt_on(LittleClient *client, int descriptor);
/* Gives each later call this long, even if the daemon hangs. 0, as at first, is no limit. */
void little_set_deadline(LittleClient *client, double seconds);
void little_free(void *message);

/* Models and data sets */

Little__V1__Item *little_put(LittleClient *client, Little__V1__ItemKind kind, const char *name,
                             const Bundle *arrays, Error *error);
/* Adds the item's arrays to a bundle that the caller frees, even on failure. */
Little__V1__Item *little_read(LittleClient *client, Little__V1__ItemKind kind, const char *name,
                              Bundle *arrays, Error *error);

/* Jobs */

/* Starts zeroed. */
typedef struct {
    json_t *summary;              /* what the job's command prints with --json */
    Little__V1__ResultPart *head; /* head->job is the job */
    Bundle arrays;
} LittleResult;

/* `arrays` may be NULL; JobPart in little.proto has their names. Returns once the job is safely stored. */
Little__V1__Job *little_submit(LittleClient *client, const Little__V1__JobRequest *request,
                               const Bundle *arrays, Error *error);
/* Hears of each event, and once a second in a silence of the job as it last stood. */
typedef void LittleWatcher(void *context, const Little__V1__JobEvent *event);
/* Returns when the job has ended, in whichever state. `watcher` may be NULL. */
bool little_wait(LittleClient *client, int64_t job, LittleWatcher *watcher, void *context, Error *error);
/* Fails, with the job's own message, unless the job has succeeded. */
bool little_result(LittleClient *client, int64_t job, bool with_arrays, LittleResult *result, Error *error);
/* Submits a job, waits for it, and fetches its result with the arrays. */
bool little_run(LittleClient *client, const Little__V1__JobRequest *request, const Bundle *arrays,
                LittleResult *result, Error *error);
void little_result_free(LittleResult *result);

/* Any call of the service, by its name: "GetJob". */

/* One request, one reply. */
void *little_call(LittleClient *client, const char *method, const void *request, Error *error);

/* A client has one stream open at a time, and makes no other call meanwhile. */
typedef struct LittleStream LittleStream;

LittleStream *little_stream_open(LittleClient *client, const char *method, Error *error);
bool little_stream_send(LittleStream *stream, const void *message, bool last, Error *error);
/* Opens a call and sends its only request. */
LittleStream *little_stream_ask(LittleClient *client, const char *method, const void *request, Error *error);
/* Waits this long at most. True when little_stream_receive would return at once. */
bool little_stream_ready(LittleStream *stream, double seconds);
/* The next message. At the end it is NULL, and error->kind is ERROR_NONE when the call succeeded. */
void *little_stream_receive(LittleStream *stream, Error *error);
/* Hangs up on a call that has not ended. */
void little_stream_close(LittleStream *stream);
