"""Whether a system's score can be put down to the speech."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from lexjax.cohort import Cohort
from lexjax.cohort.text import word_key

DUPLICATES = "some subjects may be duplicates"


def reservations(summary: Mapping[str, Any], vetoes: Sequence[str]) -> list[str]:
    """What stands against a system, however far it leads the baselines."""
    # Where each fold holds one class, baselines score below chance and a coin would lead them.
    by_chance = (summary["balanced_accuracy"]["low"] or 0) <= 0.5
    return [
        *vetoes,
        *["some fits failed"] * bool(summary["failed_fits"]),
        *["its balanced accuracy may be that of chance"] * by_chance,
    ]


def beats_every_baseline(name: str, comparisons: Sequence[Mapping[str, Any]]) -> bool:
    leaders = {c["leader"] for c in comparisons if c["kind"] == "baseline" and c["first"] == name}
    return leaders == {"first"}


def verdict(
    name: str,
    summary: Mapping[str, Any],
    comparisons: Sequence[Mapping[str, Any]],
    vetoes: Sequence[str],
) -> Literal["clear", "unclear"]:
    clear = beats_every_baseline(name, comparisons) and not reservations(summary, vetoes)
    return "clear" if clear else "unclear"


def untried_columns(cohort: Cohort, tried: Sequence[str]) -> list[str]:
    """The columns that differ between subjects and had no baseline, but for the label's own."""
    spoken_for = set(map(cohort.column_name, tried))
    spoken_for.add(cohort.column_name(re.split("[<>=!]", cohort.positive)[0]))  # as in phq9>10

    def says_more(column: str) -> bool:
        cells = [subject.covariates.get(column, ()) for subject in cohort.subjects]
        labels = ({word_key(subject.label or "")} for subject in cohort.subjects)
        copies = (set(map(word_key, own)) - {""} == x for own, x in zip(cells, labels, strict=True))
        return len(set(cells)) > 1 and not all(copies)

    return [name for name in cohort.covariates if name not in spoken_for and says_more(name)]
