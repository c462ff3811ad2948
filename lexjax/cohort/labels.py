"""Deciding who is positive: by a label's word, or by a condition on any column."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterator

from lexjax.cohort.conditions import Condition
from lexjax.cohort.samples import Cohort, name_rows
from lexjax.cohort.text import is_missing, number, spellings, word_key
from lexjax.errors import InputError

logger = logging.getLogger(__name__)


def label_by_word(cohort: Cohort, positive: str, problems: list[str]) -> Cohort:
    labels = spellings(subject.label for subject in cohort.subjects)
    if word_key(positive) not in labels:
        found = ", ".join(map(repr, list(labels.values())[:10])) or "all blank, or not in a column"
        problems.append(f"no row has the positive label {positive!r}; the labels are {found}")
        return cohort
    positive = labels.pop(word_key(positive))
    negative, *extra = labels.values() or [""]

    def rows_of(label: str) -> str:
        return name_rows(row for s in cohort.subjects if s.label == label for row in s.rows)

    if not negative:
        problems.append(
            f"{rows_of(positive)}: there is only one class, {positive!r}; add the other's subjects"
        )
    problems += [
        f"{rows_of(label)}: {label!r} is a third label beside {positive!r} and {negative!r}; "
        "correct it, leave it out with --where, or join labels with --label"
        for label in extra
    ]
    return dataclasses.replace(cohort, positive=positive, negative=negative)


def label_by_condition(cohort: Cohort, condition: Condition, problems: list[str]) -> Cohort:
    """The labels become the condition's text and its opposite's."""
    answers = answers_to(condition, cohort, problems)
    words = {True: str(condition), False: str(condition.opposite), None: None}
    if not {True, False} <= set(answers):
        problems.append(f"{condition} leaves only one class; choose a condition that divides them")
        return cohort
    subjects = tuple(
        dataclasses.replace(subject, label=words[answer])
        for subject, answer in zip(cohort.subjects, answers, strict=True)
    )
    return dataclasses.replace(
        cohort,
        subjects=subjects,
        positive=str(condition),
        negative=str(condition.opposite),
        notices=(*cohort.notices, *_lone_values(cohort, condition)),
    )


def _lone_values(cohort: Cohort, condition: Condition) -> Iterator[str]:
    """A word that one row has, and that the condition does not name, may be a slip or a heading."""
    holders = defaultdict(list)
    for subject, cells in zip(cohort.subjects, cohort.column(condition.column), strict=True):
        for cell in cells:
            if not is_missing(cell) and number(cell) is None:
                holders[word_key(cell)].append((subject, cell))
    for key, ((subject, cell), *others) in holders.items():
        if not others and key not in map(word_key, condition.values) and len(holders) < len(cohort):
            side = condition if condition.holds(cell) else condition.opposite
            yield (
                f"{subject.place}: no one else has {condition.column}={cell[:30]}, which counts as "
                f"{side}; if it is a slip or a heading, correct it or leave it out with --where"
            )


def answers_to(condition: Condition, cohort: Cohort, problems: list[str]) -> list[bool | None]:
    """Whether each subject meets a condition, or None where their value is missing."""
    cells = cohort.column(condition.column)
    condition.check_spelling(cell for own in cells for cell in own)
    answers: list[bool | None] = []
    for subject, own in zip(cohort.subjects, cells, strict=True):
        try:
            answers.append(condition.holds_for(own))
        except InputError as error:
            answers.append(None)
            problems.append(f"{subject.place}: {error}")
    counts = (answers.count(answer) for answer in (True, False, None))
    logger.info("%s holds for %d subjects and not for %d; %d are blank", condition, *counts)
    return answers
