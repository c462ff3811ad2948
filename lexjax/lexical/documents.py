"""From token lists to arrays: the one label-free pass over the words that all runs share.

It is done in float64 on the host, so each subject's own lexicon is in exact order even where
float32 cannot tell two scores apart.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.errors import InputError
from lexjax.numerics import matmul

Tokens = Sequence[str]
Positions = TypeVar("Positions", np.ndarray, Array)

# Fills a list that has fewer than k terms. As an index it picks the last column, which is empty.
NO_TERM = -1
_VOCABULARY_STEP = 256


class Documents(NamedTuple):
    """n documents over v terms, which are numbered in code-point order."""

    sums: Array  # (n, v): the position weights of each term's occurrences, summed
    counts: Array  # (n, v)
    own_terms: Array  # (n, k): each document's own lexicon, best first
    own_scores: Array  # (v, n): Dst in that lexicon, or 0
    own_holds: Array  # (v, n): whether the term is in it; a score can underflow to 0
    firsts: Array | None = None  # from `first_uses`, if anyone has several documents


def position_weights(positions: Positions, *, k: int, w: float, m: float) -> Positions:
    """`w ** ((p / (k - 1)) ** m)`: 1 for the first token, and w for the k-th."""
    return w ** ((positions / (k - 1)) ** m)


def available_lexicon(
    documents: Sequence[Tokens], *, k: int = 500, w: float = 1e-4, m: float = 0.8
) -> dict[str, float]:
    """The k most available terms of a set of documents, best first, with their scores.

        Dst(t) = (sum over every occurrence of t of  w ** ((p / (k - 1)) ** m)) / I

    p counts from 0, and I is the count of the most frequent token. Ties go in code-point order.

    Args:
        documents: each a list of tokens.
        k: the size of the lexicon, and the position at which a token's weight has fallen to w.
        w, m: that weight, and the shape of the fall.

    >>> available_lexicon([["tea", "milk"], ["tea"]], k=2, w=0.1)
    {'tea': 1.0, 'milk': 0.05}
    """
    vocabulary, sums, counts = _tally(documents, k, w, m)
    terms, scores = _best_terms(sums.sum(axis=0), counts.sum(axis=0), k)
    return {vocabulary[term]: float(scores[term]) for term in terms if term != NO_TERM}


def encode_documents(
    documents: Sequence[Tokens],
    *,
    k: int,
    w: float = 1e-4,
    m: float = 0.8,
    known: Iterable[str] = (),
    persons: np.ndarray | None = None,
) -> tuple[list[str], Documents]:
    """The vocabulary, and the arrays from which every run builds its lexicons and features.

    Args:
        known: terms to number even if no document has them, such as those of a fitted lexicon.
        persons: whose each document is, if anyone has several.
    """
    vocabulary, sums, counts = _tally(documents, k, w, m, known)
    own_terms, scores = _best_terms(sums, counts, k)
    holds = np.zeros(sums.shape, bool)
    np.put_along_axis(holds, own_terms, own_terms != NO_TERM, axis=1)
    arrays = sums, counts, own_terms, (scores * holds).T, holds.T
    firsts = first_uses(counts, persons)
    return vocabulary, Documents._make([*map(np.ascontiguousarray, arrays), firsts])


def first_uses(counts: np.ndarray, persons: np.ndarray | None) -> np.ndarray | None:
    """(n, v) booleans: where each person first has each term. Their sum counts its users."""
    if persons is None:
        return None
    firsts, used = counts > 0, np.zeros(counts.shape, bool)
    for own, person in zip(firsts, persons, strict=True):
        own &= ~used[person]
        used[person] |= own
    return firsts


def count_users(counts: Array, firsts: Array | None, where: Array) -> Array:
    """(v,): how many people use each term, of those whose documents `where` picks, all or none."""
    uses = jnp.sign(counts) if firsts is None else firsts.astype(counts.dtype)
    return matmul((where > 0).astype(counts.dtype), uses)


def count_terms(
    documents: Sequence[Tokens], least: int, known: Iterable[str] = ()
) -> tuple[list[str], np.ndarray]:
    """The vocabulary, and (n, v) counts with more than `least` columns."""
    vocabulary, _, counts = _tally(documents, max(least, 2), 0.5, 1, known)
    return vocabulary, counts


def spell_terms(terms: Array | np.ndarray, vocabulary: Sequence[str]) -> np.ndarray:
    """Words for term numbers, and "" for no term."""
    return np.array([*vocabulary, ""])[np.asarray(terms)]


def number_terms(words: np.ndarray, vocabulary: Sequence[str]) -> np.ndarray:
    """The reverse, under any vocabulary that holds the words."""
    return np.where(words == "", NO_TERM, np.searchsorted(vocabulary, words)).astype(np.int32)


def _tally(
    documents: Sequence[Tokens], k: int, w: float, m: float, known: Iterable[str] = ()
) -> tuple[list[str], np.ndarray, np.ndarray]:
    if k < 2 or not 0 < w < 1 or not m > 0:
        raise InputError(f"k must be 2 or more, w between 0 and 1, and m above 0, not {k, w, m}")
    if any(isinstance(document, str) for document in documents):
        raise InputError("each document must be a list of tokens, not one string")
    vocabulary = sorted(set(known).union(*documents))
    number = {term: index for index, term in enumerate(vocabulary)}
    # Spare columns let cohorts of a similar size share a compiled program.
    width = (max(len(vocabulary), k) // _VOCABULARY_STEP + 1) * _VOCABULARY_STEP
    longest = max(map(len, documents), default=0)
    weights = position_weights(np.arange(longest), k=k, w=w, m=m)
    sums, counts = np.zeros((2, len(documents), width))
    for row, document in enumerate(documents):
        terms = np.fromiter(map(number.__getitem__, document), int, len(document))
        sums[row] = np.bincount(terms, weights[: len(terms)], width)
        counts[row] = np.bincount(terms, minlength=width)
    return vocabulary, sums, counts


def _best_terms(sums: np.ndarray, counts: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Along the last axis: the k best terms that occur, and the Dst of every term."""
    terms = np.argsort(np.where(counts > 0, -sums, 1), axis=-1, kind="stable")[..., :k]
    occurs = np.take_along_axis(counts, terms, axis=-1) > 0
    scores = sums / np.maximum(counts.max(axis=-1, keepdims=True), 1)
    return np.where(occurs, terms, NO_TERM).astype(np.int32), scores
