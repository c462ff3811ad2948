"""Reading a cohort table into rows, as people save it."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from lexjax.cohort import limits
from lexjax.cohort.conditions import Condition
from lexjax.cohort.grid import read_grid
from lexjax.cohort.text import fold_case, number, tidy
from lexjax.errors import InputError, raise_problems

logger = logging.getLogger(__name__)

SPLITS = "train", "dev", "test"
_ROLES = "participant", "interviewer"
_CONTENT = "label", "audio", "transcript", "text"
_COLUMNS = "subject", *_CONTENT, "start", "end", "split", "fold", "role", "speaker"

_Records = list[tuple[int, dict[str, str]]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """A recording, a span of one, or some words. A blank cell is None."""

    number: int  # as a spreadsheet shows it
    subject: str
    label: str | None = None
    audio: Path | None = None
    start: float | None = None
    end: float | None = None
    transcript: Path | None = None
    text: str | None = dataclasses.field(default=None, repr=False)
    speaker: str | None = None
    split: str | None = None
    fold: str | None = None
    interviewer: bool = False
    covariates: dict[str, str] = dataclasses.field(default_factory=dict)


class NoHeader(InputError):
    """The file is not a table at all, so it may be a transcript."""


def read_table(
    path: Path, columns: Mapping[str, str], where: Sequence[Condition], expected: Sequence[str] = ()
) -> tuple[list[Row], list[str]]:
    """The rows of a table, and a problem for each cell that cannot be understood.

    Args:
        columns: the table's own name for any of ours.
        where: conditions that a row must meet.
        expected: other columns by which the header can be told from a title.
    """
    records, problems = _read_records(path, columns, expected)
    for condition in where:
        records = _select(records, condition, problems)
    rows = []
    for place, cells in records:
        faults: list[str] = []
        if cells["subject"]:
            rows.append(_parse(place, cells, path.parent, faults))
        else:
            faults.append("the subject is blank; every row needs one")
        problems += [f"row {place}: {fault}" for fault in faults]
    return rows, problems


def _read_records(
    path: Path, columns: Mapping[str, str], expected: Sequence[str]
) -> tuple[_Records, list[str]]:
    theirs = {fold_case(ours): fold_case(name) for ours, name in columns.items()}
    if unknown := theirs.keys() - set(_COLUMNS):
        raise InputError(
            f"cannot map {', '.join(sorted(unknown))}; map any of {', '.join(_COLUMNS)}"
        )
    subject = theirs.get("subject", "subject")
    others = {*expected, *_CONTENT, *theirs.values()} - {subject}
    grid = read_grid(path, lambda names: subject in names and bool(others & names))
    if not grid:
        raise NoHeader(
            f"{path} has no header row with the column {subject!r} and one of "
            f"{', '.join(_CONTENT)}; map other names, as in --columns subject=ID label=Diagnosis"
        )
    (_, names), *body = grid
    header = list(map(fold_case, names))
    while not header[-1]:
        header.pop()
    repeated = [(name, count) for name, count in Counter(header).items() if name and count > 1]
    raise_problems(
        [f"{path} has {count} columns named {name!r}; rename one" for name, count in repeated]
        + [
            f"{path} has no column {name!r} to map"
            for name in theirs.values()
            if name not in header
        ]
    )

    records, problems = [], []
    for place, cells in body:
        if any(cells[len(header) :]):
            problems.append(
                f"row {place}: it has more cells than the header; quote text that holds a separator"
            )
        elif list(map(fold_case, cells[: len(header)])) != header:
            named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            mapped = {ours: named[name] for ours, name in theirs.items()}
            # The label's column keeps its own name too, so that a condition can still read it.
            for name in {"", *theirs.values()} - {theirs.get("label")}:
                named.pop(name, None)
            records.append((place, named | mapped))
    if not records and not problems:
        raise InputError(f"{path} has no rows below its header")
    return records, problems


def _select(records: _Records, condition: Condition, problems: list[str]) -> _Records:
    if records and condition.column not in records[0][1]:
        raise InputError(f"{condition} needs a column {condition.column!r}, and there is none")
    condition.check_spelling(cells[condition.column] for _, cells in records)
    answers = {}
    for place, cells in records:
        try:
            answers[place] = condition.holds(cells[condition.column])
        except InputError as error:
            problems.append(f"row {place}: {error}")
    counts = Counter(answers.values())
    if not counts[True]:
        raise InputError(*problems, f"no row meets {condition}")
    blanks = f"; {counts[None]} of the others are blank there" if counts[None] else ""
    logger.info("%s keeps %d of %d rows%s", condition, counts[True], len(records), blanks)
    return [record for record in records if answers.get(record[0])]


def _parse(place: int, cells: dict[str, str], folder: Path, faults: list[str]) -> Row:
    def take(column: str) -> str | None:
        return cells.pop(column, "") or None

    def word(column: str) -> str | None:
        return tidy(take(column) or "") or None

    def choice(column: str, allowed: tuple[str, ...]) -> str | None:
        value = take(column)
        if value and value.casefold() not in allowed:
            faults.append(f"{column} is {value!r}, and must be one of {', '.join(allowed)}")
            return None
        return value and value.casefold()

    def file(column: str) -> Path | None:
        value = take(column)
        if (
            value
            and column == "transcript"
            and " " in value
            and not Path(value).suffix[1:].isalpha()
        ):
            faults.append("transcript is not a file's path; words belong in a column named text")
            return None
        return folder / value.replace("\\", "/") if value else None

    def seconds(column: str) -> float | None:
        value = take(column)
        if value and ((time := number(value)) is None or time < 0):
            faults.append(f"{column} is {value!r}, and must be a time in seconds, such as 12.5")
            return None
        return number(value or "")

    row = Row(
        number=place,
        subject=word("subject") or "",
        label=word("label"),
        audio=file("audio"),
        start=seconds("start"),
        end=seconds("end"),
        transcript=file("transcript"),
        text=take("text"),
        speaker=word("speaker"),
        split=choice("split", SPLITS),
        fold=word("fold"),
        interviewer=choice("role", _ROLES) == "interviewer",
        covariates=cells,
    )
    if row.end is not None and row.end < (row.start or 0):
        faults.append(f"the span ends at {row.end:g} s, before it starts; correct its times")
    if row.transcript and row.text:
        faults.append("it has both a transcript and a text; keep one")
    if len(row.text or "") > limits.TRANSCRIPT_BYTES:
        faults.append(f"its text is past the limit of {limits.TRANSCRIPT_BYTES // 10**6} MB")
    return row
