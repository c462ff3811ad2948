"""Many logistic or softmax regressions on one design, by nonlinear conjugate gradients."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.models.linear import Linear
from lexjax.models.solving import until_each_converges
from lexjax.numerics import divide, matmul

_STEPS, _MOST_ROUNDS = 8, 250


class _State(NamedTuple):
    """(outputs, d + 1) each."""

    theta: Array
    gradient: Array  # before the last step
    direction: Array  # of that step


def fit_logistic(x: Array, labels: Array, weight: Array, *, C: float = 1.0) -> Linear:
    """Minimise `C Σ weight · log-loss + |coefficients|² / 2`, as scikit-learn does.

    Args:
        x: (n, d).
        labels: (n,) booleans.
        weight: (n,), 0 for those who do not train.
    """
    trains = weight[:, None] > 0
    x = jnp.where(trains, x, jnp.where(trains, x, 0).sum(axis=0) / jnp.maximum(trains.sum(), 1))
    model, _ = fit_logistics(x, labels[None, None], C * weight[None])
    return Linear(model.coefficients[:, 0], model.intercept[0])


def fit_logistics(x: Array, members: Array, costs: Array) -> tuple[Linear, Array]:
    """A regression for each row, as the outputs of one model; and whether each converged.

    Args:
        x: (n, d).
        members: (fits, outputs, n) booleans. One output is a sigmoid, and several a softmax.
        costs: (fits, n): C times each sample's weight, and 0 for those who do not train.
    """
    mean = x.mean(axis=0)
    design = jnp.pad(x - mean, ((0, 0), (0, 1)), constant_values=1)
    across = jax.lax.optimization_barrier(design.T)  # or it is transposed at every step
    squares, eps = jnp.mean(design**2, axis=0), jnp.finfo(design.dtype).eps
    penalty, spread = jnp.ones_like(squares).at[-1].set(0), jnp.sqrt(squares.mean())

    def chances(logits: Array) -> Array:
        return jax.nn.sigmoid(logits) if len(logits) == 1 else jax.nn.softmax(logits, axis=0)

    def advance(problem: tuple[Array, Array], state: _State) -> tuple[_State, Array]:
        member, cost = problem
        scale = divide(1, penalty + cost.sum() * squares / 10)  # about the Hessian's diagonal
        logits = matmul(state.theta, across)
        # The penalty keeps the optimum within the gradient's length, if rounding lets that show.
        # Only the costs hold the intercept.
        noise = eps * jnp.linalg.norm(cost * (chances(logits) - member)) * len(squares) ** 0.5
        wanted = 2 * eps**0.5 * (cost.sum() / 20).clip(max=1)
        tolerance = jnp.maximum(wanted / spread, noise * spread)

        def descend(_: Array, carry: tuple[_State, Array]) -> tuple[_State, Array]:
            (theta, before, direction), logits = carry
            gradient = matmul(cost * (chances(logits) - member), design) + penalty * theta
            change = jnp.sum(scale * gradient * (gradient - before))
            kept = divide(change, jnp.sum(scale * before**2))
            direction = jnp.maximum(kept, 0) * direction - scale * gradient  # Polak and Ribière
            moves = matmul(direction, across)
            reach, size = abs(moves).max(where=cost > 0, initial=eps), jnp.zeros((), design.dtype)
            # Newton's steps along the line, damped so that the loss must fall.
            for _step in range(2):
                p = chances(logits + size * moves)
                slope = jnp.sum(cost * (p - member) * moves)
                slope += jnp.sum(penalty * (theta + size * direction) * direction)
                bend = jnp.sum(cost * (jnp.sum(p * moves**2, 0) - jnp.sum(p * moves, 0) ** 2))
                newton = divide(slope, bend + jnp.sum(penalty * direction**2))
                size -= jnp.sign(newton) * jnp.log1p(reach * abs(newton)) / reach
            size *= jnp.linalg.norm(gradient) > tolerance  # or rounding would break exact ties
            return _State(theta + size * direction, gradient, direction), logits + size * moves

        state, _ = jax.lax.fori_loop(0, _STEPS, descend, (state, logits))
        return state, jnp.linalg.norm(state.gradient) <= tolerance

    zeros = jnp.zeros((*members.shape[:2], len(squares)), design.dtype)
    found, converged = until_each_converges(
        advance, (members, costs.astype(design.dtype)), _State(zeros, zeros, zeros), _MOST_ROUNDS
    )
    theta = jax.lax.collapse(found.theta, 0, 2).T
    return Linear(theta[:-1], theta[-1] - matmul(mean, theta[:-1])), converged
