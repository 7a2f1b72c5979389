/* Bad input gets one line that names the cause, stores nothing, and leaves the daemon serving. */
#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>

static void open_with_pair(void)
{
    sandbox_open();
    import_pair();
}

TestSuite(refusals, .init = open_with_pair, .fini = sandbox_close, .timeout = 60);

static void expect_no_harm(void)
{
    cr_expect_eq(shell("little daemon status").status, 0);
    cr_expect_eq(json_array_size(little_json("model list")), 1);
    cr_expect_eq(json_array_size(little_json("job list")), 0);
    little_json("grad pair --cost sum");
}

Test(refusals, bad_models)
{
    write_file("ragged.txt", "0 1 2 3\n1 0 2\n2 2 0 1\n3 1 1 0\n");
    write_file("oblong.txt", "0 1 2 3 4\n1 0 2 3 4\n");
    write_file("nan.txt", "0 NaN\n1 0\n");
    write_file("square.txt", "0 0.5\n0.5 0\n");
    write_file("bias.txt", "1\n2\n3\n");
    little_refuses("model import bad ragged.txt --rows target", "line 2");
    little_refuses("model import bad oblong.txt --rows target", "square");
    little_refuses("model import bad nan.txt --rows target", "NaN");
    little_refuses("model import bad square.txt --layout matrix --bias bias.txt", "3 ");
    expect_no_harm();
}

Test(refusals, bad_jobs)
{
    little_refuses("grad nosuch --cost sum", "nosuch");
    little_refuses("grad pair@2 --cost sum", "pair@2");
    little_refuses("grad pair --cost 'a + bb'", "'b'");
    little_refuses("grad pair --cost 'a + bb'", "5");
    little_refuses("grad pair --cost @missing.npz", "missing.npz");
    little_refuses("grad pair --cost sum --clamp c=on", "'c'");
    little_refuses("grad pair --cost a --clamp a=on", "constant");
    little_refuses("grad pair --cost sum --error -1", "error");
    little_refuses("grad pair --cost sum --out no/such/folder.csv", "no/such");
    little_refuses("grad pair --cost sum --out g.csv --detach", "job wait");
    little_refuses("job show 99", "99");
    little_refuses("job wait 99", "99");
    expect_no_harm();
}

Test(refusals, bad_usage)
{
    little_refuses("gard pair", "'grad'");
    little_refuses("job lst", "'job list'");
    little_refuses("grad --cost sum", "MODEL is missing");
    little_refuses("grad pair", "needs --cost");
    little_refuses("grad pair --cost a + b", "quotes");
    little_refuses("grad pair --cost sum --estimater exact", "--estimator");
    little_refuses("grad pair --cost sum --estimator best", "auto|spmvd");
    little_refuses("grad pair --cost sum --error 2%", "'2%'");
    little_refuses("grad pair --cost sum --time nan", "--time must be a number");
    little_refuses("grad pair --cost sum --seed 1.5", "whole number");
    little_refuses("grad pair --cost sum --seed 99999999999999999999", "too large");
    little_refuses("grad pair --cost sum --seed", "missing argument");
    little_refuses("grad pair --cost a --cost b", "twice");
    little_refuses("grad pair --cost sum --clamp ''", "empty");
    little_refuses("grad pair --cost \"$(printf '\\377')\"", "UTF-8");
    little_refuses("model delete ''", "NAME is missing");
    little_refuses("job prune", "--older-than");
    little_refuses("job prune --older-than 30", "30d");
    little_refuses("--server nowhere job list", "HOST:PORT");
    little_refuses("--server https://localhost:0 job list", "HOST:PORT");
    little_refuses("job list --page x", "page token");
    little_refuses("grad pair --cost sum --steps 0", "--steps must");
    little_refuses("grad pair --cost sum --burn-in -1", "--burn-in must");
    little_refuses("grad pair --cost sum --time 0", "--time (seconds)");
    little_refuses("predict pair rows --ranks 2", "predict has no option --ranks");
    little_refuses("train pair --minimize b --save calm --error 0.1", "though 'grad' has");
    expect_no_harm();
}

Test(refusals, cut_off_and_garbled_requests)
{
    const char *const bodies[] = {"\\0\\0\\0\\0\\100\\22\\4pair", "\\0\\0", "\\0\\0\\0\\0\\3\\377\\377\\377",
                                  "{\"model\": 1}"};
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++) {
        Outcome reply = shell(
            "printf '%s' | curl -si --noproxy '*' --http2-prior-knowledge --unix-socket home/little.sock "
            "-H 'content-type: application/grpc' --data-binary @- "
            "http://localhost/little.v1.Little/EstimateGradient",
            bodies[i]);
        cr_expect(strstr(reply.out, "grpc-status: 3") &&
                      (strstr(reply.out, "cut off") || strstr(reply.out, "garbled")),
                  "body %zu got: %s", i, reply.out);
    }
    expect_no_harm();
}

Test(refusals, only_a_gradient_is_written_as_matrix_market)
{
    little_refuses("train pair --minimize b --save calm --out c.mtx", "only a gradient");
    little_refuses("predict pair rows --out c.mtx", "only a gradient");
    little_json("stats pair");
    little_refuses("job rerun 1 --out c.mtx", "only a gradient");
    cr_expect_eq(json_array_size(little_json("job list")), 1);
}
