"""A bag of words: tf-idf of the most frequent training words, as scikit-learn defines it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.lexical.documents import NO_TERM, Tally, spread
from lexjax.numerics import divide


class Bag(NamedTuple):
    terms: Array  # (size,), most frequent first; ties go by number
    idf: Array  # (size,)


def fit_bag(tally: Tally, where: Array, size: int, *, min_subjects: int = 1) -> Bag:
    """Choose terms from the documents that `where` (n,) picks or weighs.

    Args:
        min_subjects: so many people must use a term.
    """
    _, counts, documents, users = tally.totals(where, jnp.zeros(len(where), int), 1)[:, 0]
    totals, terms = jax.lax.top_k(counts * (users >= min_subjects), size)
    idf = 1 + jnp.log((1 + where.sum()) / (1 + documents[terms]))
    return Bag(jnp.where(totals > 0, terms, NO_TERM), jnp.where(totals > 0, idf, 0))


def tf_idf(bag: Bag, tally: Tally) -> Array:
    """(n, size), each row of unit length."""
    weighted = (
        spread(tally.occurrences, tally.document, tally.term, bag.terms, tally.extent, 0) * bag.idf
    )
    return divide(weighted, jnp.linalg.norm(weighted, axis=1, keepdims=True))
