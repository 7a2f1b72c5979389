/* little watch, little dashboard, and a training's curves as a file. */
#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdlib.h>

TestSuite(watching, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

#define TRAIN "train pair --minimize b --penalty 1 --save calm --seed 1 "
#define ENDLESS "grad pair --cost b --estimator spmvd --error 0 --time 50 --detach"

/* What a command writes to a terminal of that size. */
static const char *on_terminal(int columns, int rows, const char *command)
{
    Outcome outcome = shell("TERM=xterm script -qec 'stty cols %d rows %d; %s' /dev/null </dev/null", columns,
                            rows, command);
    cr_assert_eq(outcome.status, 0, "%s", outcome.out);
    return outcome.out;
}

Test(watching, a_pipe_gets_plain_lines_and_json_gets_every_point_once)
{
    import_pair();
    little_json(TRAIN "--iterations 60 --detach");
    Outcome same =
        shell("little watch 1 --json >events && little job result 1 --out curves.csv >/dev/null && "
              "/usr/bin/python3 -c \"import csv, json\n"
              "points = [point for line in open('events') for point in json.loads(line)['points']]\n"
              "rows = list(csv.DictReader(open('curves.csv')))\n"
              "assert [point['iteration'] for point in points] == list(range(60))\n"
              "assert list(rows[0]) == list(points[0])\n"
              "assert [float(row['objective']) for row in rows] == [p['objective'] for p in points]\"");
    cr_expect_eq(same.status, 0, "%s", same.err);
    Outcome lines = shell("little watch 1");
    cr_expect(!lines.status && !strchr(lines.out, '\033') && strstr(lines.out, "iteration 0 ") &&
                  strstr(lines.out, "iteration 59 ") && strstr(lines.out, "job 1 (train pair@1) succeeded"),
              "%s", lines.out);
    little_refuses("watch 2", "there is no job 2");
    little_refuses("watch two", "the job's id");
}

Test(watching, a_terminal_gets_curves_that_fit_it)
{
    import_pair();
    little_json(TRAIN "--iterations 60");
    const char *wide = on_terminal(120, 40, "NO_COLOR= little watch 1");
    cr_expect(strstr(wide, "gradient norm") && strstr(wide, "\033[32msucceeded") && strstr(wide, "\xe2\xa0"));
    write_file("frames", on_terminal(40, 14, "NO_COLOR=1 little watch 1"));
    Outcome fits = shell(
        "/usr/bin/python3 -c \"import re\n"
        "frame = open('frames', encoding='utf-8').read().split('\\033[H')[-1]\n"
        "lines = re.sub('\\033\\[[KJ]', '', frame).splitlines()\n"
        "assert len(lines) == 11 and max(map(len, lines)) < 40 and '\\033' not in ''.join(lines), lines\"");
    cr_expect_eq(fits.status, 0, "%s", fits.err);
    on_terminal(1, 1, "little watch 1");
}

Test(watching, an_interrupt_leaves_the_job_running)
{
    import_pair();
    little_json(ENDLESS);
    const char *const COMMANDS[] = {"watch 1", "watch"};
    for (size_t i = 0; i < 2; i++) {
        Outcome left = shell(": >seen; little %s >seen & until [ -s seen ]; do sleep 0.02; done; kill -INT "
                             "$!; wait $! && cat seen",
                             COMMANDS[i]);
        cr_expect(!left.status && strstr(left.out, "job 1 (grad pair@1) "), "%s%s", left.out, left.err);
    }
    cr_expect_str_eq(json_text_at(little_json("job show 1"), "state"), "running");
    little_json("job cancel 1");
    Outcome cancelled = shell("little watch 1");
    cr_expect(cancelled.status == 1 && strstr(cancelled.err, "cancelled"), "%s", cancelled.err);
}

Test(watching, a_cancelled_training_keeps_its_curves)
{
    import_pair();
    little_json(TRAIN "--iterations 100000000 --detach");
    shell("little watch 1 >seen & until grep -qs iteration seen; do sleep 0.02; done; little job cancel 1; "
          "wait");
    cr_expect_eq(shell("little job result 1 --out curves.csv").status, 1);
    cr_expect_str_eq(shell("head -2 curves.csv | cut -d, -f1").out, "iteration\n0\n");
}

Test(watching, a_stopped_daemon_stays_stopped)
{
    /* A new size makes it look again at once. */
    Outcome left =
        shell("TERM=xterm script -qfec 'little watch & until grep -q \"No.jobs.yet\" seen; do sleep 0.02; "
              "done; little daemon stop; stty cols 99; wait $!' /dev/null </dev/null >seen");
    cr_expect(left.status == 1 && strstr(shell("cat seen").out, "little: "));
    cr_expect_eq(shell("little daemon status").status, 1);
}

Test(watching, a_long_queue_does_not_hide_what_runs)
{
    sandbox_stop_daemon(SIGTERM);
    sandbox_start_daemon("--threads 1");
    import_pair();
    little_json(ENDLESS " --priority 1");
    Outcome seen =
        shell("seq 100 | xargs -P4 -I. little " ENDLESS " >/dev/null; little watch >seen & "
              "until grep -q '^job 101 ' seen; do sleep 0.02; done; kill -INT $!; wait $! && cat seen");
    cr_expect(strstr(seen.out, "job 1 (grad pair@1) running"), "%s%s", seen.out, seen.err);
}

Test(watching, a_result_that_is_not_converged_says_so)
{
    import_pair();
    shell("little " TRAIN "--rate 1e9");
    const char *shown = on_terminal(80, 24, "NO_COLOR=1 little watch 1; [ $? = 3 ]");
    cr_expect(strstr(shown, "calm@1  not converged") && strstr(shown, "diverged"), "%s", shown);
    Outcome listed =
        shell("TERM=xterm script -qfec 'little watch & until grep -q pair@1 seen; do sleep 0.02; "
              "done; kill -INT $!; wait $!' /dev/null </dev/null >seen && cat seen");
    cr_expect(strstr(listed.out, "not converged"), "%s", listed.out);
    cr_expect(strstr(shell("little job list").out, "pair@1 → calm@1"));
}

Test(watching, a_training_tells_its_cost_from_its_penalty)
{
    import_pair();
    for (const char *const *task = (const char *[]){"minimize", "maximize", NULL}; *task; task++) {
        const char *said =
            shell("little train pair --%s b --penalty 1 --iterations 30 --save new", *task).out;
        const char *alone = strstr(said, ", it is ");
        cr_assert(alone, "%s", said);
        cr_expect_float_eq(strtod(alone + strlen(", it is "), NULL),
                           json_number_at(little_json("grad new --cost b"), "cost.value"), 1e-4);
    }
}

Test(watching, a_name_cannot_command_the_terminal)
{
    little_json("model new 'a\xe2\x80\xaez' --units 2");
    little_json("grad 'a\xe2\x80\xaez' --cost mean");
    cr_expect(strstr(on_terminal(120, 10, "little watch 1"), "a?z@1"));
    Outcome listed =
        shell("TERM=xterm script -qfec 'little watch & until grep -q succeeded seen; do sleep 0.02; "
              "done; kill -INT $!; wait $!' /dev/null </dev/null >seen && cat seen");
    cr_expect(strstr(listed.out, "a?z@1"), "%s", listed.out);
}

Test(watching, the_browser_is_opened_without_the_secret_among_its_arguments)
{
    const char *url = json_text_at(little_json("daemon status"), "dashboard");
    write_file("xdg-open",
               "#!/bin/sh\n{ echo \"$@\"; stat -c %a \"$1\"; cat \"$1\"; } >opening; mv opening opened\n");
    shell("chmod +x xdg-open");
    const char *shown = on_terminal(80, 24,
                                    "unset SSH_CONNECTION; DISPLAY=:9 PATH=.:$PATH little dashboard; until [ "
                                    "-e opened ]; do sleep 0.02; done");
    const char *opened = shell("cat opened").out, *page = strstr(opened, "dashboard.html\n600\n");
    cr_expect(strstr(shown, url) && page && strstr(opened, url) > page, "%s", opened);
    cr_expect(strstr(on_terminal(80, 24, "SSH_CONNECTION=yes little dashboard"), "ssh -N -L "));
}
