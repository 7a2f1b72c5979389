"""The real command line, for the tests of files."""

import json
import subprocess

import numpy as np
import pytest

from little._wire import gather

# Not symmetric, with a diagonal, and with names out of order: any misreading changes it.
WEIGHTS = np.array([[0.5, 0, -2.25, 0], [1, 0, 0, 3], [0, 0.125, -1, 0], [7, 0, 1.5, 0]])
NAMES = ["zeta", "NA", "béta 2", "5-HT"]


@pytest.fixture(autouse=True)
def folder(client, tmp_path, monkeypatch):
    """Each test runs in an empty folder, beside a daemon."""
    monkeypatch.chdir(tmp_path)


def run(*arguments, prefix=()):
    return subprocess.run([*prefix, "little", *map(str, arguments), "--json"], capture_output=True, text=True)


def succeed(*arguments):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, prefix=()):
    done = run(*arguments, prefix=prefix)
    assert done.returncode == 2 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def imported(path, *flags):
    """The model's arrays as NumPy reads them from an export, with `weights` even when it is sparse."""
    succeed("model", "import", "file", path, *flags)
    succeed("model", "export", "file", "exported.npz")
    with np.load("exported.npz") as file:
        model = dict(file)
    if "weight" in model:
        model["weights"] = np.zeros((len(model["names"]),) * 2)
        model["weights"][model["target"], model["source"]] = model["weight"]
        if model["undirected"]:
            model["weights"][model["source"], model["target"]] = model["weight"]
    return model


def in_order(model, names):
    order = [list(model["names"]).index(name) for name in names]
    assert len(order) == len(model["names"])
    return model["weights"][np.ix_(order, order)]


def stored_data(client, path, *flags):
    succeed("data", "import", "file", path, *flags)
    return gather(client._daemon.ask("ReadItem", kind="DATA", name="file"))[1]
