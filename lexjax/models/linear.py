"""The decision functions of linear models."""

from typing import NamedTuple

import jax
from jax import Array

from lexjax.numerics import matmul


class Linear(NamedTuple):
    coefficients: Array  # (d,), or (d, outputs)
    intercept: Array

    def __call__(self, x: Array) -> Array:
        return matmul(x, self.coefficients) + self.intercept

    def only(self, outputs: Array) -> "Linear":
        return Linear(self.coefficients[:, outputs], self.intercept[outputs])


class TwoLayers(NamedTuple):
    """A linear classifier of a layer of ReLU units."""

    weights: Array  # (d, units)
    biases: Array
    coefficients: Array
    intercept: Array

    def __call__(self, x: Array) -> Array:
        hidden = jax.nn.relu(matmul(x, self.weights) + self.biases)
        return matmul(hidden, self.coefficients) + self.intercept
