"""The vote: a system that learns nothing, and joins the decisions of others."""

import dataclasses
from typing import ClassVar

import numpy as np

from lexjax.fusion import ABSTAIN, vote_share
from lexjax.settings import Settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Vote(Settings):
    """The majority of some systems' decisions.

    Attributes:
        members: their names. Unset, they are the built-in systems of the evaluation.
    """

    kind: ClassVar[str] = "vote"

    members: tuple[str, ...] | None = None

    def score(self, member_scores: np.ndarray) -> np.ndarray:
        """The share of positive votes, from scores (members, ...) in which NaN abstains."""
        votes = np.where(np.isnan(member_scores), ABSTAIN, member_scores > 0.5)
        return np.asarray(vote_share(votes), float)
