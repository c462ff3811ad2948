"""Spearman's correlation between lists that are already sorted, so that no run has to sort."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln

from lexjax.hardware import sizes
from lexjax.lexical.documents import NO_TERM
from lexjax.numerics import divide, matmul

_Sums = tuple[Array, Array, Array]
_STRETCH, _FRACTION_DEPTH = 16, 80


def centred_ranks(descending: Array, present: Array) -> Array:
    """Average ranks less their mean, for (k,) sorted scores whose absent entries come last."""
    index = jnp.arange(len(descending))
    changes = (descending[1:] != descending[:-1]) | (present[1:] != present[:-1])
    edge = jnp.ones(1, bool)
    first = jax.lax.cummax(jnp.where(jnp.concatenate([edge, changes]), index, 0))
    last = jax.lax.cummin(
        jnp.where(jnp.concatenate([changes, edge]), index, len(index)), reverse=True
    )
    return jnp.where(present, (present.sum() - 1 - first - last) / 2, 0)


def rank_correlation(ranks: Array, lists: Array) -> Array:
    """Spearman's rho between a reference list and each of n others, over the reference's terms.

    The h terms that a list shares with the reference take its top ranks, in its own order, and
    the other terms tie below them. So a running count of shared terms gives every rank.

    Args:
        ranks: (v,), the reference's centred rank of each term, or infinity if it lacks the term.
        lists: (n, k) terms, best first.

    Returns:
        (n,), with 0 where either side is constant.
    """

    def descend(state: _Sums, terms: Array) -> tuple[_Sums, None]:
        count, total, moment = state
        shared = ranks[terms] < jnp.inf
        rank = jnp.where(shared, ranks[terms], 0)
        return (count + shared, total + rank, moment + rank * (count + 1)), None

    # Short stretches of each list are counted side by side, and then joined.
    padded = jnp.pad(lists, ((0, 0), (0, -lists.shape[1] % _STRETCH)), constant_values=NO_TERM)
    stretches = padded.reshape(len(lists), -1, _STRETCH).T
    zeros = jnp.zeros(stretches.shape[1:], ranks.dtype)
    (count, total, moment), _ = jax.lax.scan(
        descend, (zeros,) * 3, stretches, unroll=sizes().unroll
    )
    moment += total * matmul(jnp.tri(len(count), k=-1, dtype=ranks.dtype), count)
    h, total, moment = count.sum(axis=0), total.sum(axis=0), moment.sum(axis=0)
    size, spread = jnp.sum(ranks < jnp.inf), jnp.sum(ranks**2, where=ranks < jnp.inf)
    # The c-th shared term ranks (size + h + 1) / 2 - c above the tied ones.
    covariance = total * (size + h + 1) / 2 - moment
    # (size³ - size) / 12 less the same for the tied terms, expanded to avoid cancellation.
    own_spread = h * (3 * size * (size - h) + h * h - 1) / 12
    return jnp.clip(divide(covariance, jnp.sqrt(spread) * jnp.sqrt(own_spread)), -1, 1)


def correlation_p(rho: Array, size: Array) -> Array:
    """The two-sided p of a correlation between `size` pairs, from Student's t; 1 below 3 pairs."""
    half_freedom = jnp.maximum(size - 2, 1) / 2
    # The two forms are equal. Each keeps the digits that the other would round away.
    small = rho * rho < 1.5 / (half_freedom + 2.5)
    tail = _incomplete_beta(
        jnp.where(small, 0.5, half_freedom),
        jnp.where(small, half_freedom, 0.5),
        jnp.where(small, rho * rho, (1 - rho) * (1 + rho)),
    )
    return jnp.where(size > 2, jnp.where(small, 1 - tail, tail), 1)


def _incomplete_beta(a: Array, b: Array, x: Array) -> Array:
    """The regularised function for x below (a + 1) / (a + b + 2), by its continued fraction.

    JAX's own goes on until a whole batch has converged, so a held-out subject could move a
    training subject's p in its last digit. This has a fixed depth.
    """

    def ascend(tail: Array, m: Array) -> tuple[Array, None]:
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        return 1 + odd / (1 + even / tail), None

    depths = jnp.arange(_FRACTION_DEPTH, dtype=x.dtype)
    fraction, _ = jax.lax.scan(
        ascend, jnp.ones_like(x), depths, reverse=True, unroll=sizes().unroll
    )
    log_beta = gammaln(a) + gammaln(b) - gammaln(a + b)
    return jnp.exp(a * jnp.log(x) + b * jnp.log1p(-x) - log_beta) / (a * fraction)
