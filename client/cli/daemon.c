/* daemon start, stop and status. */
#include "client/cli/command.h"
#include "client/cli/print.h"
#include "proto/wire/message.h"

#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum { STOP_SECONDS = 90 };

static const Little__V1__Empty NOTHING = LITTLE__V1__EMPTY__INIT;

static void print_status(const json_t *status)
{
    say("littled %s is running: pid %.0f, %.0f threads, %s kernel", text_at(status, "version"),
        number_at(status, "pid"), number_at(status, "threads"), text_at(status, "kernel"));
    say("Jobs: %.0f running, %.0f queued; they hold %.0f of %.0f MB", number_at(status, "running"),
        number_at(status, "queued"), number_at(status, "memory_used") / 0x1p20,
        number_at(status, "memory_limit") / 0x1p20);
    say("Store: %.1f MB", number_at(status, "store_bytes") / 0x1p20);
    if (*text_at(status, "listen"))
        say("Listening on %s", text_at(status, "listen"));
    if (*text_at(status, "dashboard"))
        say("Dashboard: %s", text_at(status, "dashboard"));
}

static bool start(Invocation *call, Error *error)
{
    Little__V1__Status *status = call_daemon(call, "GetStatus", &NOTHING, error);
    json_t *answer = status ? message_to_json(&status->base, FIELDS_ALL) : NULL;
    little_free(status);
    return print_answer(call, answer, print_status);
}

static bool connect_if_running(Invocation *call, Error *error)
{
    call->client =
        little_connect(&(LittleSettings){.server = option_text(call, "server"), .never_start = true}, error);
    return call->client;
}

static bool status(Invocation *call, Error *error)
{
    if (connect_if_running(call, error))
        return start(call, error);
    return error->kind == ERROR_NOT_FOUND &&
           fail(error, ERROR_FAILED, "the daemon is not running; 'little daemon start' starts it");
}

static void print_stopped(const json_t *answer)
{
    puts(json_is_true(json_object_get(answer, "stopped")) ? "The daemon has stopped."
                                                          : "The daemon is not running.");
}

/* Only a daemon on this machine agrees to stop, so its pid can be watched until its store is closed. */
static bool shut_down(Invocation *call, Error *error)
{
    Little__V1__Status *status = little_call(call->client, "GetStatus", &NOTHING, error);
    if (!status)
        return false;
    struct pollfd process = {.fd = pidfd_open((pid_t)status->pid, 0), .events = POLLIN};
    little_free(status);
    void *reply = little_call(call->client, "Shutdown", &NOTHING, error);
    little_free(reply);
    little_disconnect(call->client);
    call->client = NULL;
    if (process.fd < 0)
        return reply;
    bool stopped =
        reply && (poll(&process, 1, STOP_SECONDS * 1000) > 0 ||
                  fail(error, ERROR_FAILED, "the daemon is still stopping after %d s", STOP_SECONDS));
    close(process.fd);
    return stopped;
}

static bool stop(Invocation *call, Error *error)
{
    bool running = connect_if_running(call, error);
    return (running ? shut_down(call, error) : error->kind == ERROR_NOT_FOUND) &&
           print_answer(call, json_pack("{sb}", "stopped", running), print_stopped);
}

const Command DAEMON_START = {
    .name = "daemon start",
    .summary = "Start your own daemon",
    .details =
        "Any command that needs the daemon does this by itself. The daemon keeps its store, socket and "
        "log in LITTLE_HOME, by default ~/.local/state/little. A server that you name is never started.",
    .example = "LITTLE_HOME=~/project/little little daemon start",
    .run = start,
};

const Command DAEMON_STOP = {
    .name = "daemon stop",
    .summary = "Stop the daemon",
    .details = "Returns once it has exited. Running jobs write a checkpoint, and carry on at the next start.",
    .example = "little daemon stop",
    .run = stop,
};

const Command DAEMON_STATUS = {
    .name = "daemon status",
    .summary = "Say whether the daemon runs, and what it is doing",
    .details = "Exits with 1 when it is not running.",
    .example = "little daemon status --json",
    .run = status,
};
