"""Files that NumPy and SciPy write, read through the command line; and their reading of Little's."""

import gzip
import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from cli import NAMES, WEIGHTS, folder, imported, refusal, stored_data, succeed  # noqa: F401

BITS = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 1], [0, 0, 1]])
WITHIN_A_GIGABYTE = ["prlimit", "--as=1000000000"]


def gzipped(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    return f"{path}.gz"


@pytest.mark.parametrize("kind", "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 g".split())
def test_any_numeric_type_byte_order_and_layout(kind):
    top = np.iinfo(kind).max // 9 if np.dtype(kind).kind in "iu" else 0.1
    values = (np.arange(9.).reshape(3, 3) - 4 * (kind[0] != "u")) * min(top, 1e11)
    for byte_order, order in ["<C", ">F"]:
        array = values.astype(np.dtype(kind).newbyteorder(byte_order), order=order)
        np.save("w.npy", array)
        assert_array_equal(imported("w.npy", "--rows", "target")["weights"], array.astype(float))


def test_own_arrays_whether_compressed_or_gzipped():
    arrays = {"weights": WEIGHTS, "bias": np.arange(4), "names": np.array(NAMES, ">U9"), "coding": "pm1", "beta": 0.5}
    np.savez("plain.npz", **arrays, other=np.array([{}]))
    np.savez_compressed("packed.npz", **arrays)
    for path in ["plain.npz", "packed.npz", gzipped("plain.npz")]:
        model = imported(path)
        for name, array in arrays.items():
            assert_array_equal(model[name], array)


def test_couplings_need_their_coding_and_direction():
    np.savez("w.npz", J=WEIGHTS, H=np.arange(4).reshape(4, 1))
    assert "--coding" in refusal("model", "import", "m", "w.npz", "--rows", "source")
    assert "--rows" in refusal("model", "import", "m", "w.npz", "--coding", "pm1")
    model = imported("w.npz", "--coding", "pm1", "--rows", "source", "--scale", "2")
    assert_array_equal(model["weights"], 2 * WEIGHTS.T)
    assert_array_equal(model["bias"], np.arange(4))


@pytest.mark.parametrize("storage", ["csr", "csc", "coo"])
def test_sparse_matrices(storage):
    scipy.sparse.save_npz("w.npz", scipy.sparse.coo_matrix(WEIGHTS).asformat(storage))
    assert "--rows" in refusal("model", "import", "m", "w.npz")
    model = imported("w.npz", "--rows", "target")
    assert_array_equal(model["weights"], WEIGHTS)
    assert len(model["weight"]) == np.count_nonzero(WEIGHTS)


@pytest.mark.parametrize("storage", [np.array, scipy.sparse.coo_matrix])
@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS + WEIGHTS.T, WEIGHTS - WEIGHTS.T])
def test_matrix_market_both_ways(storage, weights):
    scipy.io.mmwrite("w.mtx", storage(weights))
    flags = ["--undirected"] if (weights == weights.T).all() else ["--rows", "target"]
    assert_array_equal(imported(gzipped("w.mtx"), *flags)["weights"], weights)
    succeed("model", "export", "file", "back.mtx")
    assert_array_equal(scipy.sparse.coo_matrix(scipy.io.mmread("back.mtx")).toarray(), weights)


@pytest.mark.parametrize("arrays, cause", [
    ({"weights": np.ones((2, 3))}, "2 rows and 3 columns"),
    ({"weights": [[0, np.nan], [0, 0]]}, "[0, 1] is NaN"),
    ({"weights": np.eye(2, dtype=complex)}, "neither real numbers nor text"),
    ({"weights": np.eye(2), "bias": [1, 2, 3]}, "3 values, but the model has 2 units"),
    ({"weights": np.eye(2), "names": np.array(["a", "b"], object)}, ".astype(str)"),
    ({"source": [0, 2], "target": [1, 0], "weight": [1, 1], "bias": [0, 0]}, "there are 2 units"),
    ({"source": [0.5], "target": [1], "weight": [1]}, "whole number"),
    ({"A": np.eye(2), "B": np.eye(2)}, "the file has: A, B"),
])
def test_wrong_arrays_are_named(arrays, cause):
    np.savez("w.npz", **arrays)
    assert cause in refusal("model", "import", "m", "w.npz")


