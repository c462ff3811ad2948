"""Who belongs together: a subject's samples, and the subjects of a group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.duplicates import remedy_for, shared_person
from lexjax.cohort.samples import numbered
from lexjax.errors import InputError, name_rows, raise_problems
from lexjax.evaluation.covariates import Covariate, read_covariate


class Units(NamedTuple):
    """What is never divided among folds."""

    number: np.ndarray  # (n,) from 0: each sample's group or, without groups, its subject
    names: list[str]  # of each
    group: Covariate | None

    @property
    def noun(self) -> str:
        return f"values of {self.group.name}" if self.group else "subjects"


def read_units(cohort: Cohort, column: str | None) -> Units:
    firsts = cohort.select(cohort.one_each(np.ones(len(cohort), bool))).samples
    if column is None:
        return Units(cohort.persons, [sample.subject for sample in firsts], None)
    problems: list[str] = []
    try:
        found = read_covariate(cohort, column, problems)
    except InputError as error:
        raise InputError(*(f"for the groups, {problem}" for problem in error.problems)) from None
    values: list[set[str]] = [set() for _ in range(cohort.subject_count)]
    for person, given in zip(cohort.persons, found.values, strict=True):
        values[person] |= set(given)
    for sample, own in zip(firsts, values, strict=True):
        if len(own) != 1:
            fault = "has more than one value; keep one" if own else "is blank; fill it in"
            problems.append(f"{sample.place}: the group {found.name} {fault}")
    raise_problems(problems)
    words = [min(values[person]) for person in cohort.persons]
    group = Covariate(found.name, [(word,) for word in words], None)
    return Units(numbered(words), list(dict.fromkeys(words)), group)


def blocks_of(person: np.ndarray, group: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(n,) from 0: what is resampled and permuted as one.

    That is a group whose samples all share a label, as a family may; and otherwise a subject.

    >>> blocks_of(np.arange(4), np.array([0, 0, 1, 1]), np.array([1, 1, 1, 0])).tolist()
    [0, 0, 1, 2]
    """
    shared = variety(group, labels)[group] == 1
    return numbered(np.where(shared, -1 - group, person).tolist())


def variety(set_of: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each set, by its number, how many different values its samples have."""
    return np.bincount(np.unique(np.c_[set_of, values], axis=0)[:, 0].astype(int))


def divided(cohort: Cohort, units: Units, fold_of: np.ndarray, what: str) -> Iterator[str]:
    """The groups, and the people under several ids, that some seed puts in different folds.

    Args:
        fold_of: (seeds, n).
        what: a message's word for the folds.
    """
    for unit in np.flatnonzero(variety(units.number, fold_of[0]) > 1):
        yield (
            f"{cohort.rows_of(units.number == unit)}: the group {units.names[unit]!r} is in "
            f"several {what}; put all its subjects in one"
        )
    place = {id(sample): i for i, sample in enumerate(cohort.samples)}
    for column, pairs in shared_person(cohort).items():
        apart = [x for x in pairs if np.ptp(fold_of[:, [place[id(s)] for s in x]], axis=1).any()]
        if apart:
            yield (
                f"{name_rows(row for pair in apart for sample in pair for row in sample.rows)}: "
                f"subjects in different {what} share their {column}, so one person would train the "
                f"model that scores them; {remedy_for(column)}; or rename it if it is no one's id"
            )
