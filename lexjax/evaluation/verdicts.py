"""Whether a system's score can be put down to the speech."""

import re
from collections.abc import Sequence

from lexjax.cohort import Cohort
from lexjax.cohort.text import word_key
from lexjax.schema import Comparison, Evidence, Verdict
from lexjax.targets import Number, Target

DUPLICATES = "some subjects may be duplicates"
_CHANCE_IN = {"balanced_accuracy": "balanced accuracy", "pearson_r": "correlation"}


def reservations(target: Target, summary: Evidence, vetoes: Sequence[str]) -> list[str]:
    """What stands against a system, however far it leads the baselines."""
    # Where each fold holds one class, baselines score below chance and a coin would lead them.
    metric, chance = target.chance
    by_chance = (summary[metric]["low"] or 0) <= chance
    return [
        *vetoes,
        *["some fits failed"] * bool(summary["failed_fits"]),
        *[f"its {_CHANCE_IN[metric]} may be that of chance"] * by_chance,
    ]


def beats_every_baseline(name: str, comparisons: Sequence[Comparison]) -> bool:
    leaders = {c["leader"] for c in comparisons if c["kind"] == "baseline" and c["first"] == name}
    return leaders == {"first"}


def verdict(
    target: Target,
    name: str,
    summary: Evidence,
    comparisons: Sequence[Comparison],
    vetoes: Sequence[str],
) -> Verdict:
    clear = beats_every_baseline(name, comparisons) and not reservations(target, summary, vetoes)
    return "clear" if clear else "unclear"


def untried_columns(cohort: Cohort, tried: Sequence[str]) -> list[str]:
    """The columns that differ between subjects and had no baseline, but for the label's own."""
    spoken_for = set(map(cohort.column_name, tried))
    target = cohort.aim
    source = (
        target.column if isinstance(target, Number) else re.split("[<>=!]", target.sides[-1])[0]
    )
    spoken_for.add(cohort.column_name(source))  # as in phq9>10

    def says_more(column: str) -> bool:
        cells = [sample.covariates.get(column, ()) for sample in cohort.samples]
        labels = ({word_key(sample.label or "")} for sample in cohort.samples)
        copies = (set(map(word_key, own)) - {""} == x for own, x in zip(cells, labels, strict=True))
        return len(set(cells)) > 1 and not all(copies)

    return [name for name in cohort.covariates if name not in spoken_for and says_more(name)]
