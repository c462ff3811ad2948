"""Standardising features with the statistics of the training subjects."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lexjax.numerics import divide, matmul

# Without these two, a column that is nearly constant in training explodes on a new subject.
_RELATIVE_FLOOR = 1e-3
_CLIP = 10.0


class Scaler(NamedTuple):
    mean: Array
    gain: Array

    def __call__(self, x: Array) -> Array:
        return jnp.clip((x - self.mean) * self.gain, -_CLIP, _CLIP)


def fit_scaler(x: Array, weight: Array, *, within: ArrayLike = 0.0) -> Scaler:
    """The weighted mean and deviation of each column. A column of zeros stays 0 for everyone.

    Args:
        x: (n, d), a vector for each subject.
        weight: (n,), 0 for those who do not train.
        within: (n, d), each subject's variance about their vector, to scale frames and not means.
    """
    share, trains = divide(weight, weight.sum()), weight[:, None] > 0
    mean = matmul(share, jnp.where(trains, x, 0))
    variance = matmul(share, jnp.where(trains, (x - mean) ** 2 + within, 0))
    return Scaler(mean, divide(1, jnp.maximum(jnp.sqrt(variance), _RELATIVE_FLOOR * abs(mean))))
