"""Runs that can share a matrix, side by side on a second axis of their table."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

_FEWEST_TO_DIVIDE = 16  # members: below that, a second factorisation costs more than it saves


def families_of(traits: Sequence[Any], most: int) -> np.ndarray:
    """(families, members): the numbers of runs that agree in every trait (runs, ...).

    A family is divided to have at most so many members, and so that no device lacks one. A short
    one is filled up with its own runs again.

    >>> families_of([np.array([[5], [7], [5], [7], [5]])], most=8).tolist()
    [[0, 2, 4], [1, 3, 1]]
    """
    alike = defaultdict(list)
    for run, own in enumerate(zip(*traits, strict=True)):
        alike[b"".join(trait.tobytes() for trait in own)].append(run)
    largest = max(map(len, alike.values()))
    parts = math.ceil(largest / max(most, 1))
    while parts * len(alike) % jax.device_count() and largest > _FEWEST_TO_DIVIDE * parts:
        parts += 1
    size = math.ceil(largest / parts)
    return np.array(
        [
            np.resize(runs[i : i + size], size)
            for runs in alike.values()
            for i in range(0, len(runs), size)
        ]
    )


def by_run(families: np.ndarray, results: np.ndarray) -> np.ndarray:
    """From results (families, members, ...) to (runs, ...)."""
    _, places = np.unique(families, return_index=True)
    return results[np.unravel_index(places, families.shape)]
