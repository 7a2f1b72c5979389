/* A training's curves and its saved model, through stops and crashes. */
#include "tests/support/calls.h"
#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <unistd.h>

#define TRAINING "'kind': 'train', 'task': 'minimize', 'model': 'pair', 'cost': '(mean - 0.2)^2', 'seed': 1"

TestSuite(curves, .init = sandbox_open_empty, .fini = sandbox_close, .timeout = 120);

/* Adds each point's iteration and objective, which do not depend on the clock. */
static void add_points(json_t *points, const json_t *events)
{
    for (size_t event = 0; event < json_array_size(events); event++) {
        const json_t *some = json_at(json_array_get(events, event), "points");
        for (size_t i = 0; i < json_array_size(some); i++)
            json_array_append_new(points, json_pack("[O, O]", json_at(json_array_get(some, i), "iteration"),
                                                    json_at(json_array_get(some, i), "objective")));
    }
}

static Exchange *watch_from(int job, const json_t *points)
{
    return call_open("WatchJob", NULL, "{'job': %d, 'points_seen': %zu}", job, json_array_size(points));
}

static void watch_until_stopped(int job, json_t *points, int signal_number)
{
    Exchange *watch = watch_from(job, points);
    size_t before = json_array_size(points);
    json_t *seen = json_array();
    while (!json_array_size(seen) && !exchange_wait(watch, 0.01))
        add_points(seen, call_replies(watch, "WatchJob"));
    sandbox_stop_daemon(signal_number);
    exchange_wait(watch, 30);
    add_points(points, call_replies(watch, "WatchJob"));
    cr_expect_geq(json_array_size(points), before + json_array_size(seen));
    exchange_close(watch);
    json_decref(seen);
    sandbox_start_daemon("--threads 1");
}

Test(curves, a_watcher_who_reconnects_across_crashes_sees_the_curve_of_an_unbroken_run)
{
    sandbox_start_daemon("--threads 1");
    import_pair();
    json_t *pieced = json_array(), *whole = json_array();
    int broken = submit(TRAINING ", 'iterations': 50000, 'save': 'broken'");
    watch_until_stopped(broken, pieced, SIGTERM);
    watch_until_stopped(broken, pieced, SIGKILL);
    add_points(pieced, call_finish(watch_from(broken, pieced), "WatchJob", GRPC_OK));

    int unbroken = submit(TRAINING ", 'iterations': 50000, 'save': 'unbroken'");
    await_state(unbroken, "succeeded");
    add_points(whole, call_finish(watch_from(unbroken, whole), "WatchJob", GRPC_OK));
    cr_expect_geq(json_array_size(whole), 100);
    cr_expect(json_equal(pieced, whole));
    json_decref(pieced);
    json_decref(whole);

    json_t *saved = call_ok("GetItem", "{'name': 'broken'}");
    cr_expect(json_number_at(saved, "version") == 1 && json_number_at(saved, "job") == broken);
    cr_expect_str_eq(json_text_at(saved, "parent"), "pair@1");
    cr_expect_str_eq(json_text_at(lasting_summary(broken), "model"), "broken@1");
    cr_expect_eq(
        shell("little model export broken a.csv && little model export unbroken b.csv && cmp a.csv b.csv")
            .status,
        0);
    cr_expect_eq(json_array_size(json_at(call_ok("CheckStore", "{}"), "problems")), 0);
}
