"""Holds the data behind the page against NumPy. tests/system/web.c runs it in a folder with a daemon."""

import base64
import json
import os
import subprocess
import urllib.parse
import urllib.request

import numpy as np

random = np.random.default_rng(1)


def little(line):
    done = subprocess.run(f"little {line} --json", shell=True, capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout)


def ask(path, **query):
    url = f"{os.environ['BASE']}data/{path}?{urllib.parse.urlencode(query | {'token': os.environ['SECRET']})}"
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url))


def unpack(text, dtype):
    return np.frombuffer(base64.b64decode(text), dtype)


def gradient_of(name, **arrays):
    np.savez(name, **arrays)
    little(f"model import {name} {name}.npz")
    result = little(f"grad {name} --cost mean --estimator score --horizon 2 --error 0.3 --seed 1 --out out.npz")
    assert result["top"][0]["value"] and result["top"][0]["stderr"]
    return result["job"], dict(np.load("out.npz"))


def check_dense():
    weights = random.normal(0, 0.02, (322, 322)) * (random.random((322, 322)) < 0.5)
    job, out = gradient_of("dense", weights=weights)
    values, errors = out["weights"], out["weights_stderr"]
    whole = ask("heat-map", job=job)
    largest = abs(values).reshape(161, 2, 161, 2).max((1, 3))
    assert np.allclose(abs(unpack(whole["cells"], "f4")[::2]), largest.ravel(), rtol=1e-6, atol=0)
    assert whole["clear"] == (abs(values) > 1.96 * errors).sum() and whole["targets"][-1] == ["x320", "x321"]
    part = unpack(ask("heat-map", job=job, row=300, column=7, span=20)["cells"], "f4").reshape(20, 20, 2)
    assert (part == np.stack([values, errors], 2)[300:320, 7:27].astype("f4")).all()

    for order, key in {"size": abs(values), "value": values, "stderr": errors, "parameter": weights}.items():
        for rising, sign in [("", -1), ("1", 1)]:
            rows = ask("ranking", job=job, order=order, rising=rising, limit=40)["rows"]
            expected = np.argsort(sign * key.ravel(), kind="stable")[:40]
            assert [row["target"] + row["source"] for row in rows] == [f"x{i // 322}x{i % 322}" for i in expected]
            assert [row["value"] for row in rows] == list(values.ravel()[expected])
    touches = np.add.outer(*[np.arange(322) == 321] * 2)
    assert ask("ranking", job=job, filter="X321", existing=1)["matching"] == (touches & (weights != 0)).sum()
    assert ask("ranking", job=job, biases=1, order="value")["rows"][0]["value"] == out["bias"].max()

    little("model delete dense")
    assert "parameter" not in ask("ranking", job=job, existing=1)["rows"][0]


def check_undirected():
    job, out = gradient_of("chain", source=[0, 1], target=[1, 2], weight=[0.5, -1.0], undirected=True)
    first, second = out["weight"].astype("f4")
    expected = [np.nan, first, np.nan, first, np.nan, second, np.nan, second, np.nan]
    assert np.array_equal(unpack(ask("heat-map", job=job)["cells"], "f4")[::2], expected, equal_nan=True)
    assert ask("ranking", job=job)["matching"] == 2


def check_classifier():
    np.save("images", random.random((64, 4, 6)))
    np.save("labels", np.arange(64) % 2)
    little("data import images images.npy --labels labels.npy")
    little("model new net --like images --units 5 --seed 1")
    job = little("train net --classify images --iterations 50 --save taught --out curves.npz")["job"]
    little("model export taught taught.npz")
    weights = np.load("taught.npz")["classifier_input"]
    order = np.argsort(-np.linalg.norm(weights, axis=1))
    pictures = ask("pictures", model="taught")
    assert (pictures["height"], pictures["width"], pictures["names"]) == (4, 6, [f"x{i}" for i in order])
    assert np.allclose(unpack(pictures["pixels"], "f4"), (weights / abs(weights).max(1)[:, None])[order].ravel())

    objective = np.load("curves.npz")["objective"]
    for seen in [0, 20, len(objective)]:
        curves = ask("curves", job=job, seen=seen)
        assert (curves["points"], curves["first"]) == (len(objective), seen)
        assert (unpack(curves["buckets"], "f8").reshape(-1, 30)[:, 4] == objective[seen:]).all()


check_dense()
check_undirected()
check_classifier()
