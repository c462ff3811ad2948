"""A bag of words: tf-idf of the most frequent training words, as scikit-learn defines it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.lexical.documents import NO_TERM, count_users
from lexjax.numerics import divide, matmul


class Bag(NamedTuple):
    terms: Array  # (size,), most frequent first; ties go by number
    idf: Array  # (size,)


def fit_bag(
    counts: Array, where: Array, size: int, *, min_subjects: int = 1, firsts: Array | None = None
) -> Bag:
    """Choose terms from the rows of `counts` (n, v) that `where` picks or weighs.

    Args:
        min_subjects, firsts: so many people must use a term, as `count_users` counts them.
    """
    members = where.astype(counts.dtype)
    shared = count_users(counts, firsts, where) >= min_subjects
    totals, terms = jax.lax.top_k(matmul(members, counts) * shared, size)
    idf = 1 + jnp.log((1 + members.sum()) / (1 + matmul(members, jnp.sign(counts))[terms]))
    return Bag(jnp.where(totals > 0, terms, NO_TERM), jnp.where(totals > 0, idf, 0))


def tf_idf(bag: Bag, counts: Array) -> Array:
    """(n, size), each row of unit length."""
    weighted = counts[:, bag.terms] * bag.idf
    return divide(weighted, jnp.linalg.norm(weighted, axis=1, keepdims=True))
