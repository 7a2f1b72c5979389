"""The labels of pandas objects, which NumPy would drop without a word."""
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unit_names(given: Iterable[Any]) -> list[str]:
    """As in a file, the number 17 is the unit x17."""
    return [f"x{name}" if isinstance(name, Integral) else str(name) for name in given]


def labels(values: Any) -> list[list[str]]:
    """One list an axis, or none for what is not from pandas."""
    return [unit_names(axis) for axis in getattr(values, "axes", [])]


def only_count(own: list[str]) -> bool:
    """Whether these are the labels that pandas gives to what has none."""
    return own == unit_names(range(len(own)))


def plain_array(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise ValueError("some values are masked; fill them first")
    return np.asarray(values)


def in_order(array: NDArray[Any], axis: int, own: list[str], names: list[str], what: str) -> NDArray[Any]:
    """Moves an axis whose labels are `own` into the order of `names`."""
    place = {name: index for index, name in enumerate(own)}
    odd = sorted(place.keys() ^ set(names))
    if own == names or (odd and only_count(own)):
        return array
    if odd or len(place) != len(own):
        cause = f"only one side has {odd[:6]}" if odd else "one is repeated"
        raise ValueError(f"the labels of the {what} are not the units' names: {cause}; "
                         "to go by position, pass .to_numpy()")
    return array.take([place[name] for name in names], axis)
