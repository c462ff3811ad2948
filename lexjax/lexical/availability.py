"""The class lexicons of one run, and every subject's features against them."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from lexjax.errors import InputError
from lexjax.lexical.documents import NO_TERM, Documents, Tokens, encode_documents, spread
from lexjax.lexical.spearman import centred_ranks, correlation_p, rank_correlation
from lexjax.numerics import divide, enable_x64


class Lexicons(NamedTuple):
    """What a run learns from the training words. The last class, or the positive, comes first."""

    terms: Array  # (classes, k), best first
    scores: Array  # (classes, k)
    columns: Array  # (k,): the best terms of them all together


def fit_lexicons(
    documents: Documents, labels: Array, where: Array, *, min_subjects: int = 1, classes: int = 2
) -> Lexicons:
    """The lexicons of the documents that `where` (n,) picks or weighs. The keywords are static.

    Args:
        labels: (n,) booleans, or integers below `classes`.
        min_subjects: a term that fewer of those people use is left out.
    """
    k = documents.own_terms.shape[1]
    sums, counts, _, users = documents.tally.totals(where, classes - 1 - labels, classes)
    dst = divide(sums, counts.max(axis=1, keepdims=True))
    if min_subjects > 1:
        counts *= users.sum(axis=0) >= min_subjects
    terms, scores = _best(jnp.where(counts > 0, dst, -1), k)
    held = _by_term(terms, scores, dst.shape[1], fill=-1)
    return Lexicons(terms, jnp.maximum(scores, 0), _best(held.max(axis=0), k)[0])


def availability_features(lexicons: Lexicons, documents: Documents) -> Array:
    """(n, k): CombMNZ of each column's term over the class lexicons and the subject's own.

    That is the sum of the term's scores, times the number of lexicons that hold it.
    """
    width, columns = documents.tally.extent.terms, lexicons.columns
    scores = _by_term(lexicons.terms, lexicons.scores, width)[:, columns].sum(axis=0)
    holders = _by_term(lexicons.terms, lexicons.terms != NO_TERM, width)[:, columns].sum(axis=0)
    rows = jnp.arange(len(documents.own_terms))[:, None]
    own = spread(
        documents.own_scores, rows, documents.own_terms, columns, documents.tally.extent, -1
    )
    return (scores + jnp.maximum(own, 0)) * (holders + (own >= 0))


def correlation_features(lexicons: Lexicons, documents: Documents) -> Array:
    """(n, 2 classes): Spearman's rho and p against each lexicon in turn."""
    present = lexicons.terms != NO_TERM
    ranks = jnp.where(present, jax.vmap(centred_ranks)(lexicons.scores, present), jnp.inf)
    by_term = _by_term(lexicons.terms, ranks, documents.tally.extent.terms, jnp.inf)
    rho = jax.vmap(rank_correlation, (0, None))(by_term, documents.own_terms)
    p = correlation_p(rho, present.sum(axis=1, keepdims=True, dtype=rho.dtype))
    return jnp.stack([rho, p], axis=1).reshape(2 * len(rho), -1).T


def _best(scores: Array, k: int) -> tuple[Array, Array]:
    """The k best terms and their scores; a negative score is an absent term. Ties go by number."""
    scores, terms = jax.lax.top_k(scores, k)
    return jnp.where(scores < 0, NO_TERM, terms), scores


def _by_term(terms: Array, values: Array, width: int, fill: float = 0) -> Array:
    """Spread (classes, k) values over the vocabulary, as (classes, width)."""
    empty = jnp.full((len(terms), width), fill, values.dtype)
    return jnp.put_along_axis(empty, terms, values, axis=1, inplace=False)


@functools.partial(jax.jit, static_argnames="correlations")
def features_of(lexicons: Lexicons, documents: Documents, *, correlations: bool = True) -> Array:
    """(n, k) for `la-a`, and two more columns a class for `la-ac`."""
    availability = availability_features(lexicons, documents)
    if not correlations:
        return availability
    return jnp.hstack([availability, correlation_features(lexicons, documents)])


@contextlib.contextmanager
def in_float64() -> Iterator[None]:
    """On the CPU, as not every accelerator has it."""
    with enable_x64(True), jax.default_device(jax.local_devices(backend="cpu")[0]):
        yield


def lexical_features(
    train_documents: Sequence[Tokens],
    train_labels: ArrayLike | Sequence[int],
    documents: Sequence[Tokens],
    *,
    k: int = 500,
    w: float = 1e-4,
    m: float = 0.8,
) -> np.ndarray:
    """The `la-ac` features of `documents`, against the lexicons of the training documents.

    This is one run, in float64 on the CPU. For many runs, map `fit_lexicons`,
    `availability_features` and `correlation_features` over the arrays of `encode_documents`.

    Args:
        train_documents, documents: each a list of tokens.
        train_labels: 0 or 1 for each of the first.
        k, w, m: as for `available_lexicon`.

    Returns:
        (n, k + 4): k CombMNZ columns, then rho and p against the positive and negative lexicons.

    >>> lexical_features([["sad", "day"], ["glad", "day"]], [1, 0], [["sad"]], k=3).shape
    (1, 7)
    """
    labels, known = np.asarray(train_labels), len(train_documents)
    if labels.shape != (known,) or set(labels.tolist()) != {0, 1}:
        raise InputError("train_labels must be 0 or 1 for each training document, with both used")
    _, encoded = encode_documents([*train_documents, *documents], k=k, w=w, m=m)
    with in_float64():
        trains = jnp.arange(known + len(documents)) < known
        positive = jnp.pad(labels == 1, (0, len(documents)))
        lexicons = jax.jit(fit_lexicons)(encoded, positive, trains)
        return np.array(features_of(lexicons, encoded))[known:]
