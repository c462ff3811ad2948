"""Settling the target: by a label's word, a condition, the labels themselves, or a number."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterator

from lexjax.cohort import limits
from lexjax.cohort.conditions import Condition
from lexjax.cohort.demographics import is_code, numbers_in
from lexjax.cohort.samples import Cohort
from lexjax.cohort.text import is_missing, number, spellings, word_key
from lexjax.errors import InputError
from lexjax.targets import Classes, Number, TwoClasses

logger = logging.getLogger(__name__)

OR_DIVIDE = "or make each visit or task a sample, as in --per visit"


def label_by_class(cohort: Cohort) -> Cohort:
    """Three or more labels are the classes. With two, the user must say which is positive."""
    names = sorted({sample.label for sample in cohort.samples if sample.label}, key=str.casefold)
    several = 2 < len(names) <= limits.CLASSES
    return dataclasses.replace(cohort, target=Classes(tuple(names)) if several else None)


def label_by_number(cohort: Cohort, name: str, problems: list[str]) -> Cohort:
    cells, column = cohort.column(name), cohort.column_name(name)
    given = [[cell for cell in own if not is_missing(cell)] for own in cells]
    numbers = numbers_in(column, [cell for own in given for cell in own])
    samples, notices = [], list(cohort.notices)
    for sample, own in zip(cohort.samples, given, strict=True):
        for cell in (cell for cell in own if cell not in numbers):
            said = f"{sample.place}: {column} is {cell[:20]!r}"
            if is_code(column, cell):
                notices.append(f"{said}, which is no one's age, so it is left out")
            else:
                problems.append(f"{said}, and the target must be a number or a blank")
        if len(values := sorted({numbers[cell] for cell in own if cell in numbers})) > 1:
            problems.append(f"{sample.place} has more than one {column}; keep one, {OR_DIVIDE}")
        samples.append(dataclasses.replace(sample, value=values[0] if values else None))
    if len(set(numbers.values())) < 2:
        problems.append(f"the target {column} needs at least two different numbers")
    return dataclasses.replace(
        cohort, samples=tuple(samples), target=Number(column), notices=tuple(notices)
    )


def label_by_word(cohort: Cohort, positive: str, problems: list[str]) -> Cohort:
    labels = spellings(sample.label for sample in cohort.samples)
    if word_key(positive) not in labels:
        found = ", ".join(map(repr, list(labels.values())[:10])) or "all blank, or not in a column"
        problems.append(f"no row has the positive label {positive!r}; the labels are {found}")
        return cohort
    positive = labels.pop(word_key(positive))
    negative, *extra = labels.values() or [""]

    def rows_of(label: str) -> str:
        return cohort.rows_of(sample.label == label for sample in cohort.samples)

    if not negative:
        problems.append(
            f"{rows_of(positive)}: there is only one class, {positive!r}; add the other's subjects"
        )
    problems += [
        f"{rows_of(label)}: {label!r} is a third label beside {positive!r} and {negative!r}; "
        "correct it, leave it out with --where, join labels with --label, or drop --positive to "
        "tell them all apart"
        for label in extra
    ]
    return dataclasses.replace(cohort, target=TwoClasses((negative, positive)))


def label_by_condition(cohort: Cohort, condition: Condition, problems: list[str]) -> Cohort:
    """The labels become the condition's text and its opposite's."""
    answers = answers_to(condition, cohort, problems)
    words = {True: str(condition), False: str(condition.opposite), None: None}
    if not {True, False} <= set(answers):
        problems.append(f"{condition} leaves only one class; choose a condition that divides them")
        return cohort
    samples = tuple(
        dataclasses.replace(sample, label=words[answer])
        for sample, answer in zip(cohort.samples, answers, strict=True)
    )
    return dataclasses.replace(
        cohort,
        samples=samples,
        target=TwoClasses((str(condition.opposite), str(condition))),
        notices=(*cohort.notices, *_lone_values(cohort, condition)),
    )


def _lone_values(cohort: Cohort, condition: Condition) -> Iterator[str]:
    """A word that one row has, and that the condition does not name, may be a slip or a heading."""
    holders = defaultdict(list)
    for sample, cells in zip(cohort.samples, cohort.column(condition.column), strict=True):
        for cell in cells:
            if not is_missing(cell) and number(cell) is None:
                holders[word_key(cell)].append((sample, cell))
    for key, ((sample, cell), *others) in holders.items():
        if not others and key not in map(word_key, condition.values) and len(holders) < len(cohort):
            side = condition if condition.holds(cell) else condition.opposite
            yield (
                f"{sample.place}: no one else has {condition.column}={cell[:30]}, which counts as "
                f"{side}; if it is a slip or a heading, correct it or leave it out with --where"
            )


def answers_to(condition: Condition, cohort: Cohort, problems: list[str]) -> list[bool | None]:
    """Whether each sample meets a condition, or None where its value is missing."""
    cells = cohort.column(condition.column)
    condition.check_spelling(cell for own in cells for cell in own)
    answers: list[bool | None] = []
    for sample, own in zip(cohort.samples, cells, strict=True):
        try:
            answers.append(condition.holds_for(own))
        except InputError as error:
            answers.append(None)
            problems.append(f"{sample.place}: {error}")
    counts = (answers.count(answer) for answer in (True, False, None))
    logger.info(
        "%s holds for %d %s and not for %d; %d are blank",
        condition,
        next(counts),
        cohort.noun,
        *counts,
    )
    return answers
