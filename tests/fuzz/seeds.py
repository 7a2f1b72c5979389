"""Writes the first inputs of each fuzz target: seeds.py FOLDER."""

import gzip
import io
import sys
from pathlib import Path

import numpy as np


def npy(values, dtype=None, order="C"):
    file = io.BytesIO()
    np.save(file, np.array(values, dtype, order=order))
    return file.getvalue()


def members(**arrays):
    return [name.encode() + b" " + npy(values) for name, values in arrays.items()]


SQUARE, BITS, MARKET = [[0, 1.5], [1.5, 2]], [[0, 1], [1, 1], [0, 0]], "%%MatrixMarket matrix "
SEEDS = {
    "model": [
        ["source,target,weight\na,b,1.5\nb,'=c,-2\na,b,1\n", "unit,bias,coding,beta,undirected\na,1,01,1,FALSE\n"],
        ["Title\n\ntarget\\source;a;é\né;1,5;0\na;TRUE;2\n", "a,é\n1,2\n"],
        ['"a" "b"\n"1" 0 1\n"2" 1 0\n', '"x"\n"1" 2\n"2" 3\n'],
        ["# to from\r\n1 2\r\n3e+05 1\r\n", "1\n2\n3\n"],
        ["a b {'weight': 0.5}\nb c {}\n", "c 1\na 2\nb 3\nd 4\n"],
        [MARKET + 'coordinate real symmetric\n%little {"rows": "target", "undirected": true}\n2 2 1\n2 1 0.5\n'],
        [MARKET + 'array real general\n%little {"coding": "01", "beta": 1}\n%little {"unit": "a", "bias": 1}\n1 1\n3'],
        [gzip.compress(b"0 0.5\n0.5 0\n", mtime=0), npy([1, 2])],
        *([npy(SQUARE, dtype, "F")] for dtype in ["f2", ">f4", "g", ">i8", "?"]),
    ],
    "data": [
        ["time,a,b\n1,0,1\n2,1,1\n3,0,0\n", "label\ncat\nAnkle boot\ncat\n"],
        ["u;label\n0,5;dog\n-2;cat\n"],
        [",V1,V2\na,TRUE,FALSE\nb,TRUE,TRUE\n", ",0\n0,1\n1,2\n"],
        ["0011\n1010\n", npy([[0, 1], [1, 0]])],
        [npy(BITS, ">i2", "F"), npy(["a", "é", "a"])],
        [b"\0\0\x08\x03\0\0\0\2\0\0\0\1\0\0\0\2abcd", b"\0\0\x08\x01\0\0\0\2\1\0"],
    ],
    "archive": [
        members(weights=SQUARE, bias=[1, 2], names=["a", "é"], coding="pm1", beta=2, undirected=True, classifier_a=[1]),
        members(source=[0, 1, 0], target=[1, 0, 1], weight=[1, 2, 3.0], cost_linear=[1, 2], cost_quadratic=SQUARE),
        members(format=b"csr", shape=[2, 2], data=[1.0, 1], indices=[1, 0], indptr=[0, 1, 2]),
        members(format=b"coo", shape=[2, 2], data=[1.0], row=[1], col=[1]),
        members(J=SQUARE, H=[1, 2], coding="01"),
        members(X=BITS, y=[1, 0, 1], names=["a", "b"]),
    ],
    "cost": [
        [text] for text in ["a + 2*b - a*x0", "(mean - 0.2)^2 / 3", 'sum("AVA*", "a") >= 1', 'abs(mean) * "odd name"',
                            "max(a, min(b, 1e-3)) != (sum == 2)", "exp(a) + log(2 + b) - sqrt(2 + x0)"]
    ],
}

for target, inputs in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, files in enumerate(inputs):
        parts = [file.encode() if isinstance(file, str) else file for file in files]
        (folder / f"seed-{number}").write_bytes(b"\0" + b"\n--8<--\n".join(parts))
