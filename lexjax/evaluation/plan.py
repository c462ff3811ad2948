"""Who trains and who is scored in each run."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from lexjax.cohort import Cohort
from lexjax.cohort.cache import digest
from lexjax.cohort.model import name_rows
from lexjax.errors import InputError, raise_problems
from lexjax.settings import Count, Settings
from lexjax.systems import System
from lexjax.training.runs import Role, Run, run_keys

Protocol = Literal["cv", "train-cv", "dev", "test"]

_SPLITS_USED = {"train-cv": ("train",), "dev": ("train", "dev"), "test": ("train", "test")}
_FEWEST_TO_TRAIN = 2  # of each class: an inner fold takes one away


@dataclasses.dataclass(frozen=True, kw_only=True)
class Design(Settings):
    """How an evaluation divides its subjects. See `evaluate`."""

    protocol: Protocol | None = None
    folds: Annotated[int, Field(ge=2)] = 5
    seeds: Count = 1
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    confounder: str | None = None


@dataclasses.dataclass(frozen=True)
class Plan:
    """A design applied to a cohort. Runs go seed by seed, and fold by fold within a seed."""

    cohort: Cohort  # only those who take part
    protocol: Protocol
    seeds: range
    folds: Sequence[int | str]
    fold_of: np.ndarray  # (seeds, n): the fold that scores each subject, or -1 if none does
    confounder: np.ndarray  # (n,) booleans, all false if none is named
    levels: tuple[str, ...]  # the confounder's words for false and true
    notices: tuple[str, ...]

    @property
    def held_out(self) -> np.ndarray:
        """(n,) booleans: who is scored. It is the same for every seed."""
        return self.fold_of[0] >= 0

    def roles(self, usable: np.ndarray) -> np.ndarray:
        """(runs, n). A system has the same folds as the rest, less those it has no data for."""
        scored = self.fold_of[:, None] == np.arange(len(self.folds))[:, None]
        roles = np.where(usable, np.where(scored, Role.SCORE, Role.TRAIN), Role.UNUSED)
        return roles.reshape(-1, len(usable)).astype(np.int8)

    def runs(self, system: System, usable: np.ndarray) -> Run:
        roles, labels = self.roles(usable), self.cohort.labels
        seed, fold = np.divmod(np.arange(len(roles)), len(self.folds))
        shared = labels, self.confounder, system.groups(labels, self.confounder).astype(np.int8)
        columns = (np.broadcast_to(column, roles.shape) for column in shared)
        return Run._make((run_keys(seed + self.seeds.start, fold), *columns, roles))

    def shortages(self, usable: np.ndarray, *, cells: bool) -> Iterator[str]:
        """Why runs over these subjects cannot be fitted or judged, if they cannot."""
        roles = self.roles(usable)
        for label, members in _classes(self.cohort):
            trains = (roles == Role.TRAIN) & members
            where = _rows_of(self.cohort, members)
            if (fewest := trains.sum(axis=1).min()) < _FEWEST_TO_TRAIN:
                yield (
                    f"{where}: too few subjects, as a fold would train on {fewest} labelled "
                    f"{label!r} and needs {_FEWEST_TO_TRAIN}"
                )
            elif not (members & usable & self.held_out).any():
                yield f"{where}: none of the subjects labelled {label!r} would be scored"
            elif cells:
                for value, level in enumerate(self.levels):
                    if not (trains & (self.confounder == value)).any(axis=1).all():
                        count = np.sum(members & usable & (self.confounder == value))
                        yield (
                            f"{where}: the cell of {label!r} and {level!r} would be empty in a "
                            f"training fold, as it has {count} in all; mitigation needs all four"
                        )


def make_plan(cohort: Cohort, design: Design) -> Plan:
    """Choose the subjects and their folds, or raise with every reason why that cannot be done."""
    protocol = design.protocol or _default_protocol(cohort)
    cohort, notices = _participants(cohort, protocol)
    confounder, levels, problems = _confounder(cohort, design.confounder, protocol)
    seeds = range(design.seed, design.seed + design.seeds)
    fixed = sorted({s.fold for s in cohort.subjects if s.fold}, key=lambda name: (len(name), name))

    folds: Sequence[int | str]
    if protocol in ("dev", "test"):
        folds, fold_of = [0], [[0 if s.split == protocol else -1 for s in cohort.subjects]]
    elif fixed:
        folds, fold_of = fixed, [[fixed.index(s.fold or fixed[0]) for s in cohort.subjects]]
        notices.append(f"the table's column fold fixes {len(fixed)} folds")
        problems += [f"{s.place}: the fold is blank" for s in cohort.subjects if not s.fold]
    else:
        folds, fold_of = (
            range(design.folds),
            [deal(cohort, confounder, design.folds, s) for s in seeds],
        )
        if scarce := list(_too_few(cohort, design.folds)):
            raise InputError(*problems, *scarce)

    table = np.broadcast_to(fold_of, (len(seeds), len(cohort)))
    plan = Plan(cohort, protocol, seeds, folds, table, confounder, levels, tuple(notices))
    raise_problems([*problems, *plan.shortages(np.ones(len(cohort), bool), cells=False)])
    return plan


def deal(cohort: Cohort, confounder: np.ndarray, folds: int, seed: int) -> list[int]:
    """Each subject's fold, dealt in turn through the cells of label and confounder.

    The shuffle is a hash of the seed and the id. Folds therefore outlast a change of library
    version, of row order or of the positive label, and two evaluations can be paired.
    """
    lots = [
        ((subject.label or "").casefold(), bool(level), digest(seed, subject.id))
        for subject, level in zip(cohort.subjects, confounder, strict=True)
    ]
    places = {lot: place for place, lot in enumerate(sorted(lots))}
    return [places[lot] % folds for lot in lots]


def _default_protocol(cohort: Cohort) -> Protocol:
    splits = {subject.split for subject in cohort.subjects} - {None}
    if not splits:
        return "cv"
    # `dev` before `test`, so that exploring does not wear out the test set.
    return "dev" if "dev" in splits else "test" if "test" in splits else "train-cv"


def _participants(cohort: Cohort, protocol: Protocol) -> tuple[Cohort, list[str]]:
    notices = []
    needed = ["label"] if protocol == "cv" else ["label", "split"]
    for column in needed:
        given = np.array(
            [getattr(subject, column) is not None for subject in cohort.subjects], bool
        )
        if not given.any():
            raise InputError(f"the protocol {protocol} needs a column {column} that is not blank")
        if not given.all():
            notices.append(f"{_rows_of(cohort, ~given)}: left out, as the {column} is blank")
        cohort = cohort.select(given)
    if splits := _SPLITS_USED.get(protocol):
        raise_problems(
            f"the protocol {protocol} needs labelled subjects in the split {split}, and has none"
            for split in splits
            if all(subject.split != split for subject in cohort.subjects)
        )
        cohort = cohort.select(subject.split in splits for subject in cohort.subjects)
    return cohort, notices


def _confounder(
    cohort: Cohort, column: str | None, protocol: Protocol
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """Who has the confounder, its two values, and what is wrong with it."""
    nobody = np.zeros(len(cohort), bool)
    if column is None:
        return nobody, (), []
    key, others = column.strip().casefold(), cohort.subjects[0].covariates
    if key not in others:
        found = ", ".join(others) or "none"
        return nobody, (), [f"there is no column {column!r} for a confounder; there are: {found}"]

    problems = []
    for subject in cohort.subjects:
        if len(subject.covariates[key]) > 1:
            problems.append(f"{subject.place}: {key} has more than one value")
        elif not subject.covariates[key] and subject.split != protocol:  # scoring never needs it
            problems.append(f"{subject.place}: {key} is blank")
    values = np.array(["".join(s.covariates[key][:1]).casefold() for s in cohort.subjects])
    counts = Counter(filter(None, values.tolist()))
    if len(counts) != 2:
        found = "; ".join(
            f"{value!r} in {_rows_of(cohort, values == value, most=2)}"
            for value, _ in counts.most_common(4)
        )
        problems.append(
            f"the confounder {key} must have two values, and has {len(counts)}: {found}"
        )
        return nobody, (), problems
    return values == max(counts), tuple(sorted(counts)), problems


def _too_few(cohort: Cohort, folds: int) -> Iterator[str]:
    for label, members in _classes(cohort):
        if members.sum() < folds:
            yield (
                f"{_rows_of(cohort, members)}: too few subjects for {folds} folds, as only "
                f"{members.sum()} are labelled {label!r}; each fold needs one"
            )


def _classes(cohort: Cohort) -> list[tuple[str, np.ndarray]]:
    return [(cohort.positive, cohort.labels), (cohort.negative, ~cohort.labels)]


def _rows_of(cohort: Cohort, members: np.ndarray, most: int = 6) -> str:
    rows = [row for subject in cohort.select(members).subjects for row in subject.rows]
    return name_rows(rows, most) if rows else "no rows"
