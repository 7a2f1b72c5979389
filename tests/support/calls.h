/* Calls to the sandbox's daemon, by the method's name. A request is JSON, with ' for ". What these return
 * stays valid until the test ends. */
#pragma once

#include "tests/support/exchange.h"

#define SANDBOX_SOCKET "home/little.sock"

/* Sends the request, and leaves the call open. */
Exchange *call_open(const char *method, const char *header, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The replies that have come so far. */
json_t *call_replies(const Exchange *exchange, const char *method);
/* Waits for the end of a call from call_open, closes it, and returns all its replies. It must have this
 * status. */
json_t *call_finish(Exchange *exchange, const char *method, GrpcStatus status);
/* The call must succeed. Returns its last reply. */
json_t *call_ok(const char *method, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The call must fail with this status, and a message that contains `cause`. */
void call_fails(GrpcStatus status, const char *cause, const char *method, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Submits a request, given without its braces, and returns the job. */
int submit(const char *fields);
const char *job_state(int job);
/* Waits until the job exists and is in this state. */
void await_state(int job, const char *state);
/* Waits for the job to reach this phase, and returns its steps then. */
double await_phase(int job, const char *phase);
/* Waits for the job to succeed, and returns its summary less what may differ between two runs of it. */
json_t *lasting_summary(int job);
