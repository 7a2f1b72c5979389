#include "tests/support/calls.h"

#include "proto/little.pb-c.h"
#include "proto/wire/message.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Kept {
    Exchange exchange;
    uint8_t *request;
    json_t *json;
    struct Kept *older;
} Kept;

static Kept *newest;

static Kept *keep(json_t *json)
{
    Kept *kept = malloc(sizeof *kept);
    cr_assert_not_null(kept);
    *kept = (Kept){.json = json, .older = newest};
    return newest = kept;
}

static const ProtobufCMethodDescriptor *find(const char *method)
{
    const ProtobufCMethodDescriptor *found =
        protobuf_c_service_descriptor_get_method_by_name(&little__v1__little__descriptor, method);
    cr_assert_not_null(found, "there is no method %s", method);
    return found;
}

static Exchange *open_formatted(const char *method, const char *header, const char *format, va_list arguments)
{
    char *text = NULL, path[128];
    cr_assert_gt(vasprintf(&text, format, arguments), 0);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    Kept *kept = keep(json_loads(text, 0, NULL));
    Error error;
    ProtobufCMessage *message = message_from_json(find(method)->input, kept->json, &error);
    cr_assert_not_null(message, "%s: %s", text, error.message);
    size_t size = 0;
    kept->request = grpc_pack(message, &size);
    message_free(message);
    free(text);
    snprintf(path, sizeof path, "/little.v1.Little/%s", method);
    exchange_open(&kept->exchange, SANDBOX_SOCKET, path, header, kept->request, size, false);
    return &kept->exchange;
}

Exchange *call_open(const char *method, const char *header, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Exchange *exchange = open_formatted(method, header, format, arguments);
    va_end(arguments);
    return exchange;
}

json_t *call_replies(const Exchange *exchange, const char *method)
{
    return keep(exchange_replies(exchange, find(method)->output))->json;
}

static json_t *finish(Exchange *exchange, const char *method)
{
    cr_assert(exchange_wait(exchange, 50), "%s did not end", method);
    json_t *replies = call_replies(exchange, method);
    exchange_close(exchange);
    return replies;
}

json_t *call_finish(Exchange *exchange, const char *method, GrpcStatus status)
{
    json_t *replies = finish(exchange, method);
    cr_assert_eq(exchange->status, (int)status, "%s has status %d, not %d: %s", method, exchange->status,
                 status, exchange->error.message);
    return replies;
}

json_t *call_ok(const char *method, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *replies = call_finish(open_formatted(method, NULL, format, arguments), method, GRPC_OK);
    va_end(arguments);
    return json_array_get(replies, json_array_size(replies) - 1);
}

void call_fails(GrpcStatus status, const char *cause, const char *method, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Exchange *exchange = open_formatted(method, NULL, format, arguments);
    va_end(arguments);
    call_finish(exchange, method, status);
    cr_expect(strstr(exchange->error.message, cause), "%s says \"%s\", not \"%s\"", method,
              exchange->error.message, cause);
}

int submit(const char *fields)
{
    return (int)json_number_at(call_ok("SubmitJob", "{'request': {%s}}", fields), "job");
}

const char *job_state(int job)
{
    json_t *replies = finish(call_open("GetJob", NULL, "{'job': %d}", job), "GetJob");
    return json_array_size(replies) ? json_text_at(replies, "0.state") : "absent";
}

void await_state(int job, const char *state)
{
    for (int tries = 0; strcmp(job_state(job), state) != 0; tries++) {
        cr_assert_lt(tries, 3000, "job %d is %s, not %s", job, job_state(job), state);
        usleep(10000);
    }
}

double await_phase(int job, const char *phase)
{
    for (;; usleep(10000)) {
        const json_t *now = call_ok("GetJob", "{'job': %d}", job);
        if (!strcmp(json_text_at(now, "phase"), phase))
            return json_number_at(now, "steps");
        cr_assert(strchr("qr", *json_text_at(now, "state")), "job %d has %s before '%s': %s", job,
                  json_text_at(now, "state"), phase, json_text_at(now, "message"));
    }
}

json_t *lasting_summary(int job)
{
    call_ok("WatchJob", "{'job': %d}", job);
    json_t *part = call_ok("GetResult", "{'job': %d, 'summary_only': true}", job);
    json_t *summary = keep(json_loads(json_text_at(part, "summary_json"), 0, NULL))->json;
    json_object_del(summary, "job");
    json_object_del(summary, "seconds");
    return summary;
}
