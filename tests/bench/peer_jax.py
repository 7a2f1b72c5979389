"""What a user would write instead: likelihood-ratio gradients (Baxter and Bartlett's GPOMDP) in JAX.

    python peer_jax.py WORKLOAD.npz [SECONDS]      prints one line of JSON

`steps_per_second` is plain simulation. `gpomdp` and `gpomdp_control_variate` are seconds to 1%
relative error, projected as variance x time from a short run; the second adds Little's control
variate, as an expert might. The peer gets the benefit of every doubt: compilation and burn-in
are not timed, it takes the better of its batch sizes and generators, and its horizon is the shortest
that linear response allows, with the bias that this leaves (often over 1%) not counted.
"""

import json
import sys
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

WINDOW = 128
GENERATORS = ("threefry2x32", "rbg")


class Network:
    """States are (chains, n) for a dense network and (n, chains) for a sparse one: the faster way."""

    def __init__(self, case):
        self.bias, self.cost = (jnp.asarray(case[key], jnp.float32) for key in ("bias", "cost_linear"))
        self.n, self.dense = len(self.bias), "weights" in case
        self.unit_axis = 1 if self.dense else 0
        if self.dense:
            self.weights = jnp.asarray(case["weights"], jnp.float32)
        else:
            assert (case["target"].reshape(self.n, -1).T == np.arange(self.n)).all(), "needs equal in-degrees"
            self.source = jnp.asarray(case["source"].reshape(self.n, -1))
            self.weights = jnp.asarray(case["weight"].reshape(self.n, -1), jnp.float32)

    def per_unit(self, vector):
        return vector if self.dense else vector[:, None]

    def p(self, x):
        if self.dense:
            return jax.nn.sigmoid(x @ self.weights.T + self.bias)
        columns = range(self.source.shape[1])
        field = sum(self.weights[:, k, None] * x[self.source[:, k]] for k in columns)
        return jax.nn.sigmoid(field + self.bias[:, None])

    def pull_back(self, vector):
        if self.dense:
            return vector @ self.weights
        return jnp.zeros(self.n).at[self.source].add(vector[:, None] * self.weights)

    def outer(self, credit, x):
        if self.dense:
            credit, x = credit.reshape(-1, self.n), x.reshape(-1, self.n)
            return jnp.column_stack([credit.T @ x, credit.sum(0)])
        columns = [(credit * x[:, self.source[:, k]]).sum((0, 2)) for k in range(self.source.shape[1])]
        return jnp.column_stack([*columns, credit.sum((0, 2))])

    def start(self, chains):
        return jnp.zeros((chains, self.n) if self.dense else (self.n, chains))

    def run(self, x, key, steps, keep):
        def step(x, key):
            p = self.p(x)
            y = (jax.random.uniform(key, x.shape) < p).astype(jnp.float32)
            return y, (x, p, y) if keep else None

        return jax.lax.scan(step, x, jax.random.split(key, steps))


def gradient(net, horizon, lam, baseline, x, key):
    x, (before, p, after) = net.run(x, key, WINDOW + horizon, keep=True)
    lam, axis = net.per_unit(lam), net.unit_axis + 1
    cost = (net.per_unit(net.cost) * before + lam * (p - before)).sum(axis) - baseline
    running = jnp.cumsum(cost, 0)
    future = jnp.expand_dims(running[horizon:] - running[:WINDOW], axis)
    before, p, after = before[:WINDOW], p[:WINDOW], after[:WINDOW]
    credit = p * (1 - p) * lam + (after - p) * future
    return x, net.outer(credit, before) / future.size


def linear_response(net, p):
    """The control variate, and the fewest steps that leave out under 1% of it."""
    q, terms = (p * (1 - p)).mean((0, 2 - net.unit_axis)), [net.cost]
    while jnp.linalg.norm(terms[-1]) > 1e-4 * jnp.linalg.norm(net.cost):
        terms.append(net.pull_back(q * terms[-1]))
    partial_sums = np.cumsum(terms, 0)
    missing = np.linalg.norm(partial_sums - partial_sums[-1], axis=1) / np.linalg.norm(partial_sums[-1])
    return jnp.asarray(partial_sums[-1]), int(np.argmax(missing < 0.01)) + 1


def repeat(advance, x, seconds, generator):
    """Results of `advance` for about `seconds`, and the time of one call."""
    keys = iter(jax.random.split(jax.random.key(0, impl=generator), 20_000))
    x, _ = jax.block_until_ready(advance(x, next(keys)))
    results, spent = [], 0.0
    while len(results) < 4 or spent < seconds:
        key = jax.block_until_ready(next(keys))
        started = time.perf_counter()
        x, result = jax.block_until_ready(advance(x, key))
        spent += time.perf_counter() - started
        results.append(result)
    return results, spent / len(results)


def measure(case, seconds):
    net, steps, rounds = Network(case), [], {"gpomdp": [], "gpomdp_control_variate": []}
    for chains in (max(8, 2**14 // net.n), max(32, 2**17 // net.n)):
        simulate = jax.jit(partial(net.run, steps=WINDOW, keep=False))
        x, _ = simulate(net.start(chains), jax.random.key(1))
        duration, generator = min((repeat(simulate, x, seconds / 16, name)[1], name) for name in GENERATORS)
        steps.append(chains * WINDOW / duration)
        p = net.run(x, jax.random.key(2), WINDOW, keep=True)[1][1]
        lam, horizon = linear_response(net, p)
        baseline = (p * net.per_unit(net.cost)).sum() / (WINDOW * chains)
        for name, (length, control) in zip(rounds, [(horizon, 0 * lam), (max(2, (horizon + 1) // 2), lam)]):
            advance = jax.jit(partial(gradient, net, length, control, baseline))
            results, duration = repeat(advance, x, seconds / 5, generator)
            results = np.asarray(results)
            variance = results.var(0, ddof=1).sum()
            rounds[name].append((variance * duration, (results.mean(0) ** 2).sum() - variance / len(results)))
    norm_squared = rounds["gpomdp_control_variate"][-1][1]
    times = {name: float(min(cost for cost, _ in runs) / norm_squared / 0.01**2) for name, runs in rounds.items()}
    return {"steps_per_second": max(steps), "horizon": horizon, "gradient_norm": float(norm_squared) ** 0.5} | times


if __name__ == "__main__":
    print(json.dumps(measure(np.load(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 5.0)))
