/* The client's half of remote use. */
#include "tests/support/examples.h"
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <stdio.h>

#define TLS_FLAGS "--tls-cert keys/cert.pem --tls-key keys/key.pem"

TestSuite(remote_client, .init = sandbox_open_empty, .fini = sandbox_close, .timeout = 60);

static char port[8];

static void listen_on_loopback(const char *more_flags)
{
    char flags[256];
    little_json("daemon credentials keys --host localhost,192.0.2.7");
    little_json("daemon credentials other --host localhost");
    snprintf(flags, sizeof flags, "--listen 127.0.0.1:0 --token-file keys/token %s", more_flags);
    sandbox_start_daemon(flags);
    snprintf(port, sizeof port, "%s", strrchr(json_text_at(little_json("daemon status"), "listen"), ':') + 1);
    import_pair();
}

static Outcome remote_grad(const char *host, const char *token, const char *certificate)
{
    return shell("LITTLE_TOKEN_FILE=%s LITTLE_CA_FILE=%s little --server %s:%s grad pair --cost b --json",
                 token, certificate, host, port);
}

static void expect_nothing(Outcome outcome, const char *cause)
{
    cr_expect(outcome.status == 1 && !*outcome.out && strstr(outcome.err, cause), "wanted %s, got %d: %s",
              cause, outcome.status, outcome.err);
}

Test(remote_client, needs_the_token_the_certificate_and_its_name)
{
    listen_on_loopback(TLS_FLAGS);
    expect_nothing(remote_grad("localhost", "", "keys/cert.pem"), "token");
    expect_nothing(remote_grad("localhost", "other/token", "keys/cert.pem"), "token");
    expect_nothing(remote_grad("localhost", "keys/token", "other/cert.pem"), "certificate is refused");
    expect_nothing(remote_grad("127.0.0.1", "keys/token", "keys/cert.pem"), "mismatch");
    expect_nothing(remote_grad("localhost", "keys/token", ""), "LITTLE_CA_FILE");
    Outcome good = remote_grad("localhost", "keys/token", "keys/cert.pem");
    cr_assert_eq(good.status, 0, "%s", good.err);
    cr_expect_eq(json_number_at(good.json, "job"), 1);
}

Test(remote_client, a_large_model_crosses_tls_unchanged)
{
    listen_on_loopback(TLS_FLAGS);
    Outcome trip = shell(
        "export LITTLE_TOKEN_FILE=keys/token LITTLE_CA_FILE=keys/cert.pem LITTLE_SERVER=localhost:%s\n"
        "/usr/bin/python3 -c \"import numpy, subprocess\n"
        "weights = numpy.random.default_rng(1).normal(size=(800, 800))\n"
        "numpy.savez('in', weights=weights)\n"
        "subprocess.run('little model import big in.npz && little model export big out.npz', shell=True)\n"
        "assert (numpy.load('out.npz')['weights'] == weights).all()\"",
        port);
    cr_expect_eq(trip.status, 0, "%s", trip.err);
}

Test(remote_client, loopback_may_be_plain_but_is_never_downgraded)
{
    listen_on_loopback("");
    cr_expect_eq(remote_grad("127.0.0.1", "keys/token", "").status, 0);
    expect_nothing(remote_grad("localhost", "keys/token", "keys/cert.pem"), "TLS");
}

Test(remote_client, credentials_are_private_and_never_replaced)
{
    Outcome made =
        shell("umask 022; little daemon credentials keys --host ::1,a.example >said && "
              "! grep -Ff keys/token said && stat -c %%a keys keys/token keys/key.pem keys/cert.pem");
    cr_expect_str_eq(made.out, "700\n600\n600\n644\n", "%s", made.err);
    shell("rm keys/token");
    little_refuses("daemon credentials keys --host localhost", "exists");
    cr_expect_str_eq(shell("ls keys").out, "cert.pem\nkey.pem\n");
    little_refuses("daemon credentials more --host localhost:7411", "port");
    little_refuses("daemon credentials more --host a,", "not a host name");
}
