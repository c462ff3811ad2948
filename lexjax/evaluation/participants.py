"""Who takes part in an evaluation, and their confounder."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.duplicates import shared_audio
from lexjax.cohort.samples import name_rows
from lexjax.cohort.speech import under
from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.covariates import SEVERAL, USUAL, read_covariate

Protocol = Literal["cv", "train-cv", "dev", "test"]

_SPLITS_USED = {"train-cv": ("train",), "dev": ("train", "dev"), "test": ("train", "test")}


def default_protocol(cohort: Cohort) -> Protocol:
    splits = {subject.split for subject in cohort.subjects if subject.label} - {None}
    if not splits:
        return "cv"
    # `dev` before `test`, so that exploring does not wear out the test set.
    return "dev" if "dev" in splits else "test" if "test" in splits else "train-cv"


def participants(cohort: Cohort, protocol: Protocol) -> tuple[Cohort, list[str]]:
    """The subjects that a protocol uses, and notices of those who lack what it needs."""
    if not cohort.positive:
        raise InputError("name the class to detect, with --positive LABEL or --label CONDITION")
    notices = []
    for column in ["label"] if protocol == "cv" else ["label", "split"]:
        given = np.array([bool(values) for values in cohort.column(column)], bool)
        if not given.any():
            raise InputError(f"the protocol {protocol} needs a column {column} that is not blank")
        if not given.all():
            notices.append(f"{rows_of(cohort, ~given)}: left out, as the {column} is blank")
        cohort = cohort.select(given)
    if splits := _SPLITS_USED.get(protocol):
        raise_problems(
            f"the protocol {protocol} needs labelled subjects in the split {split}, and has none"
            for split in splits
            if all(subject.split != split for subject in cohort.subjects)
        )
        cohort = cohort.select(subject.split in splits for subject in cohort.subjects)
    return cohort, notices


def trainees(cohort: Cohort) -> tuple[Cohort, list[str]]:
    """Those whom a final model may learn from: the labelled subjects outside the test split."""
    cohort, notices = participants(cohort, "cv")
    spared = np.array([subject.split == "test" for subject in cohort.subjects], bool)
    if spared.all():
        raise InputError("every labelled subject is in the test split, which is never trained on")
    if spared.any():
        notices.append(f"{spared.sum()} subjects of the test split are not trained on")
    return cohort.select(~spared), notices


def across_corpora(first: Cohort, second: Cohort) -> tuple[Cohort, list[str]]:
    """One cohort, whose train split is from `first` and whose test split is all of `second`.

    Returns:
        it, and a warning if the two share ids.
    """
    first, left_out = trainees(first)
    second, unlabelled = participants(second, "cv")
    raise_problems(
        f"the two exports have {name} from different weights; export both with one encoder"
        for name, weights in first.feature_weights.items()
        if second.feature_weights.get(name, weights) != weights
    )
    # An export cannot be read again, so its rules hold for both.
    rules = next((c.rules for c in (first, second) if c.subjects[0].export), first.rules)
    first, second = (under(rules, each, {"audio", "text"}) for each in (first, second))
    raise_problems(_shared_recordings(first, second))
    second = _with_columns_named_as(first, second)
    words = {first.positive: second.positive, first.negative: second.negative}
    subjects = (
        *(
            dataclasses.replace(s, split="train", label=words[s.label or ""])
            for s in first.subjects
        ),
        *(dataclasses.replace(subject, split="test") for subject in second.subjects),
    )
    notices = [*first.notices, *left_out]
    notices += [f"in the test cohort, {notice}" for notice in (*second.notices, *unlabelled)]
    flags = []
    if shared := sorted({s.id for s in first.subjects} & {s.id for s in second.subjects}):
        notices.append(f"both cohorts have the ids {', '.join(shared)}")
        flags.append(
            f"{len(shared)} ids are in both cohorts. If they are the same people, the scores are "
            "too high."
        )
    joined = dataclasses.replace(
        second,
        subjects=subjects,
        notices=tuple(notices),
        feature_names={**first.feature_names, **second.feature_names},
    )
    return joined, flags


def _with_columns_named_as(first: Cohort, second: Cohort) -> Cohort:
    """One table's `age` may be the other's `age (years)`."""
    ours = {second.column_name(usual): first.column_name(usual) for usual in USUAL}
    ours = {theirs: name for theirs, name in ours.items() if name in first.covariates}
    subjects = tuple(
        dataclasses.replace(s, covariates={ours.get(k, k): v for k, v in s.covariates.items()})
        for s in second.subjects
    )
    return dataclasses.replace(second, subjects=subjects)


def _shared_recordings(first: Cohort, second: Cohort) -> Iterator[str]:
    trained = set(map(id, first.subjects))
    for one, other in shared_audio([*first.subjects, *second.subjects]):
        where = "training" if id(one) in trained else "test"
        yield (
            f"{one.place} of the {where} cohort and {other.place} of the test cohort have the "
            "same recording; take it out of one"
        )


class Confounder(NamedTuple):
    has: np.ndarray  # (n,) booleans, all false if none is named
    name: str = ""
    levels: tuple[str, ...] = ()  # its words for false and true


def read_confounder(
    cohort: Cohort, column: str | None, needed: np.ndarray
) -> tuple[Confounder, list[str]]:
    """The confounder, and what is wrong with it.

    Args:
        needed: (n,) booleans: who ever trains. Scoring does not ask for it.
    """
    nobody, problems = Confounder(np.zeros(len(cohort), bool)), list[str]()
    if column is None:
        return nobody, problems
    try:
        covariate = read_covariate(cohort, column, problems)
    except InputError as error:
        return nobody, [f"for the confounder, {problem}" for problem in error.problems]
    name, words = covariate.name, covariate.words
    for subject, word, trains in zip(cohort.subjects, words, needed, strict=True):
        if SEVERAL in word:
            problems.append(f"{subject.place}: {name} has more than one value; keep one")
        elif not word and trains:
            problems.append(f"{subject.place}: {name} is blank; fill it in, or leave them out")
    counts = Counter(word for word in words[needed].tolist() if word and SEVERAL not in word)
    if len(counts) != 2:
        found = "; ".join(
            f"{word[:30]!r} in {rows_of(cohort, words == word, most=2)}"
            for word, _ in counts.most_common(4)
        )
        problems.append(
            f"the confounder {name} must have two values, and has {len(counts)}: {found}. A "
            "condition can make two, as in 'age>65' or 'diagnosis=MCI,AD'"
        )
        return nobody, problems
    levels = sorted(counts, key=lambda word: (word == name, word.casefold()))
    return Confounder(words == levels[1], name, tuple(levels)), problems


def rows_of(cohort: Cohort, members: np.ndarray, most: int = 6) -> str:
    rows = [row for subject in cohort.select(members).subjects for row in subject.rows]
    return name_rows(rows, most) if rows else "no rows"
