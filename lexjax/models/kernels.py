"""The decision function of a support vector machine or a ridge with a Gaussian kernel."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from lexjax.numerics import divide, matmul


class RadialBasis(NamedTuple):
    """`Σ dual · exp(-gamma |x - support|²) + intercept`. Unused rows have a dual of 0."""

    support: Array  # (n, d)
    dual: Array  # (n, outputs)
    intercept: Array
    gamma: Array

    def __call__(self, x: Array) -> Array:
        return matmul(gaussian_kernel(x, self.support, self.gamma), self.dual) + self.intercept

    def only(self, outputs: Array) -> "RadialBasis":
        """It keeps the vectors of no one whom those outputs do without."""
        dual = self.dual[:, outputs]
        support = self.support * dual.any(axis=1, keepdims=True)
        return RadialBasis(support, dual, self.intercept[outputs], self.gamma)


def gaussian_kernel(a: Array, b: Array, gamma: Array) -> Array:
    """(..., n): `exp(-gamma |a - b|²)` between vectors (..., d) and (n, d)."""
    # From the mean of the rows in use, or a large offset would round the distances away.
    origin = divide(b.sum(axis=0), b.any(axis=1).sum())
    a, b = a - origin, b - origin
    squares = jnp.sum(a**2, axis=-1, keepdims=True) + jnp.sum(b**2, axis=-1)
    return jnp.exp(-gamma * jnp.maximum(squares - 2 * matmul(a, b.T), 0))
