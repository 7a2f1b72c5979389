/* The daemon as a gRPC server: statuses, limits, and callers that behave badly. */
#include "proto/little.pb-c.h"
#include "tests/support/calls.h"
#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

TestSuite(protocol, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

static void expect_raw(const char *path, const char *header, const void *bytes, size_t size,
                       GrpcStatus status, const char *cause)
{
    Exchange exchange;
    exchange_open(&exchange, SANDBOX_SOCKET, path, header, bytes, size, false);
    cr_assert(exchange_wait(&exchange, 30));
    cr_expect(exchange.status == (int)status && strstr(exchange.error.message, cause),
              "wanted %d and \"%s\", got %d: %s", status, cause, exchange.status, exchange.error.message);
    exchange_close(&exchange);
}

#define GRADIENT "/little.v1.Little/EstimateGradient"
#define BYTES(literal) literal, sizeof(literal) - 1

Test(protocol, broken_requests_get_their_status_and_store_nothing)
{
    expect_raw("/little.v1.Little/Nothing", NULL, BYTES("\0\0\0\0\0"), GRPC_UNIMPLEMENTED, "no such method");
    expect_raw(GRADIENT, NULL, BYTES(""), GRPC_INVALID_ARGUMENT, "no message");
    expect_raw(GRADIENT, NULL, BYTES("\0\0\0\0\x09\x12\x01"), GRPC_INVALID_ARGUMENT, "cut off");
    expect_raw(GRADIENT, NULL, BYTES("\0\0\0\0\x02\x12\x7f"), GRPC_INVALID_ARGUMENT, "garbled");
    expect_raw(GRADIENT, NULL, BYTES("\1\0\0\0\0"), GRPC_INVALID_ARGUMENT, "compressed");
    expect_raw(GRADIENT, NULL, BYTES("\0\0\0\0\0\0\0\0\0\0"), GRPC_INVALID_ARGUMENT, "one message");
    expect_raw(GRADIENT, NULL, BYTES("\0\x04\0\0\x01"), GRPC_RESOURCE_EXHAUSTED, "64 MiB");
    expect_raw(GRADIENT, NULL, BYTES("\0\0\0\0\x07\x22\x05sum\0x"), GRPC_INVALID_ARGUMENT,
               "'cost' is not UTF-8");
    expect_raw(GRADIENT, NULL, BYTES("\0\0\0\0\x09\x69\0\0\0\0\0\0\xf8\x7f"), GRPC_INVALID_ARGUMENT,
               "'seconds' must be a finite");
    expect_raw("/little.v1.Little/GetItem", NULL, BYTES("\0\0\0\0\x02\x08\x07"), GRPC_INVALID_ARGUMENT,
               "'kind' cannot be 7");

    static char header[20000] = "padding: ";
    memset(header + strlen(header), 'x', 17000);
    expect_raw(GRADIENT, header, BYTES("\0\0\0\0\0"), GRPC_RESOURCE_EXHAUSTED, "headers");
    cr_expect_eq(json_array_size(json_at(call_ok("ListJobs", "{}"), "jobs")), 0);
}

Test(protocol, bad_networks_are_refused_by_name)
{
    static const char *const CASES[][2] = {
        {"'network': {'weights': [1, 2, 3]}", "square"},
        {"'network': {'weights': [1, null, 3, 4]}", "x1 to x0 is NaN"},
        {"'network': {'weights': [1, 2, 3, 4], 'bias': [1]}", "bias has 1 values"},
        {"'network': {'weights': [1], 'source': [0, 1], 'target': [1]}", "2, 1 and 1"},
        {"'network': {'weights': [1]}, 'model': 'pair'", "both"},
        {"'seed': 1", "neither"},
        {"'network': {'weights': [1]}, 'kind': 'train'", "SubmitJob"},
        {"'network': {'weights': [1]}, 'along': {'weights': [1, 2]}", "square"},
        {"'model': 'pair@x'", "NAME@VERSION"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        call_fails(GRPC_INVALID_ARGUMENT, CASES[i][1], "EstimateGradient", "{'cost': 'sum', %s}",
                   CASES[i][0]);
    call_fails(GRPC_NOT_FOUND, "no model 'pair'", "EstimateGradient", "{'cost': 'sum', 'model': 'pair'}");
    call_fails(GRPC_INVALID_ARGUMENT, "control character", "PutItem", "{'item': {'name': 'a\\nb'}}");
    call_fails(GRPC_INVALID_ARGUMENT, "cut off", "PutItem",
               "{'item': {'name': 'a'}, 'chunks': [{'name': 'weights', 'type': 'FLOAT64', 'shape': [1, 1], "
               "'size': 8}]}");
    call_fails(
        GRPC_RESOURCE_EXHAUSTED, "limit", "PutItem",
        "{'item': {'name': 'a'}, 'chunks': [{'name': 'weights', 'type': 'FLOAT64', 'size': 999000000000}]}");
    cr_expect_eq(json_array_size(json_at(call_ok("ListJobs", "{}"), "jobs")), 0);
    cr_expect_eq(json_array_size(json_at(call_ok("ListItems", "{}"), "items")), 0);
}

/* With no coupling, a unit is on with the chance of its bias, and the derivatives are known by hand. */
Test(protocol, one_call_gives_the_gradient_of_a_network_sent_with_it)
{
    json_t *reply = call_ok("EstimateGradient",
                            "{'network': {'weights': [0, 0, 0, 0], 'bias': [1, -2]}, 'cost_linear': [3, 0],"
                            " 'estimator': 'exact', 'seed': 0}");
    double on = 1 / (1 + exp(-1)), other = 1 / (1 + exp(2));
    cr_expect_float_eq(json_number_at(reply, "cost.value"), 3 * on, 1e-9);
    cr_expect_float_eq(json_number_at(reply, "bias.0"), 3 * on * (1 - on), 1e-9);
    cr_expect_float_eq(json_number_at(reply, "weights.1"), 3 * on * (1 - on) * other, 1e-9);
    cr_expect_float_eq(json_number_at(reply, "weights.2"), 0, 1e-9);
    cr_expect(json_is_true(json_at(reply, "converged")));
    cr_expect_eq(json_number_at(reply, "seed"), 0);
}

Test(protocol, a_reply_past_4_mib_is_refused_before_any_work)
{
    little_json("model new wide --units 512");
    call_fails(GRPC_RESOURCE_EXHAUSTED, "StreamGradient", "EstimateGradient",
               "{'model': 'wide', 'cost': 'sum'}");
    cr_expect_str_eq(job_state(1), "absent");
}

Test(protocol, health_is_served_until_the_daemon_stops)
{
    Exchange watch;
    exchange_open(&watch, SANDBOX_SOCKET, "/grpc.health.v1.Health/Watch", NULL, BYTES("\0\0\0\0\0"), false);
    while (watch.received_size < 7)
        cr_assert_not(exchange_wait(&watch, 0.01));
    cr_expect_arr_eq(watch.received, "\0\0\0\0\x02\x08\x01", 7);
    expect_raw("/grpc.health.v1.Health/Check", NULL, BYTES("\0\0\0\0\x03\x0a\x01x"), GRPC_NOT_FOUND,
               "no such service");
    expect_raw("/grpc.health.v1.Health/Watch", "grpc-timeout: 5m", BYTES("\0\0\0\0\0"),
               GRPC_DEADLINE_EXCEEDED, "deadline");
    cr_expect_eq(sandbox_stop_daemon(SIGTERM), 0);
    cr_assert(exchange_wait(&watch, 30));
    cr_expect_eq(watch.status, GRPC_UNAVAILABLE);
    exchange_close(&watch);
}

Test(protocol, a_reset_of_a_stream_that_was_never_opened_ends_no_other_call)
{
    static const char RESET[] = "\0\0\4\3\0\0\0\0\5\0\0\0\x08";
    import_pair();
    int job = start_long_job();
    Exchange *watch = call_open("WatchJob", NULL, "{'job': %d}", job);
    for (size_t i = 0; i < sizeof RESET - 1; i++) { /* a byte a read, as near as can be */
        cr_assert_eq(send(watch->socket, RESET + i, 1, MSG_NOSIGNAL), 1);
        call_ok("GetStatus", "{}");
    }
    call_ok("CancelJob", "{'job': %d}", job);
    call_finish(watch, "WatchJob", GRPC_OK);
}

Test(protocol, idle_silent_and_deaf_callers_hold_up_nobody)
{
    enum { IDLE = 200 };
    little_json("model new wide --units 700");
    int idle[IDLE];
    for (size_t i = 0; i < IDLE; i++)
        idle[i] = exchange_connect(SANDBOX_SOCKET);
    send(idle[0], BYTES("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"), MSG_NOSIGNAL);
    Exchange silent, *deaf = call_open("ReadItem", NULL, "{'name': 'wide'}");
    exchange_open(&silent, SANDBOX_SOCKET, "/little.v1.Little/PutItem", NULL,
                  BYTES("\0\0\0\0\x05\x0a\x03\x12\x01x\0\0"), true);

    import_pair();
    call_ok("EstimateGradient", "{'model': 'pair', 'cost': 'b'}");
    cr_expect_gt(json_array_size(call_finish(deaf, "ReadItem", GRPC_OK)), 4);
    exchange_close(&silent);
    for (size_t i = 0; i < IDLE; i++)
        close(idle[i]);
    cr_expect_eq(json_array_size(json_at(call_ok("ListItems", "{}"), "items")), 2);
}

Test(protocol, a_slow_upload_holds_no_more_memory_than_it_has_sent)
{
    sandbox_stop_daemon(SIGTERM);
    sandbox_start_daemon("--memory-mb 64");
    import_pair();
    /* The item "x", and the first chunk of the array "w", which promises 32 MiB. */
    Exchange slow;
    exchange_open(&slow, SANDBOX_SOCKET, "/little.v1.Little/PutItem", NULL,
                  BYTES("\0\0\0\0\x11\x0a\x03\x12\x01x\x12\x0a\x0a\x01w\x10\x01\x20\x80\x80\x80\x10"), true);
    cr_assert_not(exchange_wait(&slow, 0.05), "%s", slow.error.message);
    call_ok("EstimateGradient", "{'model': 'pair', 'cost': 'b', 'estimator': 'exact'}");
    exchange_close(&slow);
    call_fails(GRPC_RESOURCE_EXHAUSTED, "32 MB", "PutItem",
               "{'item': {'name': 'x'}, 'chunks': [{'name': 'w', 'type': 'FLOAT64', 'size': 33554433}]}");
}

Test(protocol, the_home_is_private_whatever_the_umask)
{
    cr_expect_str_eq(shell("stat -c %%a home home/little.sock home/little.db home/little.db-wal").out,
                     "700\n600\n600\n600\n");
    sandbox_stop_daemon(SIGTERM);
    sandbox_start_daemon("--socket-group \"$(id -gn)\"");
    cr_expect_str_eq(shell("stat -c %%a home home/little.sock home/little.db").out, "710\n660\n600\n");
    Outcome second = shell("littled");
    cr_expect(second.status == 1 && strstr(second.err, "another daemon"), "%s", second.err);
    call_ok("GetStatus", "{}");
}

Test(protocol, an_unsafe_listener_is_refused_before_it_opens)
{
    static const char *const CASES[][2] = {
        {"--listen 127.0.0.1:0", "needs --token-file"},
        {"--listen 0.0.0.0:0 --token-file token", "needs --tls-cert"},
        {"--listen 127.0.0.1:0 --token-file short", "one word of 16"},
        {"--listen 127.0.0.1:0 --token-file token --tls-cert token --tls-key token", "certificate"},
        {"--token-file token", "--listen"},
        {"--threads 0", "--threads"},
    };
    write_file("token", "0123456789abcdef\n");
    write_file("short", "secret\n");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        Outcome start = shell("littled --home other %s", CASES[i][0]);
        cr_expect(start.status == 2 && strstr(start.err, CASES[i][1]), "%s: %d %s", CASES[i][0], start.status,
                  start.err);
    }
}

Test(protocol, a_derivative_alone_fits_one_reply_whatever_the_model)
{
    little_json("model new wide --units 512");
#define ALONG                                                                                                \
    "'model': 'wide', 'cost': 'x1', 'seconds': 0.02, 'along': {'source': [0], 'target': [1], 'weights': "    \
    "[1]}"
    call_fails(GRPC_RESOURCE_EXHAUSTED, "StreamGradient", "EstimateGradient", "{" ALONG "}");
    const json_t *reply = call_ok("EstimateGradient", "{" ALONG ", 'directions': 'weights'}");
    cr_expect(json_object_get(reply, "derivative") && !json_array_size(json_object_get(reply, "weights")));
}
