"""What a user would write instead of `little train --classify`: the same training in JAX.

    python classify_jax.py FOLDER [--seed N] [--epochs N]      prints one line of JSON

FOLDER holds Fashion-MNIST's four files. The network, estimator (SP-MVD over the units, with the control
variate), optimiser and rates are Little's defaults. The peer gets the benefit of every doubt: reading and
scaling the images, compiling and the final accuracy are not timed, it takes the faster of two generators, and
it keeps the shortest burn-in and horizon that Little would use.
"""

import argparse
import gzip
import json
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

UNITS, CLASSES, BATCH, BURN_IN, LOOKS = 256, 10, 256, 2, 32
RATE, MEAN_PULL, SQUARE_PULL, LENGTH_PULL, CLIP, DAMPING = 0.01, 0.1, 0.01, 0.05, 4, 1e-3
PACES = {"input": 1.0, "weights": 0.1, "bias": 1.0, "readout": 0.2, "readout_bias": 0.2}


def read(folder, name):
    images, labels = (gzip.decompress((folder / f"{name}-{kind}-ubyte.gz").read_bytes())
                      for kind in ("images-idx3", "labels-idx1"))
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784), np.frombuffer(labels, np.uint8, offset=8)


def untrained(key):
    first, second = jax.random.split(key)
    return {"input": 0.2 * 12**0.5 * (jax.random.uniform(first, (784, UNITS)) - 0.5),
            "weights": jnp.zeros((UNITS, UNITS)), "bias": jnp.zeros(UNITS),
            "readout": (12 / UNITS) ** 0.5 * (jax.random.uniform(second, (UNITS, CLASSES)) - 0.5),
            "readout_bias": jnp.zeros(CLASSES)}


def draw(key, chances):
    """States are -1/2 and +1/2."""
    return jnp.where(jax.random.uniform(key, chances.shape) < chances, 0.5, -0.5)


def logits(net, state):
    return state @ net["readout"] + net["readout_bias"]


def gradient(net, images, labels, key):
    keys = iter(jax.random.split(key, BURN_IN + 3))
    drive, wanted = images @ net["input"] + net["bias"], jax.nn.one_hot(labels, CLASSES)

    def chances(state):
        return jax.nn.sigmoid(state @ net["weights"] + drive)

    def residual(state):
        cost = -(jax.nn.log_softmax(logits(net, state)) * wanted).sum(1)
        return cost + (lam * (chances(state) - 0.5 - state)).sum(1)

    state = draw(next(keys), jnp.full_like(drive, 0.5))
    for _ in range(BURN_IN):
        p = chances(state)
        state = draw(next(keys), p)
    lam = (jax.nn.softmax(logits(net, p - 0.5)) - wanted) @ net["readout"].T
    lam += (p * (1 - p) * lam) @ net["weights"].T
    p = chances(state)
    plus, minus = draw(next(keys), p), draw(next(keys), p)
    credit = (p * (1 - p) * lam + (plus - minus) / 2 * (residual(plus) - residual(minus))[:, None]) / BATCH
    errors = (jax.nn.softmax(logits(net, state)) - wanted) / BATCH
    return {"input": images.T @ credit, "weights": state.T @ credit, "bias": credit.sum(0),
            "readout": state.T @ errors, "readout_bias": errors.sum(0)}


def descend(carried, slopes, iterations):
    net, mean, square, usual, done = carried
    length = jnp.sqrt(sum((slope**2).sum() for slope in slopes.values()))
    clipped = jnp.where(done, jnp.minimum(length, CLIP * usual), length)
    usual += jnp.where(done, LENGTH_PULL, 1) * (clipped - usual)
    root_share = jnp.sqrt(1 - (1 - SQUARE_PULL) ** (done + 1))
    rate = RATE * (1 + jnp.cos(jnp.pi * done / iterations)) / 2 * root_share / (1 - (1 - MEAN_PULL) ** (done + 1))
    floor = DAMPING * usual / sum(slope.size for slope in slopes.values()) ** 0.5 * root_share
    slopes = {name: slope * (clipped / length) for name, slope in slopes.items()}
    mean = {name: old + MEAN_PULL * (slopes[name] - old) for name, old in mean.items()}
    square = {name: old + SQUARE_PULL * (slopes[name] ** 2 - old) for name, old in square.items()}
    net = {name: old - rate * PACES[name] * mean[name] / (jnp.sqrt(square[name]) + floor) for name, old in net.items()}
    return net, mean, square, usual, done + 1


@jax.jit
def train(carried, images, labels, batches, key, iterations):
    def iterate(carried, batch):
        rows, key = batch
        return descend(carried, gradient(carried[0], images[rows], labels[rows], key), iterations), None

    return jax.lax.scan(iterate, carried, (batches, jax.random.split(key, len(batches))))[0]


@jax.jit
def accuracy(net, images, labels, key):
    drive = images @ net["input"] + net["bias"]

    def look(state, key):
        state = draw(key, jax.nn.sigmoid(state @ net["weights"] + drive))
        return state, jax.nn.softmax(logits(net, state))

    looks = jax.lax.scan(look, jnp.zeros_like(drive), jax.random.split(key, 2 * BURN_IN + LOOKS))[1]
    return (looks[2 * BURN_IN:].mean(0).argmax(1) == labels).mean()


def timed(*arguments):
    compiled = train.lower(*arguments).compile()
    started = time.perf_counter()
    net = jax.block_until_ready(compiled(*arguments))[0]
    return time.perf_counter() - started, net


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=20)
    options = parser.parse_args()
    (images, labels), (tests, answers) = read(options.folder, "train"), read(options.folder, "t10k")
    centre, scale = images.mean(0), 1 / np.ptp(images, axis=0)
    images, tests = (jnp.asarray((raw - centre) * scale, jnp.float32) for raw in (images, tests))
    random = np.random.default_rng(options.seed)
    rows = np.concatenate([random.permutation(len(labels)) for _ in range(options.epochs)])
    batches = jnp.asarray(rows[:len(rows) // BATCH * BATCH].reshape(-1, BATCH))
    net = untrained(jax.random.key(options.seed))
    zeros = jax.tree.map(jnp.zeros_like, net)
    start = (net, zeros, zeros, jnp.float32(0), jnp.float32(0)), images, jnp.asarray(labels, jnp.int32)
    keys = [jax.random.key(options.seed, impl=name) for name in ("threefry2x32", "rbg")]
    key = min(keys, key=lambda key: timed(*start, batches[:100], key, len(batches))[0])
    seconds, net = timed(*start, batches, key, len(batches))
    print(json.dumps({"seconds": seconds, "accuracy": float(accuracy(net, tests, answers, key))}))


if __name__ == "__main__":
    main()
