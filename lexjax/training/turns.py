"""Which runs share a chunk, and for how long, so that no device idles while a run waits."""

import dataclasses
import itertools
from collections.abc import Container, Iterable, Iterator

import numpy as np


class TurnOver(Exception):
    """A chunk's runs have come this far, and are to make way for others."""

    def __init__(self, fractions: np.ndarray) -> None:
        self.fractions = fractions


@dataclasses.dataclass(frozen=True)
class Turn:
    rows: list[int]
    goals: np.ndarray | None = None  # it ends early, once any run has done this fraction

    def is_over(self, fractions: np.ndarray) -> bool:
        return self.goals is not None and any(fractions >= self.goals) and any(fractions < 1)


def in_order(rows: list[int], size: int) -> Iterator[Turn]:
    return (Turn(rows[first : first + size]) for first in range(0, len(rows), size))


def taking_turns(
    rows: Iterable[int], size: int, finished: Container[int], parked: dict[int, float]
) -> Iterator[Turn]:
    """For one run on each device. A run that ends early makes way, and the last ones rotate.

    So five runs on two devices take two and a half runs' time, and not three.

    Args:
        finished, parked: as the sweep keeps them; the second holds the fraction that each has done.
    """
    queue, near = iter(rows), list[int]()
    while True:
        near = [row for row in near if row not in finished]
        near += itertools.islice(queue, 3 * size - len(near))
        if not near:
            return
        trained = [row for row in near if parked.get(row, 0) >= 1]
        training = [row for row in near if row not in trained]
        if len(trained) >= size or not training:
            yield Turn(trained[:size])
        elif len(training) <= size:
            yield Turn(training)
        else:
            last = len(training) < 2 * size
            chosen = sorted(training, key=lambda row: parked.get(row, 0), reverse=not last)[:size]
            come = np.array([parked.get(row, 0) for row in chosen])
            yield Turn(chosen, np.minimum(come + (1 / size if last else 1), 1))
