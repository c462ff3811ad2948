"""Who trains and who is scored in each run."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from lexjax.cohort import Cohort
from lexjax.cohort.cache import digest
from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.participants import (
    Confounder,
    Protocol,
    default_protocol,
    participants,
    read_confounder,
    rows_of,
    trainees,
)
from lexjax.settings import Settings
from lexjax.training.runs import Role, Run, run_keys

_FEWEST_TO_TRAIN = 2  # of each class: an inner fold takes one away
_MOST_FITS = 10_000_000  # of one system: folds, times seeds, times permutations
_MOST_SCORES = 50_000_000  # held at once: folds, times seeds, times subjects


@dataclasses.dataclass(frozen=True, kw_only=True)
class Design(Settings):
    """How an evaluation divides its subjects, and what it checks. See `evaluate`."""

    protocol: Protocol | None = None
    folds: Annotated[int, Field(ge=2)] = 5
    seeds: Annotated[int, Field(ge=1, le=1000)] = 1
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    confounder: str | None = None
    covariates: tuple[str, ...] = ()
    permutations: Annotated[int, Field(ge=0, le=100_000)] = 0
    permute_within: str | None = None


@dataclasses.dataclass(frozen=True)
class Plan:
    """A design applied to a cohort. Runs go seed by seed, and fold by fold within a seed."""

    cohort: Cohort  # only those who take part
    protocol: Protocol
    seeds: range
    folds: Sequence[int | str]
    fixed: np.ndarray | None  # (n,): the fold that scores each subject or -1, unless we deal them
    confounder: Confounder
    notices: tuple[str, ...]

    @functools.cached_property
    def fold_of(self) -> np.ndarray:
        """(seeds, n): the fold that scores each subject, or -1 if none does."""
        return self.folds_for(self.cohort.labels)

    @property
    def held_out(self) -> np.ndarray:
        """(n,) booleans: who is scored. It is the same for every seed."""
        return self.fold_of[0] >= 0

    @property
    def crossed(self) -> bool:
        """Whether those who are scored also train, in other folds."""
        return len(self.folds) > 1

    def folds_for(self, labels: np.ndarray) -> np.ndarray:
        """`fold_of` under any labels: subjects are dealt in turn, cell by cell.

        The shuffle is a hash of the seed and the id. Folds therefore outlast a change of library
        version, of row order or of the positive label, and two evaluations can be paired.
        """
        if self.fixed is not None:
            return np.broadcast_to(self.fixed, (len(self.seeds), len(labels)))
        later = self.cohort.positive.casefold() > self.cohort.negative.casefold()
        lots = (2 * (labels == later) + self.confounder.has) * len(labels) + self._lots
        return lots.argsort(axis=1).argsort(axis=1) % len(self.folds)

    @functools.cached_property
    def _lots(self) -> np.ndarray:
        hashes = [[digest(seed, s.id) for s in self.cohort.subjects] for seed in self.seeds]
        return np.argsort(hashes, axis=1).argsort(axis=1)

    def runs(self, labels: np.ndarray | None = None, first: int = 0) -> Run:
        """The table of runs, before any system has weighted them.

        Args:
            labels: (permutations, n) in place of the real ones. The first has the number `first`.
        """
        labels = self.cohort.labels[None] if labels is None else labels
        fold_of = np.array([self.folds_for(each) for each in labels])
        scored = fold_of[:, :, None] == np.arange(len(self.folds))[:, None]
        permutation, seed, fold = np.indices(scored.shape[:3]).reshape(3, -1)
        role = np.where(scored, Role.SCORE, Role.TRAIN).astype(np.int8).reshape(len(fold), -1)
        keys = run_keys(seed + self.seeds.start, permutation + first, fold)
        confounder = np.broadcast_to(self.confounder.has, role.shape)
        return Run._make((keys, labels[permutation], confounder, np.zeros_like(role), role))

    def pool(self, scores: np.ndarray) -> np.ndarray:
        """From (runs, n) with NaN for all but the held out, to (permutations, seeds, n)."""
        shape = -1, len(self.seeds), len(self.folds), len(self.cohort)
        return np.fmax.reduce(scores.reshape(shape), axis=2)

    def shortages(self, usable: np.ndarray, *, cells: bool, nested: bool = False) -> Iterator[str]:
        """Why runs over these subjects cannot be fitted or judged, if they cannot."""
        training = usable & (self.fold_of[:, None] != np.arange(len(self.folds))[:, None])
        needed = _FEWEST_TO_TRAIN + nested
        for label, members in _classes(self.cohort):
            trains = (training & members).reshape(-1, len(usable))
            where = rows_of(self.cohort, members)
            if (fewest := trains.sum(axis=1).min()) < needed:
                yield (
                    f"{where}: too few subjects, as a fold would train on {fewest} labelled "
                    f"{label!r} and needs {needed}"
                )
            elif self.held_out.any() and not (members & usable & self.held_out).any():
                yield f"{where}: none of the subjects labelled {label!r} would be scored"
            elif cells:
                for value, level in enumerate(self.confounder.levels):
                    if not (trains & (self.confounder.has == value)).any(axis=1).all():
                        count = np.sum(members & usable & (self.confounder.has == value))
                        yield (
                            f"{where}: the cell of {label!r} and {level!r} would be empty in a "
                            f"training fold, as it has {count} in all; mitigation needs all four, "
                            "so add subjects or use --mitigation none"
                        )


def make_plan(cohort: Cohort, design: Design) -> Plan:
    """Choose the subjects and their folds, or raise with every reason why that cannot be done."""
    protocol = design.protocol or default_protocol(cohort)
    cohort, notices = participants(cohort, protocol)
    named = sorted({s.fold for s in cohort.subjects if s.fold}, key=lambda name: (len(name), name))
    trains = np.array([subject.split != protocol for subject in cohort.subjects], bool)
    confounder, problems = read_confounder(cohort, design.confounder, trains)

    folds: Sequence[int | str]
    if protocol in ("dev", "test"):
        folds, fixed = [0], np.where(trains, -1, 0)
    elif named:
        folds, fixed = named, np.array([named.index(s.fold or named[0]) for s in cohort.subjects])
        notices.append(f"the table's column fold fixes {len(named)} folds")
        problems += [
            f"{s.place}: the fold is blank; give one" for s in cohort.subjects if not s.fold
        ]
    else:
        folds, fixed = range(design.folds), None
        if scarce := list(_too_few(cohort, design.folds)):
            raise InputError(*problems, *scarce)
    _check_size(len(folds) * design.seeds, design.permutations, len(cohort))
    seeds = range(design.seed, design.seed + design.seeds)
    plan = Plan(cohort, protocol, seeds, folds, fixed, confounder, tuple(notices))
    return _checked(plan, problems)


def _check_size(runs: int, permutations: int, subjects: int) -> None:
    for what, count, most in [
        ("permutations", runs * permutations, _MOST_FITS),
        ("subjects", runs * subjects, _MOST_SCORES),
    ]:
        if count > most:
            raise InputError(
                f"folds times seeds times {what} is {count:,}, past the limit of {most:,}"
            )


def final_plan(cohort: Cohort, design: Design) -> Plan:
    """One run, which trains on all but the test split and scores no one."""
    cohort, notices = trainees(cohort)
    everyone, seeds = np.ones(len(cohort), bool), range(design.seed, design.seed + 1)
    confounder, problems = read_confounder(cohort, design.confounder, everyone)
    plan = Plan(cohort, "test", seeds, [0], -1 * everyone, confounder, tuple(notices))
    return _checked(plan, problems)


def _checked(plan: Plan, problems: list[str]) -> Plan:
    raise_problems([*problems, *plan.shortages(np.ones(len(plan.cohort), bool), cells=False)])
    return plan


def _too_few(cohort: Cohort, folds: int) -> Iterator[str]:
    for label, members in _classes(cohort):
        if members.sum() < folds:
            yield (
                f"{rows_of(cohort, members)}: too few subjects for {folds} folds, as only "
                f"{members.sum()} are labelled {label!r}; each fold needs one, so use fewer folds"
            )


def _classes(cohort: Cohort) -> list[tuple[str, np.ndarray]]:
    return [(cohort.positive, cohort.labels), (cohort.negative, ~cohort.labels)]
