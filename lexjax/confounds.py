"""Two answers to a confounder: the Wasserstein masks of Young et al. (2025), and balancing."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from lexjax.errors import InputError
from lexjax.hardware import sizes
from lexjax.numerics import divide


class SortedColumns(NamedTuple):
    """Features (n, d) in the form that no group changes, so that all runs can share one sort."""

    order: Array  # (n, d): the rows, by rising value
    gaps: Array  # (n - 1, d): from each value to the next


@jax.jit
def sort_columns(features: Array) -> SortedColumns:
    order = jnp.argsort(features, axis=0)
    return SortedColumns(order, jnp.diff(jnp.take_along_axis(features, order, axis=0), axis=0))


def wasserstein_distance(columns: SortedColumns, first: Array, second: Array) -> Array:
    """The 1-Wasserstein distance between two groups of rows, for each column.

    It is the area between the groups' distribution functions, so it is exact for groups of
    unequal size.

    Args:
        first, second: (n,) that pick or weigh the groups. If one is empty the distance is 0.

    >>> x = sort_columns(jnp.array([[0.0], [1.0], [3.0]]))
    >>> wasserstein_distance(x, jnp.array([True, True, False]), jnp.array([False, False, True]))
    Array([2.5], dtype=float32)
    """
    order, gaps = columns
    # In units of 1 / (n1 n2) the lead is an integer, so it is exactly 0 outside the groups.
    n1, n2 = first.sum(), second.sum()
    mass = first * n2 - second * n1

    def climb(state: tuple[Array, Array], rung: tuple[Array, Array]) -> tuple[Any, None]:
        (lead, area), (subjects, gap) = state, rung
        lead += mass[subjects]
        return (lead, area + jnp.abs(lead) * gap), None

    start = jnp.zeros(gaps.shape[1], mass.dtype), jnp.zeros(gaps.shape[1], gaps.dtype)
    (_, area), _ = jax.lax.scan(climb, start, (order[:-1], gaps), unroll=sizes().unroll)
    return divide(area, n1 * n2)


@functools.partial(jax.jit, static_argnames="classes")
def fit_masks(
    columns: SortedColumns, labels: Array, confounder: Array, where: Array, classes: int = 2
) -> Array:
    """`wasserstein_masks` over the rows that `where` picks or weighs, with no checks."""

    def mask(members: Array) -> Array:
        distance = wasserstein_distance(columns, members * confounder, members * ~confounder)
        return jax.nn.softmax(1 / (1 + distance))

    return jax.vmap(mask)(where * (labels == jnp.arange(classes)[:, None]))


def wasserstein_masks(features: ArrayLike, labels: ArrayLike, confounder: ArrayLike) -> Array:
    """Weights that favour the features which the confounder moves least, one row for each class.

        W[c] = softmax over i of 1 / (1 + D[c, i])

    D[c, i] is the Wasserstein distance in feature i between the subjects of class c with and
    without the confounder. Features are taken as they are: standardise them first.

    Args:
        features: (n, d), each training subject's mean vector.
        labels, confounder: (n,) of 0 or 1.

    Returns:
        (2, d): the negative class, then the positive class.

    >>> features = [[0, 0], [0, 9], [1, 0], [1, 9]]  # the confounder moves the second
    >>> wasserstein_masks(features, [0, 0, 1, 1], [0, 1, 0, 1]).argmax(axis=1).tolist()
    [0, 0]
    """
    if not any(isinstance(x, jax.core.Tracer) for x in (features, labels, confounder)):
        _check_cells(np.asarray(features), np.asarray(labels), np.asarray(confounder))
    labels, confounder = jnp.asarray(labels, bool), jnp.asarray(confounder, bool)
    columns = sort_columns(jnp.asarray(features, float))
    return fit_masks(columns, labels, confounder, jnp.ones_like(labels))


def _check_cells(features: np.ndarray, labels: np.ndarray, confounder: np.ndarray) -> None:
    if features.ndim != 2 or not labels.shape == confounder.shape == features.shape[:1]:
        raise InputError("features must have the shape (n, d), and labels and confounder (n,)")
    if not np.isfinite(features).all():
        raise InputError("features must be finite")
    if not np.isin([labels, confounder], [0, 1]).all():
        raise InputError("labels and confounder must be 0 or 1")
    if len(np.unique(2 * labels + confounder)) < 4:
        raise InputError("each class needs subjects with the confounder and subjects without it")


def furthest_from_boundary(outputs: Any, margin: Callable[[Any], Any] = abs) -> Any:
    """Of an input's outputs (masks, ...) under each class's mask, those with the widest margin.

    >>> furthest_from_boundary(np.array([[-2, 1], [1, 3]])).tolist()
    [-2, 3]
    """
    xp = outputs.__array_namespace__()
    return functools.reduce(lambda a, b: xp.where(margin(b) > margin(a), b, a), outputs)


def balanced_weights(groups: Array, share: Array, *, size: int = 4) -> Array:
    """Weights that give each group the same total, and have the same sum as the shares.

    Args:
        groups: (n,) integers below `size`: the class, or the cell of label and confounder.
        share: (n,): how much of a subject each row is. Booleans pick whole ones.

    >>> balanced_weights(jnp.array([0, 0, 1, 1]), jnp.array([True, True, True, False])).tolist()
    [0.75, 0.75, 1.5, 0.0]
    """
    sizes = jnp.sum((groups[:, None] == jnp.arange(size)) * share[:, None], axis=0)
    return share * divide(share.sum(), jnp.count_nonzero(sizes) * sizes[groups])
