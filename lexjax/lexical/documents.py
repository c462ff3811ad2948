"""From token lists to arrays: the one label-free pass over the words that all runs share.

It is done in float64 on the host, so each subject's own lexicon is in exact order even where
float32 cannot tell two scores apart. No array has a cell for every document and term.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.errors import InputError

Tokens = Sequence[str]
Positions = TypeVar("Positions", np.ndarray, Array)

# Fills a list that has fewer than k terms. As an index it picks the last column, which is empty.
NO_TERM = -1
_LEAST_STEP = 256


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Extent:
    documents: int
    terms: int  # with some to spare


class Tally(NamedTuple):
    """An entry for each distinct term of each document. Terms are numbered in code-point order."""

    extent: Extent
    document: Array
    term: Array
    amounts: Array  # (entries, 4), which `totals` sums

    @property
    def weight(self) -> Array:
        """The position weights of the term's occurrences, summed."""
        return self.amounts[:, 0]

    @property
    def occurrences(self) -> Array:
        return self.amounts[:, 1]

    def totals(self, where: Array, side: Array, sides: int) -> Array:
        """(4, sides, terms): each term's weight, count, documents and people, on each side.

        Args:
            where: (n,) that picks or weighs documents. It takes all of a person's, or none.
            side: (n,) integers.
        """
        amounts, terms = self.amounts, self.extent.terms
        if where.dtype != bool:
            amounts *= jnp.ones((len(where), 4)).at[:, :3].set(where[:, None])[self.document]
        start = jnp.where(where > 0, side, sides).astype(jnp.int32) * terms
        sums = jax.ops.segment_sum(amounts, start[self.document] + self.term, sides * terms)
        return jnp.moveaxis(sums.reshape(sides, terms, 4), -1, 0)


class Documents(NamedTuple):
    tally: Tally
    own_terms: Array  # (n, k): each document's own lexicon, best first
    own_scores: Array  # (n, k): Dst there, which can underflow to 0; or -1 for no term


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
    vocabulary, tally = tally_terms(documents, k=k, w=w, m=m)
    sums, counts = (np.bincount(tally.term, x) for x in (tally.weight, tally.occurrences))
    terms, scores = _best_terms(sums[: len(vocabulary)], counts, k)
    return {vocabulary[term]: float(score) for term, score in zip(terms, scores, strict=True)}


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
    vocabulary, tally = tally_terms(documents, k=k, w=w, m=m, known=known, persons=persons)
    own_terms = np.full((len(documents), k), NO_TERM, np.int32)
    own_scores = np.full(own_terms.shape, -1.0)
    used = tally.document[: np.count_nonzero(tally.occurrences)]
    for row, ends in enumerate(
        itertools.pairwise(used.searchsorted(np.arange(len(documents) + 1)))
    ):
        own = slice(*ends)
        best, scores = _best_terms(tally.weight[own], tally.occurrences[own], k)
        own_terms[row, : len(best)], own_scores[row, : len(best)] = tally.term[own][best], scores
    return vocabulary, Documents._make((tally, own_terms, own_scores))


def tally_terms(
    documents: Sequence[Tokens],
    *,
    k: int,
    w: float = 1e-4,
    m: float = 0.8,
    known: Iterable[str] = (),
    persons: np.ndarray | None = None,
) -> tuple[list[str], Any]:
    """The vocabulary, and its `Tally` on the host, with room for more than k terms."""
    if k < 2 or not 0 < w < 1 or not m > 0:
        raise InputError(f"k must be 2 or more, w between 0 and 1, and m above 0, not {k, w, m}")
    if any(isinstance(document, str) for document in documents):
        raise InputError("each document must be a list of tokens, not one string")
    vocabulary = sorted(set(known).union(*documents))
    number = {term: index for index, term in enumerate(vocabulary)}
    weights = position_weights(np.arange(max(map(len, documents), default=0)), k=k, w=w, m=m)
    rows: list[tuple[np.ndarray, ...]] = []
    for row, tokens in enumerate(documents):
        numbers = np.fromiter(map(number.__getitem__, tokens), np.int32, len(tokens))
        terms, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        sums = np.bincount(places, weights[: len(places)])
        rows.append((np.full_like(terms, row), terms, counts, sums))
    # Spare terms and entries let cohorts of a similar size share a compiled program.
    extent = Extent(len(documents), _with_room(max(len(vocabulary), k)))
    used = sum(len(terms) for _, terms, *_ in rows)
    spare = np.zeros(_with_room(used) - used, np.int32)
    rows.append((spare, spare + extent.terms - 1, spare, 1.0 * spare))
    document, term, count, weight = map(np.concatenate, zip(*rows, strict=True))
    first = count > 0
    if persons is not None:
        _, firsts = np.unique(persons[document] * np.int64(extent.terms) + term, return_index=True)
        first &= np.bincount(firsts, minlength=len(first)) > 0
    amounts = np.column_stack([weight, count, count > 0, first])
    return vocabulary, Tally._make((extent, document, term, amounts))


def spread(
    values: Array, rows: Array, terms: Array, columns: Array, extent: Extent, fill: float
) -> Array:
    """(documents, columns): each value at its row, in the column of its term if that has one."""
    place = jnp.full(extent.terms, len(columns)).at[columns].set(jnp.arange(len(columns)))
    table = jnp.full((extent.documents, len(columns) + 1), fill, jnp.result_type(values))
    return table.at[rows, place[terms]].set(values)[:, :-1]


def spell_terms(terms: Array | np.ndarray, vocabulary: Sequence[str]) -> np.ndarray:
    """Words for term numbers, and "" for no term."""
    return np.array([*vocabulary, ""])[np.asarray(terms)]


def number_terms(words: np.ndarray, vocabulary: Sequence[str]) -> np.ndarray:
    """The reverse, under any vocabulary that holds the words."""
    return np.where(words == "", NO_TERM, np.searchsorted(vocabulary, words)).astype(np.int32)


def _with_room(count: int) -> int:
    step = max(1 << count.bit_length() >> 4, _LEAST_STEP)
    return (count // step + 1) * step


def _best_terms(sums: np.ndarray, counts: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of the k best sums, and their Dst."""
    best = np.argsort(-sums, kind="stable")[:k]
    return best, sums[best] / counts.max(initial=1)
