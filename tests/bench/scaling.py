"""Draws the plots of docs/estimators.md from `little compare`, and prints the slope of each line in logarithms."""

import argparse
from pathlib import Path
from typing import Callable, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from harness import Daemon, print_headings, print_row

# Estimator, directions and control variate.
LINES = {
    "plain SP-MVD": ("spmvd", "weights", "off"),
    "plain score": ("score", "", "off"),
    "spmvd": ("spmvd", "units", "on"),
    "score": ("score", "", "on"),
    "mvd": ("mvd", "", "on"),
    "adjoint": ("adjoint", "", "on"),
}


class Study(NamedTuple):
    title: str
    axis: str
    values: tuple
    model: Callable


STUDIES = {
    "dense-size": Study(
        "Dense glass, strength 1", "units", (8, 16, 32, 64, 128), lambda n: f"glass --units {n} --field 0.5"
    ),
    "sparse-size": Study(
        "Graph of 4 inputs a unit, strength 0.6",
        "units",
        (32, 128, 512, 2048),
        lambda n: f"graph --units {n} --strength 0.6 --field 0.5",
    ),
    "strength": Study(
        "Dense glass of 32 units",
        "strength",
        (0.125, 0.25, 0.5, 1, 2),
        lambda s: f"glass --units 32 --strength {s} --field 0.5",
    ),
    "degree": Study(
        "Graph of 256 units, strength 1",
        "inputs a unit",
        (2, 4, 8, 16, 32),
        lambda k: f"graph --units 256 --degree {k} --field 0.5",
    ),
    "criticality": Study(
        "Ferromagnet of 128 units, critical at strength 1",
        "1 - strength",
        (0.8, 0.4, 0.2, 0.1, 0.05),
        lambda gap: f"ferromagnet --units 128 --strength {1 - gap}",
    ),
}


def measure(daemon, study, options):
    """Relative variances and whether they can be trusted, as [value, line]."""
    variances, trusted = [], []
    for value in study.values:
        daemon.run("model", "new", "net", "--coding", "pm1", "--seed", 1, "--family", *study.model(value).split())
        result = daemon.run("compare", "net", "--cost", "mean", "--seed", 1, "--steps", options.steps)
        rows = {(row["estimator"], row["directions"], row["control_variate"]): row for row in result["estimators"]}
        variances.append([rows[key]["relative_variance"] or np.nan for key in LINES.values()])
        trusted.append([result["converged"] and not rows[key]["note"] for key in LINES.values()])
    return np.array(variances), np.array(trusted)


def draw(path, study, variances, trusted):
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    values = np.array(study.values)
    for label, line, sure in zip(LINES, variances.T, trusted.T):
        (drawn,) = axes.loglog(values, np.where(sure, line, np.nan), "o-", label=label, markersize=4)
        axes.loglog(values[~sure], line[~sure], "x", color=drawn.get_color())
    axes.set(title=study.title, xlabel=study.axis, ylabel="variance of a sample / ‖gradient‖²")
    axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "little"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def slope(values, line, sure):
    return f"{np.polyfit(np.log(values)[sure], np.log(line[sure]), 1)[0]:.1f}" if sure.sum() > 2 else "-"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build")
    parser.add_argument("--folder", type=Path, default=Path("docs/plots"))
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--steps", type=int, default=10**8, help="the budget of each comparison")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with Daemon(options.build) as daemon:
        for name in options.studies:
            study = STUDIES[name]
            variances, trusted = measure(daemon, study, options)
            draw(options.folder / f"{name}.svg", study, variances, trusted)
            print_headings(f"{study.title}: {study.axis}", *LINES)
            for value, row, sure in zip(study.values, variances, trusted):
                print_row(f"{value:g}", *(cell if good else f"({cell:.3g})" for cell, good in zip(row, sure)))
            print_row("**Power**", *(slope(study.values, *line) for line in zip(variances.T, trusted.T)))


if __name__ == "__main__":
    main()
