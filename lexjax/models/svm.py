"""Many support vector machines on one Gram matrix K, by Douglas-Rachford splitting.

Each one's dual, in β = label times alpha, is

    minimise βᵀKβ / 2 - signᵀβ    with Σβ = 0, and each β between 0 and its sign times its cost

Labels, weights, C and who is held out are all in the linear term and the box. So an iteration is
a clip, and a product with one matrix that every machine shares.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lexjax.hardware import factorising, sizes
from lexjax.models.kernels import RadialBasis, gaussian_kernel
from lexjax.models.linear import Linear
from lexjax.models.solving import until_each_converges
from lexjax.numerics import divide, matmul

_TOLERANCE = 2e-4  # on the optimality conditions, as libsvm's `tol` is
_RELAXATION = 1.8
_STEPS, _MOST_ROUNDS = 10, 400

Product = Callable[[Array], Array]


class _State(NamedTuple):
    point: Array  # (n,): its clip is β
    shortfall: Array  # (n,): each sign, less its decision value
    intercept: Array


def fit_linear_svms(x: Array, signs: Array, costs: Array, usual: ArrayLike) -> tuple[Linear, Array]:
    """A machine for each row, as the outputs of one model; and whether each converged.

    Args:
        x: (n, d).
        signs: (machines, n) of 1 or -1.
        costs: (machines, n): C times each sample's weight, and 0 for those who do not train.
        usual: about how large the costs are. It sets only the speed.
    """
    mean = x.mean(axis=0)
    x, (n, d) = x - mean, x.shape
    if 2 * d >= n:
        dual, intercept, converged = _on_gram(matmul(x, x.T), signs, costs, usual)
    else:  # two thin products cost less than a square one
        stiffness = _stiffness(matmul(x.T, x), n, usual)
        basis = _orthonormal(jnp.vstack([x, jnp.sqrt(stiffness) * jnp.eye(d)]))[:n]
        basis = jnp.pad(basis, ((0, 0), (0, 1)), constant_values=n**-0.5)
        dual, intercept, converged = _split(
            lambda v: matmul(matmul(v, x), x.T),
            lambda v: v - matmul(matmul(v, basis), basis.T),
            stiffness,
            signs,
            costs,
        )
    coefficients = matmul(dual, x).T
    return Linear(coefficients, intercept - matmul(mean, coefficients)), converged


def fit_radial_svms(
    x: Array, signs: Array, costs: Array, usual: ArrayLike, gamma: Array
) -> tuple[RadialBasis, Array]:
    """The same with the kernel `exp(-gamma |a - b|²)`."""
    gram = gaussian_kernel(x, x, gamma)
    means = gram.mean(axis=0)
    centred = gram - means - means[:, None] + means.mean()
    dual, intercept, converged = _on_gram(centred, signs, costs, usual)
    return RadialBasis(x, dual.T, intercept - matmul(dual, means), gamma), converged


def _on_gram(
    centred: Array, signs: Array, costs: Array, usual: ArrayLike
) -> tuple[Array, Array, Array]:
    n = len(centred)
    stiffness = _stiffness(centred, n, usual)
    resolvent = _inverse(centred / stiffness + jnp.eye(n)) - 1 / n
    return _split(
        lambda v: matmul(v, centred), lambda v: matmul(v, resolvent), stiffness, signs, costs
    )


def _stiffness(gram: Array, n: int, C: ArrayLike) -> Array:
    """The splitting's rho, which sets only its speed. The rule is fitted to real features.

    It falls with C, but not below the eigenvalues: once no β reaches its cost, C does not matter.
    """
    diagonal = jnp.trace(gram) / n
    floor = divide(diagonal**2 * n**0.5, 2 * jnp.linalg.norm(gram))
    return jnp.maximum(jnp.sqrt(diagonal / C), floor).clip(min=1e-6)


@factorising
def _inverse(matrix: Array) -> Array:
    return jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(matrix), jnp.eye(len(matrix)))


@factorising
def _orthonormal(matrix: Array) -> Array:
    return jnp.linalg.qr(matrix)[0]


def _split(
    kernel: Product, resolvent: Product, stiffness: Array, signs: Array, costs: Array
) -> tuple[Array, Array, Array]:
    """Each machine's β and intercept, and whether it converged.

    Args:
        kernel: multiplies by K, which is centred.
        resolvent: multiplies by the inverse of `K / stiffness + I`, and takes the mean away.
    """

    def clip(point: Array, bound: Array) -> Array:
        return point.clip(jnp.minimum(bound, 0), jnp.maximum(bound, 0))

    def advance(bound: Array, state: _State) -> tuple[_State, Array]:
        # Steps are taken from this β and its true shortfall, so the inverse's rounding fades.
        origin = clip(state.point, bound)
        feasible, pull = origin - origin.mean(), state.shortfall / stiffness - origin

        def step(_: Array, point: Array) -> Array:
            dual = clip(point, bound)
            return point + _RELAXATION * (feasible + resolvent(2 * dual - point + pull) - dual)

        point = jax.lax.fori_loop(0, _STEPS, step, state.point, unroll=sizes().unroll)
        dual = clip(point, bound)
        # Each sample that could rise or fall sets a limit to the intercept. They must not cross.
        wanted, slack = jnp.sign(bound) - kernel(dual), _TOLERANCE * abs(bound)
        least = wanted.max(where=dual < jnp.maximum(bound, 0) - slack, initial=-jnp.inf)
        most = wanted.min(where=dual > jnp.minimum(bound, 0) + slack, initial=jnp.inf)
        intercept = jnp.where(jnp.isfinite(least + most), (least + most) / 2, 0)
        balanced = abs(dual.sum()) <= _TOLERANCE * abs(dual).max()
        return _State(point, wanted - intercept, intercept), balanced & (least - most < _TOLERANCE)

    bounds = signs * costs
    start = _State(jnp.zeros_like(bounds), jnp.sign(bounds), jnp.zeros(len(bounds), bounds.dtype))
    found, converged = until_each_converges(advance, bounds, start, _MOST_ROUNDS)
    return clip(found.point, bounds), found.intercept, converged
