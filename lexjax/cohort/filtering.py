"""Keeping the rows that meet conditions, without losing what a subject's other rows say."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from lexjax.cohort.conditions import Condition
from lexjax.cohort.demographics import own_name, value_key
from lexjax.cohort.records import OF_A_ROW, SPEECH, UNUSABLE, Record
from lexjax.cohort.text import has_no_value, is_missing, word_key
from lexjax.errors import InputError, raise_problems

logger = logging.getLogger(__name__)


def select(
    rows: list[Record],
    where: Sequence[Condition],
    per: Sequence[str],
    truths: Collection[str],
    problems: list[str],
) -> list[Record]:
    """The rows that meet every condition. A value that a subject gives once is on all theirs.

    Args:
        per: the columns that divide a subject into samples. A sample's own value comes first.
        truths: those that hold what is to be predicted.
    """
    if not (where or per) or not rows:
        return rows

    def of_no_sample(row: Record) -> bool:
        return _is_silent(row) and any(is_missing(row.cells[column]) for column in per)

    def spread(
        by: Sequence[str], is_general: Callable[[Record], bool], exact: Collection[str]
    ) -> None:
        sets: dict[tuple[str, ...], list[Record]] = defaultdict(list)
        for row in rows:
            sets[tuple(word_key(row.cells[name]) for name in by)].append(row)
        for name in rows[0].cells.keys() - {"subject", *OF_A_ROW, *per}:
            _spread(name, list(sets.values()), is_general, name in columns, name in exact)

    columns = [_column_of(condition, rows[0]) for condition in where]
    spread(["subject", *per], _is_silent, ())
    if per:  # what was measured at one visit is no truth of the next
        spread(["subject"], of_no_sample, {own_name(name, rows[0].cells) for name in truths})
    rows = [row for row in rows if not of_no_sample(row)]
    for condition, column in zip(where, columns, strict=True):
        rows = _meeting(rows, condition, column, problems)
    return rows


def _column_of(condition: Condition, row: Record) -> str:
    if (column := own_name(condition.column, row.cells)) not in row.cells:
        raise InputError(f"{condition} needs a column {condition.column!r}, and there is none")
    return column


def _spread(
    column: str,
    subjects: list[list[Record]],
    is_general: Callable[[Record], bool],
    tested: bool,
    exact: bool,
) -> None:
    """Fill a column's blanks where its value is the subject's, and not one row's.

    So it is on a row without speech, as REDCap has it; or if no subject has two values. A
    condition asks more: a mark on some rows, such as `quality=good`, must not keep the others.
    If it must be `exact`, only the first of those will do.
    """
    given = [[row for row in own if not is_missing(row.cells[column])] for own in subjects]
    single = [len({value_key(column, row.cells[column]) for row in own}) <= 1 for own in given]
    on_top = (
        row is own[0] or is_general(row)
        for own, marked in zip(subjects, given, strict=True)
        for row in marked
    )
    always = not exact and all(single) and (not tested or all(on_top))
    for own, marked, one in zip(subjects, given, single, strict=True):
        if marked and one and (always or all(map(is_general, marked))):
            for row in own:
                if is_missing(row.cells[column]):
                    row.cells[column] = marked[0].cells[column]


def _is_silent(row: Record) -> bool:
    return all(has_no_value(row.cells.get(column, "")) for column in SPEECH)


def _meeting(
    rows: list[Record], condition: Condition, column: str, problems: list[str]
) -> list[Record]:
    cells = [row.cells[column] for row in rows]
    raise_problems(f"{column} {UNUSABLE[cell]}" for cell in UNUSABLE.keys() & cells)
    condition.check_spelling(cells)
    answers = {}
    for row, cell in zip(rows, cells, strict=True):
        try:
            answers[row.number] = condition.holds(cell)
        except InputError as error:
            problems.append(f"row {row.number}: {error}")
    counts = Counter(answers.values())
    if not counts[True]:
        raise InputError(*problems, f"no row meets {condition}")
    blanks = f"; {counts[None]} of the others are blank there" if counts[None] else ""
    logger.info("%s keeps %d of %d rows%s", condition, counts[True], len(rows), blanks)
    return [row for row in rows if answers.get(row.number)]
