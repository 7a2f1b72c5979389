"""Times `little model import` on CSV edge lists, from the file to the synced store, beside pandas.read_csv alone."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas

from harness import Daemon, machine, print_headings, print_row

# How the ends and the weights are written.
KINDS = {
    "numbers": ("{},{},{!r}\n", "numbered, 17 digits"),
    "short": ("{},{},{:.3f}\n", "numbered, 3 decimals"),
    "names": ("cell_{},cell_{},{:.6f}\n", "named, 6 decimals"),
    "quoted": ('"cell_{}","cell_{}",{:.15g}\n', "quoted names, as R writes"),
}


def write_edges(path, line, edges):
    """In no order, with 50 edges a unit."""
    rng = np.random.default_rng(edges)
    with open(path, "w") as file:
        file.write("source,target,weight\n")
        for start in range(0, edges, 10**6):
            count = min(10**6, edges - start)
            file.writelines(map(line.format, *rng.integers(edges // 50, size=(2, count)).tolist(),
                                rng.normal(size=count).tolist()))


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def import_once(daemon, path):
    """The time, and the client's peak megabytes."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", daemon.program, "model", "import", "edges", path],
                          env=daemon.environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stderr) / 1024


def measure(build, path, repeats):
    runs = []
    for _ in range(repeats):
        theirs = seconds(lambda: pandas.read_csv(path))
        with Daemon(build) as daemon:
            runs.append((*import_once(daemon, path), theirs, daemon.peak_megabytes()))
    return np.median(runs, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build", help="the folder that holds little and littled")
    parser.add_argument("--edges", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--keep", metavar="FOLDER", help="where to keep the files between runs")
    options = parser.parse_args()
    print(f"{machine()}; pandas {pandas.__version__}")
    print_headings("File", "Edges", "Little, s", "pandas, s", "Client, MB", "Daemon, MB")
    with tempfile.TemporaryDirectory() as scratch:
        Path(options.keep or scratch).mkdir(parents=True, exist_ok=True)
        for kind in options.kinds:
            for edges in options.edges:
                path = Path(options.keep or scratch, f"{kind}-{edges}.csv")
                if not path.exists():
                    write_edges(path, KINDS[kind][0], edges)
                ours, client, theirs, daemon = measure(options.build, path, options.repeats)
                print_row(KINDS[kind][1], f"{edges:,}", ours, theirs, client, daemon)


if __name__ == "__main__":
    main()
