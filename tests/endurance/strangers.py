"""Who gets in: from a second network namespace, and as another user of this machine."""

import json
import os
import pwd
import subprocess
import sys

import rig

SERVER, ALIAS, CLIENT, PORT = "192.0.2.1", "192.0.2.3", "192.0.2.2", 7411

STOCK_CLIENT = """
import grpc, sys
address, ca, token = sys.argv[1:]
channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(open(ca, "rb").read())) if ca \
    else grpc.insecure_channel(address)
metadata = [("authorization", "Bearer " + open(token).read().strip())] if token else []
try:
    channel.unary_unary("/little.v1.Little/EstimateGradient")(b"\\x12\\x03net\\x22\\x03sum", 10, metadata)
    print("OK")
except grpc.RpcError as error:
    print(error.code().name)
"""


def run(*command, check=True, **more):
    return subprocess.run([str(word) for word in command], check=check, capture_output=True, text=True, **more)


def from_afar(daemon, space, keys, other):
    ca, token = keys / "cert.pem", keys / "token"
    cases = [("the token and certificate", SERVER, ca, token, "OK"),
             ("no token", SERVER, ca, "", "UNAUTHENTICATED"),
             ("a wrong token", SERVER, ca, other / "token", "UNAUTHENTICATED"),
             ("a wrong host name", ALIAS, ca, token, "UNAVAILABLE"),
             ("a wrong certificate", SERVER, other / "cert.pem", token, "UNAVAILABLE"),
             ("plain text", SERVER, "", token, "UNAVAILABLE")]
    inside = ["nsenter", f"--net=/proc/{space}/ns/net"]
    for name, host, ca_file, token_file, status in cases:
        stock = run(*inside, sys.executable, "-c", STOCK_CLIENT, f"{host}:{PORT}", ca_file, token_file, env={})
        own = run(*inside, daemon.build / "little", "--server", f"{host}:{PORT}", "grad", "net", "--cost", "sum",
                  "--json", env=dict(LITTLE_CA_FILE=ca_file, LITTLE_TOKEN_FILE=token_file), check=False)
        assert stock.stdout.strip() == status, (name, stock)
        assert json.loads(own.stdout)["converged"] if status == "OK" else own.returncode and not own.stdout, (name, own)
        print(f"With {name}: grpcio gets {status}; little: {own.stderr.strip() or 'a gradient'}")
    assert len(daemon.call("ListJobs").jobs) == 2
    seen = (daemon.folder / "log").read_text() + open(f"/proc/{daemon.process.pid}/cmdline").read()
    assert token.read_text().strip() not in seen


def as_nobody(daemon, code):
    nobody = pwd.getpwnam("nobody")
    return run(sys.executable, "-c", code, user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[], cwd="/",
               check=False).stderr


def from_next_door(daemon):
    daemon.folder.chmod(0o755)
    daemon.home.chmod(0o755)  # so that each file has to stand up for itself
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{daemon.socket}')"
    assert "PermissionError" in as_nobody(daemon, connect)
    files = [path for path in daemon.home.iterdir() if path.is_file()]
    assert all("PermissionError" in as_nobody(daemon, f"open('{path}')") for path in files)
    print(f"Another user can open neither the socket nor any of {', '.join(sorted(path.name for path in files))}.")

    daemon.stop()
    daemon.home.chmod(0o700)
    daemon.flags = "--socket-group", "nogroup"
    daemon.start()
    assert not as_nobody(daemon, connect)
    assert all("PermissionError" in as_nobody(daemon, f"open('{path}')") for path in files if path.exists())
    print("With --socket-group, a member can open the socket, but still no file.")


def main():
    options = rig.arguments(__doc__).parse_args()
    if not os.environ.get("HAS_OWN_NETWORK"):  # so that nothing here can reach, or be reached from, a real network
        os.execvpe("unshare", ["unshare", "--net", sys.executable, "-B", *sys.argv],
                   os.environ | dict(HAS_OWN_NETWORK="yes"))
    with subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; cat"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as space:
        space.stdout.readline()
        run("sh", "-ec", f"ip link add near type veth peer name far netns {space.pid}; ip link set near up;"
            f"ip link set lo up; ip address add {SERVER}/24 dev near; ip address add {ALIAS}/24 dev near;"
            f"nsenter -t {space.pid} -n sh -ec 'ip address add {CLIENT}/24 dev far; ip link set far up'")
        daemon = rig.Daemon(options.build)
        keys, other = daemon.folder / "keys", daemon.folder / "other"
        for folder in keys, other:
            run(options.build / "little", "daemon", "credentials", folder, "--host", SERVER)
        daemon.flags = ("--listen", f"0.0.0.0:{PORT}", "--token-file", keys / "token", "--tls-cert", keys / "cert.pem",
                        "--tls-key", keys / "key.pem")
        with daemon:
            daemon.put("net", rig.weights_of(0, 5))
            from_afar(daemon, space.pid, keys, other)
            from_next_door(daemon)


if __name__ == "__main__":
    main()
