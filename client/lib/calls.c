/* Whole calls, made of streams. */
#include "client/lib/little.h"

#include "proto/wire/chunks.h"

#include <string.h>

enum { REMINDER_SECONDS = 1 };

/* Closes the stream. */
static void *only_reply(LittleStream *stream, bool sent, Error *error)
{
    void *reply = sent ? little_stream_receive(stream, error) : NULL;
    void *second = reply ? little_stream_receive(stream, error) : NULL;
    little_stream_close(stream);
    if (sent && (second || (!reply && error->kind == ERROR_NONE)))
        error_set(error, ERROR_FAILED, "the daemon did not send exactly one reply");
    little_free(second);
    if (!reply || error->kind == ERROR_NONE)
        return reply;
    little_free(reply);
    return NULL;
}

LittleStream *little_stream_ask(LittleClient *client, const char *method, const void *request, Error *error)
{
    LittleStream *stream = little_stream_open(client, method, error);
    if (stream && little_stream_send(stream, request, true, error))
        return stream;
    little_stream_close(stream);
    return NULL;
}

void *little_call(LittleClient *client, const char *method, const void *request, Error *error)
{
    LittleStream *stream = little_stream_ask(client, method, request, error);
    return only_reply(stream, stream, error);
}

/* Sends `first` and then the arrays. `count` and `chunks` are the fields of `rest`. */
static void *upload(LittleClient *client, const char *method, const void *first, const void *rest,
                    size_t *count, Little__V1__Chunk ***chunks, const Bundle *arrays, Error *error)
{
    ChunkWriter writer = {.bundle = arrays};
    bool more = arrays && arrays->count;
    LittleStream *stream = little_stream_open(client, method, error);
    bool sent = stream && little_stream_send(stream, first, !more, error);
    *chunks = writer.list;
    while (sent && more) {
        *count = chunks_write(&writer);
        more = writer.index < arrays->count;
        sent = little_stream_send(stream, rest, !more, error);
    }
    *chunks = NULL;
    return only_reply(stream, sent, error);
}

Little__V1__Item *little_put(LittleClient *client, Little__V1__ItemKind kind, const char *name,
                             const Bundle *arrays, Error *error)
{
    Little__V1__Item item = LITTLE__V1__ITEM__INIT;
    Little__V1__ItemPart first = LITTLE__V1__ITEM_PART__INIT, rest = first;
    item.kind = kind;
    item.name = (char *)name;
    first.item = &item;
    return upload(client, "PutItem", &first, &rest, &rest.n_chunks, &rest.chunks, arrays, error);
}

Little__V1__Job *little_submit(LittleClient *client, const Little__V1__JobRequest *request,
                               const Bundle *arrays, Error *error)
{
    Little__V1__JobPart first = LITTLE__V1__JOB_PART__INIT, rest = first;
    first.request = (Little__V1__JobRequest *)request;
    return upload(client, "SubmitJob", &first, &rest, &rest.n_chunks, &rest.chunks, arrays, error);
}

static bool read_chunks(ChunkReader *reader, const ProtobufCMessage *part, Error *error)
{
    if (part->descriptor == &little__v1__item_part__descriptor) {
        const Little__V1__ItemPart *item = (const void *)part;
        return chunks_read(reader, item->chunks, item->n_chunks, error);
    }
    const Little__V1__ResultPart *result = (const void *)part;
    return chunks_read(reader, result->chunks, result->n_chunks, error);
}

/* Returns the first part, and puts the chunks of all in `arrays`. */
static void *download(LittleClient *client, const char *method, const void *query, Bundle *arrays,
                      Error *error)
{
    ChunkReader reader = {.bundle = arrays};
    LittleStream *stream = little_stream_ask(client, method, query, error);
    ProtobufCMessage *first = NULL;
    bool sound = stream;
    for (ProtobufCMessage *part; sound && (part = little_stream_receive(stream, error));) {
        sound = read_chunks(&reader, part, error);
        if (first)
            little_free(part);
        else
            first = part;
    }
    little_stream_close(stream);
    sound =
        sound && error->kind == ERROR_NONE && (first || fail(error, ERROR_FAILED, "the daemon sent nothing"));
    if (chunks_finish(&reader, sound ? error : &(Error){0}) && sound)
        return first;
    little_free(first);
    return NULL;
}

