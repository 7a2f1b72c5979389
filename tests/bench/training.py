"""Accuracy and time of `little train --classify` on Fashion-MNIST.

peer     the default training beside the same one in JAX
parts    what each part of the method is worth
designs  larger networks

Little's time is that of the whole command, and its accuracy that of `little predict` on the test images.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np

from harness import Daemon, machine, print_headings, print_row

# The options of `model new`, and those of `train`.
PARTS = {
    "Plain SP-MVD": ("", "--directions weights --control-variate off"),
    "SP-MVD over the units, no control variate": ("", "--control-variate off"),
    "SP-MVD, the default": ("", ""),
    "`score`": ("", "--estimator score"),
    "`linearised`": ("", "--estimator linearised"),
    "SP-MVD, no recurrence": ("--feedforward", ""),
    "SP-MVD, `--readout units`": ("--readout units", ""),
}
DESIGNS = {
    "10,816 units in shared windows": (
        "--units 10816 --window 5 --stride 2 --shared --family graph --strength 0", "--epochs 45 --shift 1"),
}


def train(daemon, design, recipe, seed):
    daemon.run("model", "new", "net", "--like", "train", "--seed", seed, *design.split())
    started = time.perf_counter()
    daemon.run("train", "net", "--classify", "train", "--save", "trained", "--seed", seed, *recipe.split())
    seconds = time.perf_counter() - started
    return 100 * daemon.run("predict", "trained", "t10k", "--seed", seed)["accuracy"], seconds


def train_peer(options, seed):
    command = [options.jax, Path(__file__).with_name("classify_jax.py"), options.data, "--seed", str(seed)]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return 100 * result["accuracy"], result["seconds"]


def print_figures(name, figures):
    print_row(name, *(f"{value:.1f}" if place % 2 else f"{value:.2f}%" for place, value in enumerate(figures)))


def beside_peer(daemon, options):
    print_headings("Seed", "Accuracy", "Seconds", *(("JAX's accuracy", "JAX's seconds") if options.jax else ()))
    rows = []
    for seed in options.seeds:
        rows.append(train(daemon, "", "", seed) + (train_peer(options, seed) if options.jax else ()))
        print_figures(str(seed), rows[-1])
    print_figures("Mean", np.mean(rows, 0))


def compare(daemon, options, trainings):
    print_headings("Training", "Accuracy", "Seconds")
    for name, (design, recipe) in trainings.items():
        print_figures(name, np.mean([train(daemon, design, recipe, seed) for seed in options.seeds], 0))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", choices=("peer", "parts", "designs"), default="peer")
    parser.add_argument("--build", default="build", help="the folder that holds little and littled")
    parser.add_argument("--jax", default="", help="a Python that has JAX; without it the peer is left out")
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--kernel", choices=("portable", "avx2", "avx512"))
    options = parser.parse_args()
    with Daemon(options.build, options.kernel) as daemon:
        for name in ("train", "t10k"):
            daemon.run("data", "import", name, options.data / f"{name}-images-idx3-ubyte.gz",
                       "--labels", options.data / f"{name}-labels-idx1-ubyte.gz")
        if options.table == "peer":
            beside_peer(daemon, options)
        else:
            compare(daemon, options, PARTS if options.table == "parts" else DESIGNS)
        print(f"\n{machine()}, {daemon.status['kernel']}. The daemon's peak was {daemon.peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
