"""Time to 1% error, and the rate of plain simulation, beside the JAX peers.

Little's time is projected from runs that spend a fixed budget. Its error is taken from the distance between
independent seeds, not from its own report; where it solves exactly, the time is what that took. Beside a kernel
narrower than the machine's best, the peer is also measured held to the same instructions.
"""

import json
import math
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from harness import Daemon, arguments, geometric_mean, machine, print_headings, print_row
from workloads import WORKLOADS

PEERS = {"gpomdp": "gpomdp", "gpomdp_control_variate": "expert"}
HELD_TO_AVX2 = {"XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def machine_kernels():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"avx512": {"avx512f", "avx512dq", "avx512bw", "avx512vl"}, "avx2": {"avx2", "fma"}}
    return [kernel for kernel in needs if needs[kernel] <= flags] or ["portable"]


def measure_peer(options, path, environment):
    if not options.jax:
        return defaultdict(lambda: math.nan)
    command = [options.jax, Path(__file__).with_name("peer_jax.py"), path, str(options.seconds)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"} | environment
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def measure_estimator(options, daemon, name, estimator):
    budget = ["--estimator", estimator, "--error", 0, "--time", options.seconds]
    summaries, gradients = zip(*(daemon.gradient(name, *budget, "--seed", run + 1) for run in range(options.runs)))
    chosen = "/".join(dict.fromkeys(summary["estimator"] for summary in summaries))
    seconds = np.mean([summary["seconds"] for summary in summaries])
    note = "" if all(summary["converged"] for summary in summaries) else " (not converged)"
    if chosen == "exact":
        return {"time": seconds, "chosen": chosen + note, "honesty": math.nan}
    noise = np.var(gradients, axis=0, ddof=1).sum()
    signal = (np.mean(gradients, axis=0) ** 2).sum() - noise / options.runs
    error = math.sqrt(noise / signal) if signal > 0 else math.inf
    reported = math.sqrt(np.mean([(summary["relative_error"] or math.inf) ** 2 for summary in summaries]))
    return {"time": seconds * (error / 0.01) ** 2, "chosen": chosen + note, "honesty": error / reported}


def simulation_rate(options, daemon, name):
    """Many chains, of which only the last state is kept, for ever more steps."""
    steps = 16
    while True:
        run = daemon.run("simulate", name, "--chains", 1024, "--burn-in", steps, "--length", 1, "--seed", 1)
        if run["seconds"] > options.seconds / 10:
            return run["steps"] / run["seconds"]
        steps = int(steps * min(30, options.seconds / 5 / run["seconds"]))


def measure(options, name, kernel, peers):
    with Daemon(options.build, kernel) as daemon:
        path = daemon.load(name, options.seed)
        row = {estimator: measure_estimator(options, daemon, name, estimator) for estimator in options.estimators}
        row |= {"memory": daemon.peak_megabytes(), "rate": simulation_rate(options, daemon, name)}
        if name not in peers["JAX"]:
            peers["JAX"][name] = measure_peer(options, path, {})
        if kernel == "avx2" and options.jax and "avx512" in machine_kernels():
            peers["JAX held to AVX2"][name] = measure_peer(options, path, HELD_TO_AVX2)
    return row


def print_gains(estimators, label, rows, peers):
    pairs = [(estimator, peer) for estimator in estimators for peer in PEERS]
    print(f"\nAgainst {label}: its seconds to 1% error and its steps a second, then how many times faster Little is.")
    print_headings("Workload", *PEERS.values(), "steps/s", *(f"{a} over {PEERS[b]}" for a, b in pairs), "simulation")
    gains = []
    for name, row in rows.items():
        peer = peers[name]
        gains.append([peer[b] / row[a]["time"] for a, b in pairs] + [row["rate"] / peer["steps_per_second"]])
        print_row(name, *(peer[key] for key in PEERS), peer["steps_per_second"], *gains[-1])
    for title, summary in (("Geometric mean", geometric_mean), ("Least", min)):
        print_row(f"**{title}**", "", "", "", *(summary(column) for column in zip(*gains)))


def main():
    parser = arguments(__doc__, WORKLOADS)
    parser.add_argument("--jax", metavar="PYTHON", help="an interpreter that has JAX; without it, no peers")
    parser.add_argument("--seconds", type=float, default=5, help="the budget of each run")
    parser.add_argument("--runs", type=int, default=2, choices=range(2, 33), metavar="N", help="independent seeds")
    parser.add_argument("--kernels", nargs="+", default=machine_kernels())
    parser.add_argument("--estimators", nargs="+", default=["auto", "spmvd"])
    options = parser.parse_args()
    print(f"{machine()}. Workloads from seed {options.seed}; {options.runs} runs of {options.seconds:g} s each.")
    peers = defaultdict(dict)
    # A workload at a time, so that a machine whose speed drifts treats Little and the peers alike.
    results = {(name, kernel): measure(options, name, kernel, peers)
               for name in options.workloads for kernel in options.kernels}
    for kernel in options.kernels:
        print(f"\n## {kernel}\n\nSeconds to 1% error, and the error between seeds over the reported one.")
        columns = [f"{estimator}{part}" for estimator in options.estimators for part in ("", ": ran", ": true/said")]
        print_headings("Workload", *columns, "steps/s", "peak MB")
        rows = {name: results[name, kernel] for name in options.workloads}
        for name, row in rows.items():
            cells = [cell for estimator in options.estimators for cell in row[estimator].values()]
            print_row(name, *cells, row["rate"], row["memory"])
        for label, measured in peers.items():
            if options.jax and (label == "JAX" or kernel == "avx2"):
                print_gains(options.estimators, label, rows, measured)


if __name__ == "__main__":
    main()
