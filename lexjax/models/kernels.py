"""The decision function of a support vector machine or a ridge with a Gaussian kernel."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from lexjax.numerics import matmul


class RadialBasis(NamedTuple):
    """`Σ dual · exp(-gamma |x - support|²) + intercept`. Unused rows have a dual of 0."""

    support: Array  # (n, d)
    dual: Array  # (n, outputs)
    intercept: Array
    gamma: Array

    def __call__(self, x: Array) -> Array:
        squares = jnp.sum(x**2, axis=-1, keepdims=True) + jnp.sum(self.support**2, axis=-1)
        distances = jnp.maximum(squares - 2 * matmul(x, self.support.T), 0)
        return matmul(jnp.exp(-self.gamma * distances), self.dual) + self.intercept

    def only(self, output: Array) -> "RadialBasis":
        dual, intercept = (x[..., output, None] for x in (self.dual, self.intercept))
        return self._replace(dual=dual, intercept=intercept)
