"""The daemon as a service. The clients run on the same cores as the server.

rate     small exact gradients from 32 clients, beside a Python server that does the same; medians of 5 turns
history  memory over many calls, and `job list` on that history
busy     latency with a training on every core, and how soon a cancel frees the cores
rude     latency beside idle connections, a client that never reads and one that sends a byte a second"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

import peer_server
import rig
from harness import machine, print_headings, print_row


def load(daemon, method, request, clients, calls, pause_us=0, address=None):
    command = [daemon.build / "bench-load", f"unix:{address or daemon.socket}", method, json.dumps(request), clients,
               calls, pause_us]
    return json.loads(subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout)


def exact(units):
    return dict(model=f"n{units}", cost="sum", estimator="exact")


def peer_rate(daemon, units, workers):
    command = [sys.executable, "-B", peer_server.__file__, daemon.build, daemon.folder, str(workers)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=os.environ | dict(OPENBLAS_NUM_THREADS="1")) as peer:
        peer.stdout.readline()
        return load(daemon, "EstimateGradient", exact(units), 32, 1000, address=daemon.folder / "peer.sock")["rate"]


def rate(daemon, _):
    print_headings("Units", "Little, calls/s", "Python, calls/s (best of 2 and 8 workers)", "Ratio")
    for units in 4, 6, 8:
        reply = daemon.call("EstimateGradient", **exact(units))
        assert np.allclose(reply.weights, peer_server.exact_gradient(rig.weights_of(0, units))[1].ravel(), atol=1e-7)
        turns = [[load(daemon, "EstimateGradient", exact(units), 32, 6000)["rate"],
                  *(peer_rate(daemon, units, workers) for workers in (2, 8))] for _ in range(5)]
        own, *peers = np.median(turns, axis=0)
        print_row(units, own, max(peers), own / max(peers))


def history(daemon, options):
    print_headings("Calls so far", "Calls/s", "Resident MB", "Store MB", "`little job list`, ms")
    for part in range(1, 5):
        figures = load(daemon, "EstimateGradient", exact(4), 32, options.calls // 4)
        started = time.perf_counter()
        subprocess.run([daemon.build / "little", "--server", f"unix:{daemon.socket}", "job", "list"], check=True,
                       capture_output=True)
        listing = 1e3 * (time.perf_counter() - started)
        print_row(part * options.calls // 4, figures["rate"], daemon.megabytes(),
                  daemon.call("GetStatus").store_bytes / 2 ** 20, listing)


def print_latencies(daemon, beside):
    for name, method, request in [("status", "GetStatus", {}),
                                  ("10-unit gradient", "EstimateGradient", dict(model="n10", cost="sum"))]:
        figures = load(daemon, method, request, 1, 300, 2000)
        print_row(name, beside, figures["median_ms"], figures["p99_ms"])


def cpu_seconds(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def busy(daemon, _):
    daemon.put("wide", rig.weights_of(0, 256))
    cores = daemon.call("GetStatus").threads

    def start_training():
        return daemon.call("SubmitJob", request=rig.training("wide", "trained", 10 ** 8, seconds=3600)).job

    print_headings("Call", "Beside", "Median, ms", "99th percentile, ms")
    print_latencies(daemon, "nothing")
    jobs = [start_training() for _ in range(cores)]
    time.sleep(0.5)
    print_latencies(daemon, f"{cores} trainings")
    assert all(daemon.call("CancelJob", job=job).state == "cancelled" for job in jobs)

    cancels = []
    for number in range(20):
        job = start_training()
        time.sleep(0.02 * (number + 1))
        started = time.perf_counter()
        assert daemon.call("CancelJob", job=job).state == "cancelled"
        cancels.append(1e3 * (time.perf_counter() - started))
    print_row("cancel, until it is stored (of 20)", "nothing", np.median(cancels), max(cancels))
    before = cpu_seconds(daemon)
    time.sleep(0.2)
    print(f"\nIn the 200 ms after a cancel, the daemon used {1e3 * (cpu_seconds(daemon) - before):.1f} ms of a core.")


def rude(daemon, _):
    daemon.put("big", rig.weights_of(0, 1024))
    print_headings("Call", "Beside", "Median, ms", "99th percentile, ms")
    print_latencies(daemon, "nothing")
    calm = load(daemon, "EstimateGradient", exact(4), 32, 10000)["rate"], daemon.megabytes()
    with contextlib.ExitStack() as stack:
        deaf, slow, *_ = [stack.enter_context(daemon.raw_connection()) for _ in range(1002)]
        deaf.sendall(rig.raw_calls("ReadItem", b"\x12\x03big", 10))
        done = threading.Event()
        stack.callback(done.set)
        trickle = rig.raw_calls("GetStatus", b"", 10)
        threading.Thread(target=lambda: any(slow.send(bytes([byte])) and done.wait(1) for byte in trickle)).start()
        print_latencies(daemon, "1,000 idle, 1 deaf, 1 slow")
        crowded = load(daemon, "EstimateGradient", exact(4), 32, 10000)["rate"], daemon.megabytes()
    print_headings("Beside", "Calls/s from 32 clients", "Resident MB")
    print_row("nothing", *calm)
    print_row("1,000 idle, 1 deaf, 1 slow", *crowded)


def main():
    parts = {part.__name__: part for part in (rate, history, busy, rude)}
    parser = rig.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--calls", type=int, default=200_000, help="for history")
    options = parser.parse_args()
    print(machine())
    for name in options.only:
        with rig.Daemon(options.build) as daemon:
            for units in 4, 6, 8, 10:
                daemon.put(f"n{units}", rig.weights_of(0, units))
            parts[name](daemon, options)


if __name__ == "__main__":
    main()
