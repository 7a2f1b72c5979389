"""Steers a network with scipy.optimize: the least change of biases that makes six units quiet."""
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import little

random = np.random.default_rng(1)
weights = random.normal(0.5, 1, (6, 6))
bias = np.full(6, -1.0)

with little.Client() as client:
    def objective(change: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        # L-BFGS needs a smooth function. Past 16 units there is no exact one: use `little train` there.
        gradient = client.gradient(little.Model(weights, bias + change), "sum", estimator="exact")
        return gradient.cost + float(change @ change) / 2, gradient.bias + change

    before, _ = objective(np.zeros(6))
    best = minimize(objective, np.zeros(6), jac=True, method="L-BFGS-B")

print(f"Units on, plus the penalty: {before:.4f} before, {best.fun:.4f} after {best.nfev} gradients")
print("Change of each bias:", best.x.round(3))