Little__V1__Item *little_read(LittleClient *client, Little__V1__ItemKind kind, const char *name,
                              Bundle *arrays, Error *error)
{
    Little__V1__ItemQuery query = LITTLE__V1__ITEM_QUERY__INIT;
    query.kind = kind;
    query.name = (char *)name;
    Little__V1__ItemPart *first = download(client, "ReadItem", &query, arrays, error);
    if (!first)
        return NULL;
    Little__V1__Item *item = first->item;
    if (!item)
        error_set(error, ERROR_FAILED, "the daemon sent arrays but no item");
    first->item = NULL;
    little_free(first);
    return item;
}

static Little__V1__JobQuery job_query(int64_t job)
{
    Little__V1__JobQuery query = LITTLE__V1__JOB_QUERY__INIT;
    query.job = job;
    return query;
}

bool little_wait(LittleClient *client, int64_t job, LittleWatcher *watcher, void *context, Error *error)
{
    Little__V1__JobQuery query = job_query(job);
    LittleStream *stream = little_stream_ask(client, "WatchJob", &query, error);
    Little__V1__JobEvent *event = stream ? little_stream_receive(stream, error) : NULL;
    while (event) {
        if (watcher) {
            watcher(context, event);
            Little__V1__JobEvent reminder = *event;
            reminder.n_points = 0;
            while (!little_stream_ready(stream, REMINDER_SECONDS))
                watcher(context, &reminder);
        }
        little_free(event);
        event = little_stream_receive(stream, error);
    }
    little_stream_close(stream);
    return error->kind == ERROR_NONE;
}

/* Puts the job's own fate in place of the daemon's refusal. */
static bool explain_no_result(LittleClient *client, const Little__V1__JobQuery *query, Error *error)
{
    Little__V1__Job *job = little_call(client, "GetJob", query, &(Error){0});
    long long id = query->job;
    if (job && !strcmp(job->state, "failed"))
        error_set(error, ERROR_FAILED, "job %lld failed: %s", id, job->message);
    else if (job && !strcmp(job->state, "cancelled"))
        error_set(error, ERROR_STOPPED, "job %lld was cancelled", id);
    else if (job && strcmp(job->state, "succeeded") != 0)
        error_set(error, ERROR_FAILED, "job %lld is still %s; wait for it first", id, job->state);
    little_free(job);
    return false;
}

bool little_result(LittleClient *client, int64_t job, bool with_arrays, LittleResult *result, Error *error)
{
    Little__V1__JobQuery query = job_query(job);
    query.summary_only = !with_arrays;
    if (!(result->head = download(client, "GetResult", &query, &result->arrays, error)))
        return error->kind == ERROR_INPUT && explain_no_result(client, &query, error);
    result->summary = json_loads(result->head->summary_json, 0, NULL);
    return (result->summary && result->head->job) || fail(error, ERROR_FAILED, "the daemon sent no summary");
}

bool little_run(LittleClient *client, const Little__V1__JobRequest *request, const Bundle *arrays,
                LittleResult *result, Error *error)
{
    Little__V1__Job *job = little_submit(client, request, arrays, error);
    bool done = job && little_wait(client, job->job, NULL, NULL, error) &&
                little_result(client, job->job, true, result, error);
    little_free(job);
    return done;
}

void little_result_free(LittleResult *result)
{
    json_decref(result->summary);
    little_free(result->head);
    bundle_free(&result->arrays);
    *result = (LittleResult){0};
}
