"""The difference between two systems, over the subjects that both scored."""

import dataclasses
import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from lexjax.evaluation.metrics import intervals, resample
from lexjax.evaluation.plan import Plan

_MOST_FOR_ALL_PAIRS = 12


@dataclasses.dataclass(frozen=True)
class Pairs:
    """Scores (seeds, n) by name, over the same n subjects. The numbers of seeds may differ."""

    labels: np.ndarray
    scores: Mapping[Any, np.ndarray]
    crossed: bool = False  # whether any come from cross-validation
    _draws: dict[Hashable, np.ndarray] = dataclasses.field(default_factory=dict)

    def difference(self, first: Hashable, second: Hashable) -> dict[str, Any]:
        """Each metric of the first less that of the second. Both see the same resamples."""
        both = np.all([~np.isnan(self.scores[n]).all(axis=0) for n in (first, second)], axis=0)
        gaps = self._resample(first, both, False) - self._resample(second, both, True)
        found = intervals(gaps)
        return {"subjects": int(both.sum()), "leader": _leader(found), **found}

    def _resample(self, name: Hashable, among: np.ndarray, rival: bool) -> np.ndarray:
        if (key := (name, among.tobytes(), rival)) not in self._draws:
            self._draws[key] = resample(
                self.labels[among], self.scores[name][:, among], crossed=self.crossed, rival=rival
            )
        return self._draws[key]


def _leader(difference: Mapping[str, Any]) -> str | None:
    """Who leads clearly. Macro-F1 alone would not do: by it, a coin beats the majority class."""
    gaps = difference["macro_f1"], difference["balanced_accuracy"]
    if all((gap["low"] or 0) > 0 for gap in gaps):
        return "first"
    return "second" if all((gap["high"] or 0) < 0 for gap in gaps) else None


def compare_all(
    plan: Plan,
    systems: Mapping[str, np.ndarray],
    baselines: Mapping[str, np.ndarray],
    settings: Mapping[str, Mapping[str, Any]],
) -> list[dict[str, Any]]:
    """Each system against each baseline, against its unmitigated twin, and against the rest."""
    scores: dict[Any, np.ndarray] = {("baseline", name): each for name, each in baselines.items()}
    scores |= systems
    pairs = Pairs(plan.cohort.labels[plan.held_out], scores, plan.crossed)
    wanted = [("baseline", first, second) for first in systems for second in baselines]
    for first, second in itertools.combinations(systems, 2):
        if _mitigates(settings[second], settings[first]):
            wanted.append(("mitigation", second, first))
        elif _mitigates(settings[first], settings[second]):
            wanted.append(("mitigation", first, second))
        elif len(systems) <= _MOST_FOR_ALL_PAIRS:
            wanted.append(("systems", first, second))
    found = []
    for kind, first, second in wanted:
        gap = pairs.difference(first, (kind, second) if kind == "baseline" else second)
        found.append({"kind": kind, "first": first, "second": second, **gap})
    return found


def _mitigates(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return first != second and {**first, "mitigation": "none"} == second
