"""A bag of words: tf-idf of the most frequent training words, as scikit-learn defines it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.lexical.documents import NO_TERM
from lexjax.numerics import divide, matmul


class Bag(NamedTuple):
    terms: Array  # (size,), most frequent first; ties go by number
    idf: Array  # (size,)


def fit_bag(counts: Array, where: Array, size: int, *, min_subjects: int = 1) -> Bag:
    """Choose terms from the rows of `counts` (n, v) that `where` picks, if enough have them."""
    members = where.astype(counts.dtype)
    users = matmul(members, jnp.sign(counts))
    totals, terms = jax.lax.top_k(matmul(members, counts) * (users >= min_subjects), size)
    idf = 1 + jnp.log((1 + members.sum()) / (1 + users[terms]))
    return Bag(jnp.where(totals > 0, terms, NO_TERM), jnp.where(totals > 0, idf, 0))


def tf_idf(bag: Bag, counts: Array) -> Array:
    """(n, size), each row of unit length."""
    weighted = counts[:, bag.terms] * bag.idf
    return divide(weighted, jnp.linalg.norm(weighted, axis=1, keepdims=True))
