"""The daemon's one-call exact gradient, as a Python service would write it: grpcio, NumPy and SQLite.

It reads the stored model, takes the gradient of the long-run sum, commits a row of history, and replies."""

import json
import os
import sqlite3
import sys
import threading
import time
from concurrent import futures
from pathlib import Path

import grpc
import numpy as np

import rig


def exact_gradient(weights):
    units = len(weights)
    states = (np.arange(2 ** units)[:, None] >> np.arange(units) & 1).astype(float)
    field = states @ weights.T
    moves = np.exp(field @ states.T - np.logaddexp(0, field).sum(axis=1, keepdims=True))
    cost = states.sum(axis=1)
    fundamental = np.linalg.inv(np.eye(len(states)) - moves + 1)
    law = fundamental.sum(axis=0)
    value = fundamental @ cost
    on = 1 / (1 + np.exp(-field))
    credit = law[:, None] * (moves @ (value[:, None] * states) - on * (moves @ value)[:, None])
    return law @ cost, credit.T @ states, credit.sum(axis=0)


def serve(build, folder, workers):
    _, messages = rig.load_protocol(build)
    store, lock = sqlite3.connect(folder / "peer.db", check_same_thread=False), threading.Lock()
    store.executescript("""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        CREATE TABLE IF NOT EXISTS models (name TEXT PRIMARY KEY, units INTEGER, weights BLOB);
        CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, created REAL, request TEXT, summary TEXT)""")
    with store:
        store.executemany("REPLACE INTO models VALUES (?, ?, ?)",
                          [(f"n{units}", units, rig.weights_of(0, units).tobytes()) for units in range(1, 11)])

    def estimate(request, _):
        with lock:
            units, data = store.execute("SELECT units, weights FROM models WHERE name = ?", [request.model]).fetchone()
        weights = np.frombuffer(data).reshape(units, units)
        cost, by_weight, by_bias = exact_gradient(weights)
        summary = dict(model=request.model, estimator="exact", converged=True, cost=dict(value=cost), top=[
            dict(source=f"x{edge % units}", target=f"x{edge // units}", weight=weights.flat[edge],
                 value=by_weight.flat[edge]) for edge in np.argsort(-abs(by_weight), axis=None)[:10]],
            top_units=[dict(unit=f"x{unit}", value=by_bias[unit]) for unit in np.argsort(-abs(by_bias))[:10]])
        row = time.time(), json.dumps(dict(model=request.model, cost=request.cost)), json.dumps(summary)
        with lock, store:
            job = store.execute("INSERT INTO jobs VALUES (NULL, ?, ?, ?)", row).lastrowid
        return messages["little.v1.Gradient"](
            job=job, weights=by_weight.ravel().tolist(), bias=by_bias.tolist(), weights_stderr=[0.0] * units ** 2,
            bias_stderr=[0.0] * units, **summary)

    handler = grpc.unary_unary_rpc_method_handler(estimate, messages["little.v1.JobRequest"].FromString,
                                                  messages["little.v1.Gradient"].SerializeToString)
    server = grpc.server(futures.ThreadPoolExecutor(workers),
                         [grpc.method_handlers_generic_handler("little.v1.Little", {"EstimateGradient": handler})])
    server.add_insecure_port(f"unix:{folder}/peer.sock")
    server.start()
    print("ready", flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
