"""Files of pandas, NetworkX, R and LibreOffice, and their reading of Little's. `make test-interop` runs this."""

import gzip
import subprocess
import zipfile
from pathlib import Path

import networkx
import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

from cli import NAMES, WEIGHTS, folder, imported, in_order, stored_data, succeed  # noqa: F401

BIAS = np.array([-1.5, 0, 2, 0.25])
STATES = np.array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 1]])
MATRIX = pandas.DataFrame(WEIGHTS, NAMES, NAMES)
EDGES = MATRIX.rename_axis(index="target", columns="source").stack().rename("weight").reset_index().query("weight != 0")
DIALECTS = [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"sep": " "}, {"quoting": 1},
            {"encoding": "utf-8-sig", "lineterminator": "\r\n"}, {"compression": "gzip"}]


def check_model(path, *flags, names=NAMES):
    model = imported(path, *flags)
    assert_array_equal(in_order(model, names), WEIGHTS, path)
    return model


def check_states(client, path):
    data = stored_data(client, path)
    assert_array_equal(data["states"], STATES, path)
    assert list(data["names"]) == NAMES


def store(names=NAMES):
    np.savez("own.npz", weights=WEIGHTS, bias=BIAS, names=names, beta=0.5)
    succeed("model", "import", "own", "own.npz")
    succeed("model", "export", "own", "matrix.csv")
    succeed("model", "export", "own", "edges.csv", "--layout", "edges")
    succeed("model", "export", "own", "sparse.mtx", "--layout", "edges")


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("dialect", DIALECTS, ids=str)
def test_pandas_writes(client, dialect, index):
    MATRIX.to_csv("matrix", index=index, **dialect)
    pandas.DataFrame(WEIGHTS).to_csv("bare", index=index, **dialect)
    EDGES.to_csv("edges", index=index, **dialect)
    bias = pandas.Series(BIAS, NAMES)[::-1]
    (bias if index else bias.reset_index()).to_csv("bias", index=index, **dialect)
    pandas.DataFrame(STATES, columns=NAMES).astype(bool if index else int).to_csv("states", index=index, **dialect)
    assert_array_equal(check_model("matrix", "--rows", "target", "--bias", "bias")["bias"], BIAS)
    check_model("bare", "--rows", "target", names=["x0", "x1", "x2", "x3"])
    check_model("edges")
    check_states(client, "states")


def test_pandas_and_networkx_read():
    store()
    assert pandas.read_csv("matrix.csv", index_col=0, keep_default_na=False).astype(float).equals(MATRIX)
    assert_array_equal(pandas.read_csv("matrix.units.csv")["bias"], BIAS)
    edges = pandas.read_csv("edges.csv", keep_default_na=False)
    graph = networkx.from_pandas_edgelist(edges, edge_attr="weight", create_using=networkx.DiGraph)
    assert_array_equal(networkx.to_numpy_array(graph, NAMES).T, WEIGHTS)


@pytest.mark.parametrize("write", [networkx.write_edgelist, networkx.write_weighted_edgelist])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkx_writes(write, delimiter):
    graph = networkx.from_numpy_array(WEIGHTS.T, create_using=networkx.DiGraph)
    networkx.set_edge_attributes(graph, "dark red", "colour")
    write(graph, "numbered.gz", delimiter=delimiter)
    check_model("numbered.gz", names=["x0", "x1", "x2", "x3"])
    names = [name.replace(" ", "_") for name in NAMES]
    write(networkx.relabel_nodes(graph, dict(enumerate(names))), "named", delimiter=delimiter)
    check_model("named", names=names)


def run_r(code):
    def vector(values):
        return "c(" + ", ".join(map(repr, np.ravel(values).tolist())) + ")"
    Path("script.R").write_text(f"""
        names <- {vector(NAMES)}
        W <- matrix({vector(WEIGHTS)}, 4, byrow = TRUE, dimnames = list(names, names))
        X <- matrix({vector(STATES)}, 5, byrow = TRUE, dimnames = list(NULL, names))
        b <- setNames({vector(BIAS)}, names)
        at <- which(W != 0, arr.ind = TRUE)
        E <- data.frame(from = names[at[, 2]], to = names[at[, 1]], weight = W[at])
        {code}""")
    subprocess.run(["env", "LC_ALL=C.UTF-8", "Rscript", "script.R"], check=True)


def test_r_writes(client):
    run_r("""
        writers <- list(write.csv, write.csv2, write.table, function(...) write.table(..., sep = "\\t", quote = FALSE),
                        function(...) write.csv(..., row.names = FALSE), function(...) write.table(..., sep = ","))
        for (i in seq_along(writers))
            for (name in c("W", "X", "b", "E")) writers[[i]](get(name), paste0(name, i))
        write.csv(data.frame(W), "frame")
        write.csv(unname(W), "unnamed")
        invisible(Matrix::writeMM(Matrix::Matrix(W, sparse = TRUE), "sparse.mtx"))""")
    for i in range(1, 7):
        assert_array_equal(check_model(f"W{i}", "--rows", "target", "--bias", f"b{i}")["bias"], BIAS)
        check_model(f"E{i}")
        check_states(client, f"X{i}")
    check_model("frame", "--rows", "target")
    check_model("unnamed", "--rows", "target", names=["V1", "V2", "V3", "V4"])
    check_model("sparse.mtx", "--rows", "target", names=["x1", "x2", "x3", "x4"])


def test_r_reads():
    store()
    run_r("""
        M <- as.matrix(read.csv("matrix.csv", row.names = 1, check.names = FALSE, na.strings = ""))
        E <- read.csv("edges.csv", na.strings = "")
        stopifnot(identical(M, W), W[cbind(E$target, E$source)] == E$weight, nrow(E) == sum(W != 0),
                  as.matrix(Matrix::readMM("sparse.mtx")) == W, read.csv("edges.units.csv")$bias == b)""")


def convert(target, out, *paths, reading="CSV:44,34,76"):
    subprocess.run(["soffice", f"-env:UserInstallation={Path('profile').resolve().as_uri()}", "--headless",
                    *([f"--infilter={reading}"] if reading else []), "--convert-to", target, "--outdir", out, *paths],
                   check=True, capture_output=True)


def test_libreoffice_keeps_names_as_text_and_saves_the_same_model():
    names = ["=1+1", "-béta 2", "@x", "+17"]
    store(names)
    convert("ods", "sheets", *Path().glob("*.csv"))
    for sheet in Path("sheets").iterdir():
        assert b"table:formula" not in zipfile.ZipFile(sheet).read("content.xml")
    for separator in "44", "59", "9":
        target = f"csv:Text - txt - csv (StarCalc):{separator},34,76"
        convert(target, separator, *Path("sheets").iterdir(), reading=None)
        for path in "matrix.csv", "edges.csv":
            model = check_model(f"{separator}/{path}", names=names)
            assert list(model["names"]) == names and model["beta"] == 0.5
            assert_array_equal(model["bias"], BIAS)


@pytest.mark.parametrize("part", ["train", "t10k"])
def test_fashion_mnist(client, part):
    stem = f"/usr/share/datasets/fashion-mnist/{part}"
    images, labels = f"{stem}-images-idx3-ubyte.gz", f"{stem}-labels-idx1-ubyte.gz"
    data = stored_data(client, images, "--labels", labels)
    assert_array_equal(data["inputs"], np.frombuffer(gzip.open(images).read(), np.uint8, offset=16).reshape(-1, 784))
    assert_array_equal(data["labels"], np.frombuffer(gzip.open(labels).read(), np.uint8, offset=8))
