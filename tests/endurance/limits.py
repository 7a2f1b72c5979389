"""Reaches the limits of docs/api.md that are too large or slow for the tests. Each must refuse clearly, and pass."""

import contextlib
import time
from concurrent import futures

import grpc

import rig

FULL = grpc.StatusCode.RESOURCE_EXHAUSTED


def await_service(daemon, seconds):
    started = time.monotonic()
    while True:
        daemon.reconnect()
        with contextlib.suppress(grpc.RpcError):
            daemon.call("GetStatus")
            return time.monotonic() - started
        assert time.monotonic() < started + seconds
        time.sleep(0.2)


def connections(daemon):
    with contextlib.ExitStack() as stack:
        for _ in range(4096):
            stack.enter_context(daemon.raw_connection())
        with rig.refusal(FULL, "too many connections"):
            daemon.call("GetStatus")
        print(f"With 4,096 connections it holds {daemon.megabytes():.0f} MB, and tells the next why it is refused.")
    await_service(daemon, 10)


def calls(daemon):
    """Half never finish their request, and half never read their reply."""
    daemon.put("wide", rig.weights_of(0, 100))
    with contextlib.ExitStack() as stack:
        for number in range(35):
            stack.enter_context(daemon.raw_connection()).sendall(
                rig.raw_calls("ReadItem", b"\x12\x04wide", 128, ends=number % 2))
            if number >= 33:  # a few replies fit in the sockets, and the last calls take their places
                time.sleep(2)
        with rig.refusal(FULL, "too many calls"):
            daemon.call("GetStatus")
        held = daemon.megabytes()
        print(f"4,096 stalled calls hold {held:.0f} MB, and are dropped after {4 + await_service(daemon, 70):.0f} s.")


def unread(daemon):
    daemon.put("wide", rig.weights_of(0, 400))
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(daemon.raw_connection()).sendall(rig.raw_calls("ReadItem", b"\x12\x04wide", 128))
        while "too many large messages" not in (daemon.folder / "log").read_text():
            assert daemon.megabytes() < 1800
            time.sleep(0.1)
        assert daemon.call("EstimateGradient", network=dict(weights=[1]), cost="sum").converged
        print(f"1,024 large replies that nobody reads hold {daemon.megabytes():.0f} MB, and a small call passes.")
    time.sleep(2)
    assert daemon.arrays("ReadItem", name="wide")["weights"] == rig.weights_of(0, 400).tobytes()


def tokenless(daemon):
    """Each connection begins a call, and never ends its headers."""
    daemon.stop()
    (daemon.folder / "token").write_text("0123456789abcdef")
    daemon.flags += "--listen", "127.0.0.1:0", "--token-file", daemon.folder / "token"
    daemon.start()
    host, port = daemon.call("GetStatus").listen.split(":")
    with contextlib.ExitStack() as stack:
        for _ in range(4150):
            stack.enter_context(daemon.raw_connection((host, int(port)))).sendall(rig.frame(1, 0, 1, b"\x83"))
        time.sleep(0.5)
        daemon.call("GetStatus")
    print("Callers with no token use up none of the calls that the daemon allows.")


def queue(daemon):
    daemon.put("net", rig.weights_of(0, 5))
    request = dict(model="net", cost="sum", estimator="spmvd", relative_error=0, seconds=3600)
    with futures.ThreadPoolExecutor(16) as pool:
        jobs = list(pool.map(lambda _: daemon.call("SubmitJob", request=request).job, range(9999)))
        started = time.monotonic()
        assert daemon.call("EstimateGradient", model="net", cost="sum").converged
        seconds = time.monotonic() - started
        jobs.append(daemon.call("SubmitJob", request=request).job)
        with rig.refusal(FULL, "queue is full"):
            daemon.call("SubmitJob", request=request)
        print(f"A full queue holds {daemon.megabytes():.0f} MB, and a gradient passes it in {1e3 * seconds:.0f} ms.")
        assert daemon.stop() == 0
        daemon.start()
        assert set(pool.map(lambda job: daemon.call("CancelJob", job=job).state, jobs[::-1])) == {"cancelled"}
    daemon.check()


def main():
    checks = {check.__name__: check for check in (connections, calls, unread, tokenless, queue)}
    parser = rig.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=checks)
    options = parser.parse_args()
    for name in options.only:
        with rig.Daemon(options.build, "--threads", "1") as daemon:
            checks[name](daemon)


if __name__ == "__main__":
    main()