def test_damaged_files_are_refused():
    np.savez("w.npz", weights=WEIGHTS)
    np.save("w.npy", WEIGHTS)
    np.savetxt("w.txt", WEIGHTS)
    for path in map(Path, ["w.npz", "w.npy", gzipped("w.txt")]):
        Path("cut").write_bytes(path.read_bytes()[:-5])
        assert "cut off" in refusal("model", "import", "m", "cut", "--rows", "target")
    Path("changed").write_bytes(Path("w.npz").read_bytes().replace(struct.pack("d", 7), struct.pack("d", 8)))
    assert "damaged" in refusal("model", "import", "m", "changed")
    Path("wide.csv").write_text("source,target\na,b\n", encoding="utf-16")
    assert "save it as UTF-8" in refusal("model", "import", "m", "wide.csv")


def test_huge_files_are_refused_before_memory_is_taken():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    Path("claims.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("claims.npz", "w") as archive:
        archive.writestr("weights.npy", header.getvalue())
    np.savez_compressed("biases.npz", weights=WEIGHTS, bias=np.zeros(2**24 + 1, bool))
    Path("claims.idx").write_bytes(b"\0\0\x08\x03" + b"\xff" * 12)
    Path("edges.gz").write_bytes(gzip.compress(b"a,b,1\n" * 2**20) * 1000)
    Path("blank.gz").write_bytes(gzip.compress(b"\n" * 2**23) * 1000)
    Path("line.gz").write_bytes(gzip.compress(b"0," * 2**22) * 100)
    for path in ["claims.npy", "claims.npz", "biases.npz", "claims.idx", "edges.gz", "blank.gz", "line.gz"]:
        assert "over the limit" in refusal("model", "import", "m", path, prefix=WITHIN_A_GIGABYTE)


def test_recordings(client):
    np.save("truth.npy", BITS.astype(bool))
    np.save("spins.npy", np.asfortranarray(2.0 * BITS.T - 1))
    np.savez("named.npz", X=BITS.T, names=["a", "b", "c"])
    np.savez("stated.npz", states=BITS, coding="pm1")
    assert "--units-in" in refusal("data", "import", "d", "spins.npy")
    codings = {"truth.npy": None, "spins.npy --units-in rows": "pm1", "named.npz": "01", "stated.npz": "pm1"}
    for arguments, coding in codings.items():
        data = stored_data(client, *arguments.split())
        assert_array_equal(data["states"], BITS)
        assert data.get("coding") == coding
    np.save("gap.npy", [[0, 1], [1, 1], [np.nan, 0]])
    assert "row 3, column 1: the value is missing" in refusal("data", "import", "d", "gap.npy")


def test_images_stay_bytes(client):
    images, labels = np.arange(24, dtype=np.uint8).reshape(4, 3, 2) * 11, np.array([2, 0, 1, 2], np.uint8)
    Path("images").write_bytes(struct.pack(">4i", 0x803, 4, 3, 2) + images.tobytes())
    Path("labels").write_bytes(struct.pack(">2i", 0x801, 4) + labels.tobytes())
    np.save("one-hot.npy", np.eye(3)[labels])
    np.savez("both.npz", x_train=images.astype(float), y_train=labels, x_test=images)
    assert "--array" in refusal("data", "import", "d", "both.npz")
    for arguments in [[gzipped("images"), "--labels", "labels"], ["images", "--labels", "one-hot.npy"],
                      ["both.npz", "--array", "x_train", "--labels", "y_train"]]:
        data = stored_data(client, *arguments)
        assert data["inputs"].dtype == np.uint8
        assert_array_equal(data["inputs"].reshape(4, *data["image_shape"]), images)
        assert_array_equal(data["labels"], labels)
