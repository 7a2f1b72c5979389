"""The benchmark networks, generated from a seed.

    python3 workloads.py FOLDER [SEED]     writes NAME.npz for each; `little model import` reads them

Units are 0/1. A dense file holds `weights` (row = target); a sparse one holds `source`, `target`
and `weight`. Both hold `bias` and `cost_linear`, the coefficients of the cost.
"""

import sys
from pathlib import Path

import numpy as np


def from_spins(rng, field, coupling):
    """A dense network from its description in +-1 units."""
    return {"weights": 4 * coupling, "bias": 2 * (field - coupling.sum(1))} | random_cost(rng, len(field))


def from_spin_edges(rng, field, source, target, coupling):
    bias = 2 * (field - np.bincount(target, coupling, len(field)))
    edges = {"source": source, "target": target, "weight": 4 * coupling, "bias": bias}
    return edges | random_cost(rng, len(field))


def random_cost(rng, n):
    return {"cost_linear": rng.normal(size=n) / np.sqrt(n)}


def glass(rng, n, beta):
    """Asymmetric Sherrington-Kirkpatrick couplings."""
    return from_spins(rng, beta * rng.uniform(-0.5, 0.5, n), beta * rng.normal(size=(n, n)) / np.sqrt(n))


def ferromagnet(rng, n, beta):
    """Mostly excitatory couplings, below the critical beta of about 1.11."""
    coupling = 1 / n + 0.1 * rng.normal(size=(n, n)) / np.sqrt(n)
    return from_spins(rng, beta * rng.uniform(-0.5, 0.5, n), beta * coupling)


def random_graph(rng, n, degree, strength):
    source = np.concatenate([rng.choice(n, degree, replace=False) for _ in range(n)])
    target = np.repeat(np.arange(n), degree)
    return from_spin_edges(rng, rng.uniform(-0.5, 0.5, n), source, target, strength * rng.normal(size=n * degree))


def lattice(rng, side, strength):
    grid = np.arange(side * side).reshape(side, side)
    source = np.stack([np.roll(grid, shift, axis).ravel() for axis in (0, 1) for shift in (1, -1)], 1).ravel()
    target = np.repeat(grid.ravel(), 4)
    return from_spin_edges(rng, rng.uniform(-0.5, 0.5, side**2), source, target, np.full(len(source), strength))


WORKLOADS = {
    "glass-16": lambda rng: glass(rng, 16, 1.0),
    "glass-64": lambda rng: glass(rng, 64, 1.0),
    "glass-256": lambda rng: glass(rng, 256, 1.0),
    "weak-glass-1024": lambda rng: glass(rng, 1024, 0.5),
    "ferromagnet-256": lambda rng: ferromagnet(rng, 256, 0.9),
    "graph-1024x16": lambda rng: random_graph(rng, 1024, 16, 0.25),
    "strong-graph-1024x4": lambda rng: random_graph(rng, 1024, 4, 0.7),
    "lattice-1024": lambda rng: lattice(rng, 32, 0.3),
    "graph-16384x4": lambda rng: random_graph(rng, 16384, 4, 0.3),
}

# Other sizes and strengths, to show that what is tuned on the nine carries over.
OTHERS = {
    "glass-40": lambda rng: glass(rng, 40, 1.6),
    "ferromagnet-100": lambda rng: ferromagnet(rng, 100, 1.05),
    "graph-3000x8": lambda rng: random_graph(rng, 3000, 8, 0.4),
    "strong-graph-500x2": lambda rng: random_graph(rng, 500, 2, 1.2),
    "lattice-400": lambda rng: lattice(rng, 20, 0.4),
}


def write(folder, name, seed):
    every = WORKLOADS | OTHERS
    path = Path(folder) / f"{name}.npz"
    np.savez(path, **every[name](np.random.default_rng([seed, list(every).index(name)])))
    return path


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for workload in WORKLOADS:
        write(sys.argv[1], workload, int(sys.argv[2]) if len(sys.argv) > 2 else 0)
