"""Every command's wall time, and how time and memory grow with size and cores.

commands  each command on a small, a hub-ridden and a large dense model
python    the Python client, and so gRPC, on the same models
sizes     a million sparse units, 8,192 dense ones, and ten times the edges
threads   one daemon on many threads, beside as many daemons of one thread
"""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness import Daemon, arguments, machine, print_headings, print_row, timed

COSTS = {"linear": "mean", "quadratic": "(mean - 0.2)^2", "threshold": "mean >= {middle}"}
BUDGET = "--error 0.1 --time 5 --seed 1"


def small(rng):
    return {"weights": rng.normal(size=(10, 10)), "bias": rng.normal(size=10)}


def hubs(rng, n=2000, edges=20000):
    """Degrees fall as a power of rank, so a few units have hundreds of edges."""
    share = np.arange(1, n + 1) ** -0.7
    target, source = np.unique(rng.choice(n, (2, edges), p=share / share.sum()), axis=1)
    weight = rng.normal(size=len(source)) * 2 / np.sqrt(np.bincount(target)[target])
    return {"source": source, "target": target, "weight": weight, "bias": -np.bincount(target, weight, n) / 2}


def dense(rng, n=500):
    weights = rng.normal(size=(n, n)) * 2.5 / np.sqrt(n)
    return {"weights": weights, "bias": rng.normal(size=n) - weights.sum(1) / 2}


MODELS = {"10 units": small, "2,000 with hubs": hubs, "500 dense": dense}


def command_times(daemon, arrays):
    folder = daemon.folder.name
    np.savez(f"{folder}/net.npz", **arrays)

    def run(words, *more):
        seconds, result = timed(daemon.run, *words.split(), *more)
        return f"{seconds:.3g}" + ("" if result.get("converged", True) else " †")

    yield "`model import`", run(f"model import net {folder}/net.npz")
    yield "`model export`, CSV", run(f"model export net {folder}/net.csv")
    middle = np.mean(daemon.run("stats", "net", *BUDGET.split())["mean"])
    for estimator in "auto", "spmvd", "score", "adjoint", "mvd":
        for kind, cost in COSTS.items():
            yield f"`grad`, {estimator}, {kind}", run(f"grad net --estimator {estimator} {BUDGET} --cost",
                                                      cost.format(middle=middle))
    yield "`stats`", run(f"stats net {BUDGET}")
    yield "`diagnose`", run(f"diagnose net --cost mean {BUDGET}")
    yield "`sweep`, 5 points", run(f"sweep net --cost mean --beta 0.5:1:5 {BUDGET}")
    yield "`simulate`, 10,000 steps", run(f"simulate net --length 10000 --out {folder}/states.npz")
    yield "`data import` of those", run(f"data import states {folder}/states.npz")
    for task in "--minimize mean --penalty 0.01", "--match states", "--series states":
        yield f"`train {task.split()[0]}`, 10 iterations", run(f"train net {task} --iterations 10 --save t --seed 1")


def print_table(heading, columns):
    print_headings(heading, *MODELS)
    for cells in zip(*columns):
        print_row(cells[0][0], *(cell[1] for cell in cells))


def commands(options):
    rng = np.random.default_rng(options.seed)
    with Daemon(options.build) as daemon:
        print_table("Seconds (†: not converged)", [list(command_times(daemon, draw(rng))) for draw in MODELS.values()])
        daemon.run("model", "new", "ten", "--units", 10, "--family", "glass")
        times = [1e3 * timed(daemon.run, "grad", "ten", "--cost", "sum")[0] for _ in range(200)]
    print(f"\n`little grad` on 10 units, 200 times: median {np.median(times):.1f} ms, most {max(times):.1f} ms.")


def python(options):
    import little
    from scipy.sparse import coo_matrix

    def times(client, arrays):
        n, weights = len(arrays["bias"]), arrays.get("weights")
        if weights is None:
            weights = coo_matrix((arrays["weight"], (arrays["target"], arrays["source"])), (n, n))
        model = little.Model(weights, arrays["bias"])
        yield "`put_model`", timed(client.put_model, "net", model)[0]
        yield "`get_model`", timed(client.get_model, "net")[0]
        yield "`gradient`, stored", timed(client.gradient, "net", "mean", relative_error=0.1, seed=1)[0]
        yield "`gradient`, sent", timed(client.gradient, model, "mean", relative_error=0.1, seed=1)[0]
        yield "`stats`", timed(lambda: client.wait(client.submit("stats", "net", relative_error=0.1, seed=1)))[0]

    rng = np.random.default_rng(options.seed)
    with Daemon(options.build) as daemon:
        with little.Client(f"unix:{daemon.environment['LITTLE_HOME']}/little.sock") as client:
            print_table("Seconds", [list(times(client, draw(rng))) for draw in MODELS.values()])


def sizes(options):
    print_headings("Model", "Seconds", "Relative error", "Converged", "Peak MB")
    for design, budget in (("--units 1000000 --family graph --strength 0.6", "--error 0.1 --time 300"),
                           ("--units 8192 --family glass --strength 0.5", "--error 0.3 --time 300")):
        with Daemon(options.build) as daemon:
            daemon.run("model", "new", "net", "--field", 0.5, "--seed", options.seed, *design.split())
            seconds, result = timed(daemon.run, "grad", "net", "--cost", "mean", "--seed", 1, *budget.split())
            print_row(design, seconds, result["relative_error"], str(result["converged"]), daemon.peak_megabytes())
    print_headings("Units of 4 inputs", "Microseconds a step of one chain", "Over the last")
    with Daemon(options.build) as daemon:
        last = np.nan
        for units in 1600, 16000, 160000:
            daemon.run("model", "new", "net", "--units", units, "--family", "graph", "--seed", options.seed)
            simulate = "simulate net --chains 128 --length 1 --burn-in".split()
            brief, long = (min(daemon.run(*simulate, steps)["seconds"] for _ in range(3))
                           for steps in (0, 10**8 // units))
            step = 1e6 * (long - brief) / (128 * (10**8 // units))
            print_row(units, step, step / last)
            last = step


def steps_a_second(options, name, daemons, threads):
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(daemons) as pool:
        started = [stack.enter_context(Daemon(options.build, threads=threads)) for _ in range(daemons)]
        costs = [daemon.load(name, options.seed) for daemon in started]
        budget = ["--error", 0, "--time", options.seconds, "--seed", 1]
        results = pool.map(lambda daemon, cost: daemon.run("grad", name, "--cost", f"@{cost}", *budget), started, costs)
        return sum(result["steps"] / result["seconds"] for result in results)


def threads(options):
    print_headings("Workload", "Threads", "One daemon, steps a second", "A daemon a thread", "Share")
    for name in options.workloads:
        for count in options.threads:
            together, apart = steps_a_second(options, name, 1, count), steps_a_second(options, name, count, 1)
            print_row(name, count, together, apart, f"{together / apart:.0%}")


def main():
    parts = {part.__name__: part for part in (commands, python, sizes, threads)}
    parser = arguments(__doc__, ["glass-64", "weak-glass-1024", "graph-16384x4"])
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--threads", type=int, nargs="+", default=[len(os.sched_getaffinity(0))])
    parser.add_argument("--seconds", type=float, default=5, help="of each run on threads")
    options = parser.parse_args()
    print(machine())
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
