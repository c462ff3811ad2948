"""Ridge regressions for many labels and penalties, from one factorisation."""

import jax.numpy as jnp
from jax import Array

from lexjax.models.kernels import RadialBasis, gaussian_kernel
from lexjax.models.linear import Linear
from lexjax.numerics import divide, matmul


def fit_ridges(x: Array, labels: Array, weight: Array, penalties: Array) -> Linear:
    """Minimise `Σ weight · error² + penalty · |coefficients|²`, with an intercept.

    Args:
        x: (n, d).
        labels: (fits, n).
        weight: (n,), 0 for those who do not train.
        penalties: (penalties,).

    Returns:
        one model, whose outputs go fit by fit, and penalty by penalty within a fit.
    """
    share, root = divide(weight, weight.sum()), jnp.sqrt(weight)
    mean, level = matmul(share, x), matmul(labels, share)
    left, singular, right = jnp.linalg.svd(root[:, None] * (x - mean), full_matrices=False)
    along = matmul(root * (labels - level[:, None]), left)
    # A direction that only rounding spans, as among repeated rows, explains nothing.
    along *= singular * (singular > 10 * jnp.finfo(singular.dtype).eps * singular[0])
    coefficients = matmul(right.T, _shrunk(along, singular**2, penalties))
    return Linear(coefficients, level.repeat(len(penalties)) - matmul(mean, coefficients))


def fit_kernel_ridges(
    x: Array, labels: Array, weight: Array, penalties: Array, gamma: Array
) -> RadialBasis:
    """The same with the kernel `exp(-gamma |a - b|²)`, and no intercept: centre the labels."""
    root = jnp.sqrt(weight)[:, None]
    values, vectors = jnp.linalg.eigh(root * gaussian_kernel(x, x, gamma) * root.T)
    along = matmul(labels * root.T, vectors)
    dual = root * matmul(vectors, _shrunk(along, values.clip(min=0), penalties))
    return RadialBasis(x, dual, jnp.zeros_like(dual[0]), gamma)


def _shrunk(along: Array, eigenvalues: Array, penalties: Array) -> Array:
    """From (fits, directions) to (directions, fits times penalties)."""
    shrunk = along.T[:, :, None] / (eigenvalues[:, None, None] + penalties)
    return shrunk.reshape(len(eigenvalues), -1)
