"""What every system is: its settings, and prepare, fit and score."""

import abc
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.features import Extractor
from lexjax.cohort.text import read_text
from lexjax.features.descriptors import whole_configuration
from lexjax.settings import Settings, is_plain
from lexjax.training.runs import Role, Run
from lexjax.training.sweeps import Watch

Mitigation = Literal["balance", "wasserstein", "none"]


class Prepared(NamedTuple):
    data: Any  # arrays over the cohort's subjects, which every run shares
    usable: np.ndarray  # (n,) booleans: who has data for this system
    names: Sequence[str] = ()  # of the features or, for words, of the vocabulary


@dataclasses.dataclass(frozen=True, kw_only=True)
class System(Settings, abc.ABC):
    """Settings that all systems have.

    Attributes:
        mitigation: what to do about the confounder. Unset, it is `balance` if one is named.
        class_weights: whether the two classes weigh the same.
    """

    kind: ClassVar[str]
    needs: ClassVar[Literal["audio", "text", "features"]]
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

    def extractor(self) -> Extractor | None:
        """The arrays that `prepare` reads of each subject, and so what an export must hold."""
        return None

    def files(self) -> dict[str, str]:
        """The text of each setting that is a file, whole, so that a model can carry it."""
        paths = {name: v for name in self.names() if isinstance(v := getattr(self, name), Path)}
        return {
            name: whole_configuration(path) if name == "opensmile_config" else read_text(path)
            for name, path in paths.items()
        }

    def spell(self, fit: Any, names: Sequence[str]) -> Any:
        """The fit with words in place of term numbers, which hold only within one cohort."""
        return fit

    def has_input(self, cohort: Cohort) -> np.ndarray:
        """(n,) booleans: who has anything for `prepare` to read."""
        return cohort.having(self.needs)

    @property
    def reads_tokens(self) -> bool:
        """Whether it takes our tokens for words. An encoder has tokens of its own."""
        return self.needs == "text" and not self.extractor()

    @property
    def masked(self) -> bool:
        return self.mitigation == "wasserstein"

    @property
    def own(self) -> bool:
        """Whether it holds a user's code or objects, which can be neither stored nor compared."""
        ours = type(self).__module__.startswith("lexjax.")
        return not ours or not all(is_plain(getattr(self, name)) for name in self.names())

    def adopt(self, runs: Run, usable: np.ndarray) -> Run:
        """The same runs with this system's weighting, less the subjects it has no data for."""
        group = runs.label * int(self.class_weights)
        if self.mitigation == "balance":
            group = 2 * runs.label + runs.confounder
        role: Any = np.where(usable, runs.role, Role.UNUSED).astype(np.int8)
        return runs._replace(group=group.astype(np.int8), role=role)
