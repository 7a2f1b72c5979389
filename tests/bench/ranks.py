"""Jobs on MPI ranks: speed beside the daemon's threads, memory, and a projection to a cluster.

speed       the same gradient on the daemon's two threads, and on two ranks of one thread each; medians of 3 turns
memory      the peak of each rank, as their number grows
projection  the rounds of a long gradient, timed on one core and played out on a model of a cluster
"""

import itertools
import json
import math
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import Daemon, arguments, machine, print_headings, print_row, timed

TURNS = 3
MEMORY_RANKS = (2, 4, 8, 16)
CORES, CORES_A_RANK = (64, 1024), 16
BYTES_A_SECOND = 0.9 * 10e9 / 8
LATENCY = 2e-4  # of a message, with the wait until a computing thread looks for it
REMOTE_LAUNCH_SECONDS = 1  # more than a local launch takes


class RankDaemon(Daemon):
    def spend(self, name, *more, seconds=3600):
        return self.run("grad", name, "--cost", "sum", "--error", 0, "--seed", 1, "--time", seconds, *more)

    def steps_in(self, name, seconds):
        brief = self.spend(name, seconds=1)
        return round(brief["steps"] / brief["seconds"] * seconds)

    def start_up_seconds(self, name):
        """What two ranks add to a job of no length: the launch, and the model's and result's way."""
        return timed(self.spend, name, "--steps", 1, "--ranks", 2)[0] - timed(self.spend, name, "--steps", 1)[0]

    def rank_peaks(self):
        """The peak megabytes so far of the launcher's children, by rank."""
        peaks = {}
        for launcher in children(self.process.pid):
            for worker in children(launcher):
                rank = re.search(rb"OMPI_COMM_WORLD_RANK=(\d+)", Path(f"/proc/{worker}/environ").read_bytes())
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())
                peaks[int(rank[1])] = int(peak[1]) / 1024
        return peaks


def children(process):
    return subprocess.run(["pgrep", "-P", str(process)], capture_output=True, text=True).stdout.split()


def speed(options, daemon):
    print_headings("Workload", "2 threads, s", "2 ranks, s", "Speed", "Of which start-up, s")
    for name in options.workloads:
        steps = daemon.steps_in(name, options.seconds)
        turns = []
        for _ in range(TURNS):
            threads, alone = timed(daemon.spend, name, "--steps", steps)
            ranks, shared = timed(daemon.spend, name, "--steps", steps, "--ranks", 2)
            if (alone["cost"], alone["top"]) != (shared["cost"], shared["top"]) or shared["threads"] != 2:
                raise RuntimeError(f"{name}: the ranks did another job than the threads")
            turns.append((threads, ranks))
        threads, ranks = map(statistics.median, zip(*turns))
        print_row(name, threads, ranks, f"{threads / ranks:.0%}", daemon.start_up_seconds(name))


def memory(options, daemon):
    print_headings("Workload", "Ranks", "First rank, MB", "Largest other, MB")
    for name in options.workloads:
        steps = daemon.steps_in(name, 2)
        for ranks in MEMORY_RANKS:
            job = daemon.spend(name, "--ranks", ranks, "--detach")["job"]
            while (shown := daemon.run("job", "show", job))["state"] in ("queued", "running"):
                if shown["steps"] >= steps:
                    break
                time.sleep(0.1)
            peaks = daemon.rank_peaks()
            daemon.run("job", "cancel", job)
            print_row(name, str(ranks), peaks.pop(0), max(peaks.values()))


def seconds_on_one_core(round_):
    return round_["serial"] + round_["slices"] * (round_["work"] + round_["merge"])


def seconds_on_cluster(round_, cores):
    """Slices run in waves. Their outputs reach the first rank and merge one at a time, with no overlap between
    the two, and the time that this takes is charged to the cores too. The totals then go down a binary tree."""
    hops = math.ceil(math.log2(cores / CORES_A_RANK))
    turn = round_["output"] / BYTES_A_SECOND + round_["merge"]
    wave = round_["work"] + turn + 2 * LATENCY
    slices = round_["slices"]
    merged = max((done // cores + 1) * wave + (slices - done) * turn for done in range(0, slices, cores))
    return round_["serial"] + merged + hops * (round_["totals"] / BYTES_A_SECOND + 3 * LATENCY)


def trace(options, daemon, name):
    real = daemon.spend(name, seconds=2)
    steps = real["steps"] / real["seconds"] / 2 * options.core_hours * 3600
    request = {"cost": "sum", "relative_error": 0, "seconds": 1e6, "steps": round(steps), "seed": 1}
    request |= {key: real[key] for key in ("estimator", "horizon")}
    command = [daemon.program.with_name("rounds"), f"{daemon.folder.name}/{name}.npz", json.dumps(request)]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def projection(options, daemon):
    for name in options.workloads:
        start_up = REMOTE_LAUNCH_SECONDS + daemon.start_up_seconds(name)
        rounds = trace(options, daemon, name)
        print(f"\n{name}: each row is a job that ends with that round. Start-up takes {start_up:.2g} s.")
        headings = "Core-minutes", "Slices", "Slice, s", "Merge, ms", "Output, MB", "Totals, MB"
        print_headings(*headings, *(f"{n} cores" for n in CORES))
        for count, alone in enumerate(itertools.accumulate(map(seconds_on_one_core, rounds)), 1):
            last = rounds[count - 1]
            shared = {n: start_up + sum(seconds_on_cluster(each, n) for each in rounds[:count]) for n in CORES}
            measured = last["slices"], last["work"], last["merge"] * 1e3, last["output"] / 1e6, last["totals"] / 1e6
            if alone > 60 and seconds_on_one_core(last) > alone / 4:  # not the short rounds that use up the steps
                print_row(alone / 60, *measured, *(f"{alone / n / shared[n]:.0%}" for n in CORES))


def main():
    parts = {part.__name__: part for part in (speed, memory, projection)}
    parser = arguments(__doc__, ["weak-glass-1024", "graph-16384x4"])
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=float, default=15, help="of each job that is timed")
    parser.add_argument("--core-hours", type=float, default=4, help="of the job that is projected")
    options = parser.parse_args()
    print(machine())
    with RankDaemon(options.build, threads=2, flags=["--rank-threads=1", f"--max-ranks={max(MEMORY_RANKS)}"]) as daemon:
        for name in options.workloads:
            daemon.load(name, options.seed)
        for part in options.parts:
            parts[part](options, daemon)


if __name__ == "__main__":
    main()
