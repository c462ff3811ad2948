"""What every system is: its settings, and prepare, fit and score."""

import abc
import dataclasses
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from lexjax.cohort import Cohort
from lexjax.settings import Settings
from lexjax.training.runs import Run
from lexjax.training.sweeps import Watch

Mitigation = Literal["balance", "wasserstein", "none"]


class Prepared(NamedTuple):
    data: Any  # arrays over the cohort's subjects, which every run shares
    usable: np.ndarray  # (n,) booleans: who has data for this system


@dataclasses.dataclass(frozen=True, kw_only=True)
class System(Settings, abc.ABC):
    """Settings that all systems have.

    Attributes:
        mitigation: what to do about the confounder. Unset, it is `balance` if one is named.
        class_weights: whether the two classes weigh the same.
    """

    kind: ClassVar[str]
    needs: ClassVar[Literal["audio", "text"]]
    maskable: ClassVar[bool] = False

    mitigation: Mitigation | None = None
    class_weights: bool = True

    @abc.abstractmethod
    def prepare(self, cohort: Cohort) -> Prepared:
        """All the work that needs no label. It is done once, outside the sweep."""

    @abc.abstractmethod
    def fit(self, data: Any, runs: Run, watch: Watch) -> Any:
        """Fit a chunk of runs. The result is arrays, with a leading axis of runs."""

    @abc.abstractmethod
    def score(self, data: Any, runs: Run, fits: Any, watch: Watch) -> np.ndarray:
        """(runs, n) in [0, 1], above 0.5 for the positive class. Only scored subjects count."""

    @abc.abstractmethod
    def run_bytes(self, data: Any) -> int:
        """About how much device memory one run needs."""

    @property
    def masked(self) -> bool:
        return self.mitigation == "wasserstein"

    def groups(self, label: np.ndarray, confounder: np.ndarray) -> np.ndarray:
        """The groups of subjects that weigh the same in training."""
        if self.mitigation == "balance":
            return 2 * label + confounder
        return label * int(self.class_weights)
