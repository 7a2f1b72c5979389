#include "client/lib/little.h"
#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sys/wait.h>

static LittleClient *client;
static Error error;

static void connect_to_sandbox(void)
{
    sandbox_open();
    import_pair();
    client = little_connect(&(LittleSettings){.never_start = true}, &error);
}

static void disconnect(void)
{
    little_disconnect(client);
    sandbox_close();
}

TestSuite(client_library, .init = connect_to_sandbox, .fini = disconnect, .timeout = 60);

static pid_t daemon_pid(void)
{
    Little__V1__Status *status =
        little_call(client, "GetStatus", &(Little__V1__Empty)LITTLE__V1__EMPTY__INIT, &error);
    pid_t pid = status ? (pid_t)status->pid : 0;
    little_free(status);
    return pid;
}

Test(client_library, reconnects_after_a_restart)
{
    cr_assert_gt(daemon_pid(), 0, "%s", error.message);
    sandbox_stop_daemon(SIGKILL);
    pid_t second = sandbox_start_daemon("");
    cr_expect_eq(daemon_pid(), second, "%s", error.message);

    sandbox_stop_daemon(SIGKILL);
    cr_expect_eq(daemon_pid(), 0);
    cr_expect_eq(error.kind, ERROR_NOT_FOUND);
    pid_t third = sandbox_start_daemon("");
    cr_expect_eq(daemon_pid(), third, "%s", error.message);
}

Test(client_library, stays_usable_after_a_deadline_a_hang_up_and_a_refused_upload)
{
    int job = start_long_job();
    little_set_deadline(client, 0.05);
    cr_expect_not(little_wait(client, job, NULL, NULL, &error));
    little_set_deadline(client, 0);

    Little__V1__JobQuery query = LITTLE__V1__JOB_QUERY__INIT;
    query.job = job;
    little_stream_close(little_stream_ask(client, "WatchJob", &query, &error));

    Bundle large = {0};
    cr_assert(bundle_add(&large, "weights", ARRAY_F64, MATRIX(2000, 2000), &error));
    cr_expect_null(little_put(client, LITTLE__V1__ITEM_KIND__MODEL, "not@a name", &large, &error));
    cr_expect_eq(error.kind, ERROR_INPUT, "%s", error.message);
    bundle_free(&large);

    cr_expect_null(little_call(client, "GetStatus", &query, &error), "a request of the wrong type was sent");
    cr_expect_gt(daemon_pid(), 0, "%s", error.message);
}

Test(client_library, keeps_its_deadline_when_the_daemon_hangs)
{
    Bundle large = {0};
    cr_assert(bundle_add(&large, "weights", ARRAY_F64, MATRIX(500, 500), &error));
    pid_t daemon = daemon_pid();
    cr_assert(daemon && !kill(daemon, SIGSTOP) && waitpid(daemon, NULL, WUNTRACED) == daemon);
    little_set_deadline(client, 0.03);
    cr_expect(!daemon_pid() && strstr(error.message, "deadline"), "%s", error.message);
    cr_expect_null(little_put(client, LITTLE__V1__ITEM_KIND__MODEL, "large", &large, &error));
    kill(daemon, SIGCONT);
    bundle_free(&large);
    little_set_deadline(client, 0);
    cr_expect_eq(daemon_pid(), daemon, "%s", error.message);
}

static void count_event(void *count, const Little__V1__JobEvent *event)
{
    *(int *)count += event->job->job == 1;
}

Test(client_library, waiting_on_an_ended_job_reports_it_once)
{
    little_json("grad pair --cost b");
    int events = 0;
    cr_expect(little_wait(client, 1, count_event, &events, &error), "%s", error.message);
    cr_expect_eq(events, 1);
}
