"""Client of the Little daemon, for NumPy arrays and SciPy sparse matrices.

    with little.Client() as client:
        gradient = client.gradient(little.Model(weights, bias), "sum >= 5")
"""
from ._client import Client, NotConvergedWarning
from ._connection import LittleError
from ._types import Gradient, Model, Quadratic, Result

__all__ = ["Client", "Gradient", "LittleError", "Model", "NotConvergedWarning", "Quadratic", "Result"]
