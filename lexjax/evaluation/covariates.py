"""A table's other columns, as numbers or as groups of subjects."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.conditions import Condition, is_condition
from lexjax.cohort.labels import answers_to
from lexjax.cohort.text import fold_case, is_missing, number, spellings
from lexjax.errors import raise_problems

_USUAL = "age", "sex", "gender"
_MOST_CODES = 6  # a column with no more numbers than this holds codes, not measurements
_MOST_STRATA, _SUBJECTS_A_STRATUM = 5, 20
MOST_GROUPS = 12
SEVERAL = " & "  # joins the values of a subject whose rows differ


@dataclasses.dataclass(frozen=True)
class Covariate:
    name: str
    words: np.ndarray  # (n,): each subject's value as text, or "" if it is missing
    numbers: np.ndarray | None  # (n,) with NaN if missing, where the column holds measurements

    @property
    def known(self) -> np.ndarray:
        return self.words != "" if self.numbers is None else ~np.isnan(self.numbers)

    def vectors(self) -> np.ndarray:
        """(n, d) for a classifier: the number, or a column for each word. NaN if missing."""
        if self.numbers is not None:
            return self.numbers[:, None]
        return np.where(self.known[:, None], np.array(list(self.levels().values())).T, np.nan)

    def levels(self) -> dict[str, np.ndarray]:
        return {word: self.words == word for word in sorted(set(self.words.tolist()) - {""})}

    def strata(self, among: np.ndarray) -> dict[str, np.ndarray]:
        """Groups of the subjects that `among` picks: one for each word, or bins of like size."""
        if self.numbers is None:
            groups = {word: own[among] for word, own in self.levels().items() if own[among].any()}
            commonest = sorted(groups, key=lambda word: -groups[word].sum())[:MOST_GROUPS]
            return {word: own for word, own in groups.items() if word in commonest}
        values = self.numbers[among]
        if not len(known := values[~np.isnan(values)]):
            return {}
        count = np.clip(len(known) // _SUBJECTS_A_STRATUM, 2, _MOST_STRATA)
        edges = np.quantile(known, np.arange(1, count) / count, method="lower")
        bounds = itertools.pairwise([-np.inf, *edges, np.inf])
        bins = [own for low, high in bounds if (own := (values > low) & (values <= high)).any()]
        return {f"{values[own].min():g} to {values[own].max():g}": own for own in bins}


def read_covariate(cohort: Cohort, name: str, problems: list[str]) -> Covariate:
    """A column, or the yes and no of a condition on one."""
    if is_condition(name) and fold_case(name) not in cohort.covariates:
        condition = Condition.parse(name)
        words = {True: str(condition), False: str(condition.opposite), None: ""}
        answers = answers_to(condition, cohort, problems)
        return Covariate(str(condition), np.array([words[each] for each in answers]), None)

    cells = [[cell for cell in own if not is_missing(cell)] for own in cohort.column(name)]
    everything = [cell for own in cells for cell in own]
    numbers = {cell: value for cell in everything if (value := number(cell)) is not None}
    spelt = spellings(everything) | {fold_case(c): f"{value:.12g}" for c, value in numbers.items()}
    joined = np.array([SEVERAL.join(sorted({spelt[fold_case(c)] for c in own})) for own in cells])
    kinds = Counter(cell in numbers for cell in everything)
    if len(set(numbers.values())) <= _MOST_CODES or kinds[False] > kinds[True]:
        return Covariate(fold_case(name), joined, None)
    measured = [[numbers[cell] for cell in own if cell in numbers] for own in cells]
    return Covariate(
        fold_case(name), joined, np.array([np.mean(own) if own else np.nan for own in measured])
    )


def choose_covariates(
    cohort: Cohort, confounder: str | None, named: Sequence[str]
) -> tuple[dict[str, Covariate], list[str]]:
    """Age and sex where the table has them, the confounder and any named; and notices."""
    wanted = [name for name in _USUAL if name in cohort.covariates]
    wanted += [*filter(None, [confounder]), *named]
    problems: list[str] = []
    found = {c.name: c for c in (read_covariate(cohort, name, problems) for name in wanted)}
    raise_problems(problems)
    notices = [
        f"{subject.place}: {name} is {word[:20]!r}, which is not a number, so it counts as blank"
        for name, each in found.items()
        for subject, word, known in zip(
            cohort.subjects, each.words.tolist(), each.known, strict=True
        )
        if word and not known
    ]
    return found, notices
