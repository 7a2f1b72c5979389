"""What goes to the daemon and comes back."""
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ._labels import in_order, labels, only_count, plain_array, unit_names
from ._wire import Arrays

# An n by n array, or a SciPy sparse matrix. Entry [i, j] belongs to the connection from j to i.
Matrix = Any


def real_array(values: ArrayLike) -> NDArray[np.float64]:
    """Refuses complex numbers and text, which NumPy would otherwise cut down or parse."""
    return plain_array(values).astype(np.float64, casting="same_kind", copy=False)


def by_name(values: ArrayLike, names: list[str], what: str) -> NDArray[np.float64]:
    array = real_array(values)
    for axis, own in enumerate(labels(values)):
        array = in_order(array, axis, own, names, what)
    return array


def read_matrix(arrays: Arrays, suffix: str = "") -> Matrix:
    if "weights" + suffix in arrays:
        return arrays["weights" + suffix]
    values, target, source = arrays["weight" + suffix], arrays["target"], arrays["source"]
    if arrays.get("undirected"):
        pair = target != source
        values = np.concatenate([values, values[pair]])
        target, source = np.concatenate([target, source[pair]]), np.concatenate([source, target[pair]])
    return sparse.csr_matrix((values, (target, source)), shape=(len(arrays["bias"]),) * 2)


@dataclass(frozen=True, eq=False)
class Model:
    """A network. `weights[i, j]` is the weight from j to i; a sparse matrix's stored entries are the edges.

    `bias` is one number or one a unit. An undirected model has a symmetric matrix. `extras` holds whatever
    else a stored model has, such as a classifier's read-out. A pandas DataFrame or Series is matched by its
    labels, and a DataFrame names the units.
    """

    weights: Matrix
    bias: ArrayLike = 0.0
    names: Sequence[str] | None = None
    coding: Literal["01", "pm1"] = "01"
    beta: float = 1.0
    undirected: bool = False
    extras: Arrays = field(default_factory=dict)

    def _names(self) -> list[str] | None:
        if self.names is not None:
            return unit_names(self.names)
        rows, columns = labels(self.weights) or [[], []]
        names = columns if only_count(rows) and set(rows) != set(columns) else rows
        return None if only_count(names) else names

    def _edges(self) -> Arrays:
        matrix = sparse.csr_matrix(self.weights, copy=True)
        matrix.sum_duplicates()
        if self.undirected and (matrix != matrix.T).nnz:
            raise ValueError("an undirected model needs a symmetric matrix")
        edges = sparse.triu(matrix) if self.undirected else matrix.tocoo()
        return {"source": edges.col.astype(np.int32), "target": edges.row.astype(np.int32),
                "weight": real_array(edges.data)}

    def to_arrays(self) -> Arrays:
        """As in a model's .npz file."""
        shape = np.shape(self.weights)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(f"the weights must be a square matrix, but their shape is {shape}")
        names = self._names()
        order = names or unit_names(range(shape[0] if labels(self.weights) or labels(self.bias) else 0))
        arrays = (self._edges() if sparse.issparse(self.weights)
                  else {"weights": by_name(self.weights, order, "weights")})
        bias = by_name(self.bias, order, "bias")
        arrays.update(bias=bias if bias.ndim else np.full(shape[0], bias), coding=np.array(self.coding),
                      beta=real_array(self.beta), undirected=np.array(self.undirected, np.uint8))
        if names is not None:
            arrays["names"] = np.array(names, dtype=str)
        return self.extras | arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Model":
        own = {"weights", "weight", "source", "target", "bias", "names", "coding", "beta", "undirected"}
        return cls(read_matrix(arrays), arrays["bias"], arrays["names"].tolist(), arrays["coding"].item(),
                   float(arrays["beta"]), bool(arrays["undirected"]),
                   {name: array for name, array in arrays.items() if name not in own})


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The cost a·x + xᵀQx, with `linear` as a and `quadratic` as Q: either or both."""

    linear: ArrayLike | None = None
    quadratic: Matrix | None = None

    def to_arrays(self) -> Arrays:
        given = {"cost_linear": self.linear, "cost_quadratic": self.quadratic}
        if not all(map(only_count, labels(self.linear) + labels(self.quadratic))):
            raise ValueError("a Quadratic goes by position, not by label; put it in the order of the model's "
                             "names, and pass .to_numpy()")
        return {name: real_array(sparse.coo_matrix(values).toarray() if sparse.issparse(values) else values)
                for name, values in given.items() if values is not None}


@dataclass(frozen=True, eq=False)
class Gradient:
    """The long-run average cost, and its gradient in the model's own parameters.

    The weights' gradient is an array for a dense model, and a CSR matrix with the model's edges for a sparse
    one. With `along` there is a derivative too, which the wanted accuracy is about; with
    directions="weights" it comes alone, and the arrays are empty. `names` are the units in the arrays' order.
    `reason` says why it is not converged.
    """

    cost: float
    cost_stderr: float
    weights: Matrix
    weights_stderr: Matrix
    bias: NDArray[np.float64]
    bias_stderr: NDArray[np.float64]
    names: list[str]
    derivative: float | None
    derivative_stderr: float | None
    converged: bool
    reason: str
    warnings: list[str]
    relative_error: float
    job: int
    estimator: str
    seed: int
    seconds: float
    steps: int


@dataclass(frozen=True, eq=False)
class Result:
    """Of any job: what its command prints with --json, and what it writes with --out."""

    summary: dict[str, Any]
    arrays: Arrays
