"""Many support vector machines on one Gram matrix K, by Douglas-Rachford splitting.

Each one's dual, in β = label times alpha, is

    minimise βᵀKβ / 2 - signᵀβ    with Σβ = 0, and each β between 0 and its bound

Labels, weights, C and who is held out are all in the linear term and the box. So an iteration is
a clip, and a product with one matrix that every machine shares.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lexjax.hardware import sizes
from lexjax.models.kernels import RadialBasis, gaussian_kernel
from lexjax.models.linear import Linear
from lexjax.models.solving import until_each_converges
from lexjax.numerics import divide, matmul

# On the optimality conditions, as libsvm's `tol` is. A few support vectors magnify what is left.
_LINEAR_TOLERANCE, _RADIAL_TOLERANCE = 2e-4, 1e-3
_MOST_FOR_A_GRAM = 8192  # its few copies then take a gigabyte
_RELAXATION = 1.8
_STEPS, _MOST_ROUNDS = 8, 250

Product = Callable[[Array], Array]


class _State(NamedTuple):
    dual: Array  # (n,): β
    intercept: Array
    shortfall: Array  # (n,): each sign, less its decision value
    point: Array  # (n,): where the iteration goes on from


def fit_linear_svms(x: Array, bounds: Array, usual: ArrayLike) -> tuple[Linear, Array]:
    """A machine for each row, as the outputs of one model; and whether each converged.

    Args:
        x: (n, d).
        bounds: (machines, n): each sample's sign, times C, times its weight, which may be 0.
        usual: about how large C is. It sets only the speed.
    """
    mean = x.mean(axis=0)
    x, (n, d) = x - mean, x.shape
    if 2 * d >= n:
        dual, intercept, converged = _on_gram(matmul(x, x.T), bounds, usual, _LINEAR_TOLERANCE)
    else:  # two thin products cost less than a square one
        stiffness = _stiffness(matmul(x.T, x), n, usual)
        basis = jnp.linalg.qr(jnp.vstack([x, jnp.sqrt(stiffness) * jnp.eye(d)])).Q[:n]
        basis = jnp.pad(basis, ((0, 0), (0, 1)), constant_values=n**-0.5)
        across = jax.lax.optimization_barrier(basis.T)  # or it is transposed at every step
        dual, intercept, converged = _split(
            lambda v: matmul(matmul(v, x), x.T),
            lambda v: v - matmul(matmul(v, basis), across),
            stiffness,
            bounds,
            _LINEAR_TOLERANCE,
        )
    coefficients = matmul(dual, x).T
    return Linear(coefficients, intercept - matmul(mean, coefficients)), converged


def fit_radial_svms(
    x: Array, bounds: Array, usual: ArrayLike, gamma: Array
) -> tuple[RadialBasis, Array]:
    """The same with the kernel `exp(-gamma |a - b|²)`. On too many vectors, none converges."""
    if len(x) > _MOST_FOR_A_GRAM:
        zeros = jnp.zeros_like(bounds)
        return RadialBasis(x, zeros.T, zeros[:, 0], gamma), zeros.any(axis=1)
    gram = gaussian_kernel(x, x, gamma)
    means = gram.mean(axis=0)
    centred = gram - means - means[:, None] + means.mean()
    dual, intercept, converged = _on_gram(centred, bounds, usual, _RADIAL_TOLERANCE)
    return RadialBasis(x, dual.T, intercept - matmul(dual, means), gamma), converged


def _on_gram(
    centred: Array, bounds: Array, usual: ArrayLike, tolerance: float
) -> tuple[Array, Array, Array]:
    n = len(centred)
    stiffness = _stiffness(centred, n, usual)
    factor = jax.scipy.linalg.cho_factor(centred / stiffness + jnp.eye(n))
    resolvent = jax.scipy.linalg.cho_solve(factor, jnp.eye(n)) - 1 / n
    return _split(
        lambda v: matmul(v, centred), lambda v: matmul(v, resolvent), stiffness, bounds, tolerance
    )


def _stiffness(gram: Array, n: int, C: ArrayLike) -> Array:
    """The splitting's rho, which sets only its speed. The rule is fitted to real features.

    It falls with C, but not below the eigenvalues: once no β reaches its bound, C does not matter.
    """
    diagonal = jnp.trace(gram) / n
    floor = divide(diagonal**2 * n**0.5, 2 * jnp.linalg.norm(gram))
    return jnp.maximum(jnp.sqrt(diagonal / C), floor).clip(min=1e-6)


def _split(
    kernel: Product, resolvent: Product, stiffness: Array, bounds: Array, tolerance: float
) -> tuple[Array, Array, Array]:
    """Each machine's β and intercept, and whether it converged.

    Args:
        kernel: multiplies by K, which is centred.
        resolvent: multiplies by the inverse of `K / stiffness + I`, and takes the mean away.
    """

    def advance(bound: Array, state: _State) -> tuple[_State, Array]:
        low, high = jnp.minimum(bound, 0), jnp.maximum(bound, 0)
        # Steps are taken from this β and its true shortfall, so the inverse's rounding fades.
        feasible, pull = state.dual - state.dual.mean(), state.shortfall / stiffness - state.dual

        def step(_: Array, point: Array) -> Array:
            dual = point.clip(low, high)
            return point + _RELAXATION * (feasible + resolvent(2 * dual - point + pull) - dual)

        def stride(point: Array, _: None) -> tuple[Array, Array]:
            reached = jax.lax.fori_loop(0, _STEPS, step, point, unroll=sizes().unroll)
            return reached, reached - point

        point, (earlier, move) = jax.lax.scan(stride, state.point, length=2)
        dual, slack = point.clip(low, high), 1e-4 * abs(bound)
        # Each sample that could rise or fall sets a limit to the intercept. They must not cross.
        wanted = jnp.sign(bound) - kernel(dual)
        least = wanted.max(where=dual < high - slack, initial=-jnp.inf)
        most = wanted.min(where=dual > low + slack, initial=jnp.inf)
        intercept = jnp.where(jnp.isfinite(least + most), (least + most) / 2, 0)
        balanced = abs(dual.sum()) <= tolerance * abs(dual).max()
        advanced = _State(dual, intercept, wanted - intercept, point + _leap(earlier, move) * move)
        return advanced, balanced & (least - most < tolerance)

    zeros = jnp.zeros_like(bounds)
    fresh = _State(zeros, zeros[:, 0], jnp.sign(bounds), zeros)
    found, converged = until_each_converges(advance, bounds, fresh, _MOST_ROUNDS)
    return found.dual, found.intercept, converged


def _leap(earlier: Array, move: Array) -> Array:
    """The secant rule: how many such moves are still to come, if they are shrinking."""
    moves = divide(jnp.sum(move * (earlier - move)), jnp.sum((earlier - move) ** 2))
    return moves.clip(-1, 20) * (jnp.sum(move**2) < jnp.sum(earlier**2))
