"""What the benchmarks share: a daemon of their own, the real command line, and Markdown tables."""

import argparse
import json
import math
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import workloads


class Daemon:
    """A fresh daemon in a temporary home, for a `with` block."""

    def __init__(self, build, kernel=None, threads=None, flags=()):
        self.flags = [*flags, *([f"--threads={threads}"] if threads else [])]
        self.program = Path(build).resolve() / "little"
        self.folder = tempfile.TemporaryDirectory(prefix="little-bench-")
        self.environment = {key: value for key, value in os.environ.items() if key != "LITTLE_SERVER"}
        self.environment |= {"LITTLE_HOME": f"{self.folder.name}/home"} | ({"LITTLE_KERNEL": kernel} if kernel else {})

    def __enter__(self):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a killed run still stops its daemon
        self.process = subprocess.Popen([self.program.with_name("littled"), *self.flags], env=self.environment,
                                        stderr=subprocess.DEVNULL)
        while not Path(self.environment["LITTLE_HOME"], "little.sock").exists() and self.process.poll() is None:
            time.sleep(0.01)
        self.status = self.run("daemon", "status")
        return self

    def __exit__(self, *_):
        self.run("daemon", "stop")
        self.process.wait()
        self.folder.cleanup()

    def run(self, *arguments):
        command = [str(word) for word in (self.program, *arguments, "--json")]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"{' '.join(command)}: {done.stderr.strip()}")
        return json.loads(done.stdout or "null")

    def load(self, name, seed):
        """Imports a workload, and returns its file, which holds its cost too."""
        path = workloads.write(self.folder.name, name, seed)
        self.run("model", "import", name, path)
        return path

    def gradient(self, name, *arguments):
        """The summary, and all of the gradient as one vector."""
        folder = Path(self.folder.name)
        summary = self.run("grad", name, "--cost", f"@{folder / name}.npz", "--out", folder / "out.npz", *arguments)
        with np.load(folder / "out.npz") as arrays:
            return summary, np.append(arrays["weights" if "weights" in arrays else "weight"], arrays["bias"])

    def peak_megabytes(self):
        status = Path(f"/proc/{self.status['pid']}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def timed(function, *values, **named):
    """The seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = function(*values, **named)
    return time.perf_counter() - began, result


def arguments(description, default_workloads):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", default="build", help="the folder that holds little and littled")
    parser.add_argument("--seed", type=int, default=0, help="of the workloads")
    names = list(workloads.WORKLOADS | workloads.OTHERS)
    parser.add_argument("--workloads", nargs="+", choices=names, default=list(default_workloads), metavar="NAME")
    return parser


def machine():
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{found[1] if found else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def figure(value):
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if 1000 <= value < 1e7 else f"{value:.3g}"


def print_row(*cells):
    print("| " + " | ".join(figure(cell) for cell in cells) + " |", flush=True)


def print_headings(*headings):
    print()
    print_row(*headings)
    print("|---" * len(headings) + "|")


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
