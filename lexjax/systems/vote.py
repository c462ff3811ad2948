"""The vote: a system that learns nothing, and joins the decisions of others."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from lexjax.systems.base import System
from lexjax.targets import Target
from lexjax.training.runs import Run


@dataclasses.dataclass(frozen=True, kw_only=True)
class Vote(System):
    """The majority of some systems' decisions or, for a number, the mean of their estimates.

    Attributes:
        members: their names. Unset, they are the built-in systems of the evaluation.
    """

    fixed = *System.fixed, "mitigation", "class_weights", "rows"

    kind: str = "vote"
    members: tuple[str, ...] | None = None

    @property
    def joins(self) -> tuple[str, ...]:
        return self.members or ()

    def faults(self, target: Target | None) -> Iterator[str]:
        if len(set(self.joins)) < max(len(self.joins), 2):
            yield "a vote needs two or more members, each named once"

    def score(self, data: np.ndarray, runs: Run, fits: Any = None, watch: Any = None) -> np.ndarray:
        """From the members' scores (members, runs, n, width), in which NaN abstains."""
        return runs.target.vote(data)
