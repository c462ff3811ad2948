"""Linear classifiers, and a logistic regression that maps over runs."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.numerics import matmul

_MOST_NEWTON_STEPS = 60


class Linear(NamedTuple):
    coefficients: Array  # (d,), or (d, outputs)
    intercept: Array

    def __call__(self, x: Array) -> Array:
        return matmul(x, self.coefficients) + self.intercept

    def only(self, output: Array) -> "Linear":
        return Linear(self.coefficients[..., output, None], self.intercept[..., output, None])


class TwoLayers(NamedTuple):
    """A linear classifier of a layer of ReLU units."""

    weights: Array  # (d, units)
    biases: Array
    coefficients: Array
    intercept: Array

    def __call__(self, x: Array) -> Array:
        hidden = jax.nn.relu(matmul(x, self.weights) + self.biases)
        return matmul(hidden, self.coefficients) + self.intercept


def fit_logistic(x: Array, labels: Array, weight: Array, *, C: float = 1.0) -> Linear:
    """Minimise `C Σ weight · log-loss + |coefficients|² / 2`, as scikit-learn does.

    This is Newton's method with conjugate gradients. A mapped Cholesky factorisation would be
    shorter, but it can deadlock when each CPU core is a device.

    Args:
        x: (n, d).
        labels: (n,) booleans.
        weight: (n,), 0 for those who do not train.
    """
    design = jnp.where(weight[:, None] > 0, jnp.pad(x, ((0, 0), (0, 1)), constant_values=1), 0)
    dtype = design.dtype
    penalty = jnp.ones(design.shape[1], dtype).at[-1].set(0)
    sizes = 0.5 ** jnp.arange(-2, 12, dtype=dtype)[:, None]

    def residual(logits: Array) -> Array:
        return C * weight * jnp.where(labels, -jax.nn.sigmoid(-logits), jax.nn.sigmoid(logits))

    def newton_step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        theta, _, count = state
        logits = matmul(design, theta)
        gradient = matmul(residual(logits), design) + penalty * theta
        curvature = C * weight * jax.nn.sigmoid(logits) * jax.nn.sigmoid(-logits)

        def hessian(v: Array) -> Array:
            return matmul(curvature * matmul(design, v), design) + penalty * v

        step, _ = jax.scipy.sparse.linalg.cg(hessian, -gradient, tol=0.03, maxiter=200)
        # Search the line by its slope: near the minimum the loss itself is lost in rounding.
        moved, decrement = matmul(design, step), -matmul(gradient, step)
        slopes = matmul(residual(logits + sizes * moved), moved)
        slopes += matmul(theta + sizes * step, penalty * step)
        size = jnp.max(jnp.where(slopes <= 0.01 * decrement, sizes[:, 0], sizes.min()))
        return theta + size * step, decrement, count + 1

    def unconverged(state: tuple[Array, Array, Array]) -> Array:
        _, decrement, count = state
        return (decrement > 10 * jnp.finfo(dtype).eps) & (count < _MOST_NEWTON_STEPS)

    start = jnp.zeros_like(penalty), jnp.array(jnp.inf, dtype), jnp.array(0)
    theta, _, _ = jax.lax.while_loop(unconverged, newton_step, start)
    return Linear(theta[:-1], theta[-1])
