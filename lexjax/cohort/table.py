"""Reading a cohort table into rows, as people save it."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lexjax.cohort import limits
from lexjax.cohort.conditions import Condition
from lexjax.cohort.demographics import own_name
from lexjax.cohort.filtering import select
from lexjax.cohort.memory import InMemory
from lexjax.cohort.records import COLUMNS, UNUSABLE, Record, Records, read_records
from lexjax.errors import InputError, name_rows, raise_problems

if TYPE_CHECKING:
    import pandas as pd
from lexjax.cohort.segments import Audio, Segment
from lexjax.cohort.text import (
    fold_case,
    has_no_value,
    is_missing,
    seconds,
    spellings,
    tidy,
    without_point,
)

SPLITS = "train", "dev", "test"
# They say something else of a row, or name a column of the predictions.
_NOT_PER = [
    "subject",
    "label",
    "text",
    "role",
    "speaker",
    "split",
    "system",
    "seed",
    "fold",
    "score",
    "prediction",
    "group",
]
_ROLES = {"participant": False, "interviewer": True}
_CHANNELS = {"left": 0, "l": 0, "right": 1, "r": 1}
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d+|\dE\+\d\d")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """A recording, a span of one, or some words, and whose it is. A blank cell is None."""

    subject: str
    segment: Segment
    per: tuple[str, ...] = ()  # its values of the columns that divide a subject into samples
    transcript: Path | None = None
    interviewer: bool | None = None
    label: str | None = None
    split: str | None = None
    fold: str | None = None
    covariates: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def number(self) -> int:
        return self.segment.row


class NoSuchColumn(InputError):
    """The source lacks a column by which it was to be divided."""

    column: str

    @classmethod
    def named(cls, column: str, remedy: str) -> Self:
        error = cls(f"there is no column {column!r} to divide subjects by; {remedy}")
        error.column = column
        return error


def read_table(
    source: "Path | pd.DataFrame",
    columns: Mapping[str, str],
    where: Sequence[Condition],
    per: Sequence[str] = (),
    truths: Sequence[str] = (),
    encoding: str | None = None,
) -> tuple[list[Row], list[str]]:
    """The rows of a table, and a problem for each cell that cannot be understood.

    Args:
        columns: the table's own name for any of ours.
        where: conditions that a row must meet.
        per: columns that divide a subject into samples.
        truths: columns that hold what is to be predicted, beside `label`.
    """
    table = read_records(source, columns, truths, encoding)
    problems, folder = table.problems, source.parent if isinstance(source, Path) else Path()
    per = [_dividing_column(name, table.rows[0]) for name in per if table.rows]
    records = select(table.rows, where, per, ["label", *truths], problems)
    problems += _lost_cells(records)
    _respell(records)
    ends = bool(table.duration or (records and "end" in records[0].cells))
    rows = []
    for record in records:
        values = {name: record.cells[name] for name in per}
        raise_problems(f"{name} {UNUSABLE[x]}" for name, x in values.items() if x in UNUSABLE)
        blank = ["subject"] * (not record.cells["subject"])
        blank += [name for name, value in values.items() if is_missing(value)]
        faults = [f"the {name} is blank; every row needs one" for name in blank]
        if not faults:
            rows.append(
                _parse(
                    record,
                    tuple(without_point(tidy(x)) for x in values.values()),
                    table,
                    folder,
                    faults,
                )
            )
        problems += [f"row {record.number}: {fault}" for fault in faults]
    return rows, problems if ends else [*problems, *_endless(rows)]


def _dividing_column(name: str, row: Record) -> str:
    if (column := own_name(fold_case(name), row.cells)) in _NOT_PER:
        raise InputError(f"samples cannot go by {name!r}, a name that lexjax uses; copy the column")
    if column not in row.cells:
        raise NoSuchColumn.named(name, f"the columns are: {', '.join(row.cells)}")
    return column


def _lost_cells(records: list[Record]) -> Iterator[str]:
    """What a spreadsheet has rounded, or never calculated. The latter is blank from here on."""
    lost: dict[str, list[int]] = defaultdict(list)
    for number, cells in records:
        for column in COLUMNS:
            if fault := UNUSABLE.get(cells.get(column, "")):
                lost[f"{column} {fault}"].append(number)
                cells[column] = ""
        if _ROUNDED.fullmatch(cells["subject"]):
            fault = "a spreadsheet has rounded the ids, as in 1.23457E+11; enter them again as text"
            lost[fault].append(number)
    return (f"{name_rows(numbers)}: {fault}" for fault, numbers in lost.items())


def _respell(records: list[Record]) -> None:
    """1.0 beside 1 is one subject. And NA beside two labels is none, though it can be a label."""
    ids = {cells["subject"] for _, cells in records}
    labels = (cells.get("label", "") for _, cells in records)
    several = len(spellings(label for label in labels if not has_no_value(label))) > 1
    for _, cells in records:
        if (whole := without_point(cells["subject"])) in ids:
            cells["subject"] = whole
        if several and has_no_value(cells.get("label", "")):
            cells["label"] = ""


def _endless(rows: list[Row]) -> Iterator[str]:
    """Several starts in one file have ends too, in a column whose name we do not know."""
    starts: dict[Audio, dict[float, int]] = defaultdict(dict)
    for segment in (row.segment for row in rows):
        if segment.audio and segment.start is not None:
            starts[segment.audio][segment.start] = segment.row
    if numbers := [number for own in starts.values() if len(own) > 1 for number in own.values()]:
        yield f"{name_rows(numbers)}: the spans have no end; name it, as in --columns end=offset"


def _parse(
    record: Record, per: tuple[str, ...], table: Records, folder: Path, faults: list[str]
) -> Row:
    cells = record.cells

    def take(column: str) -> str | None:
        return None if has_no_value(value := cells.pop(column, "")) else value

    def word(value: str | None) -> str | None:
        return tidy(value or "") or None

    def choice(column: str, allowed: Sequence[str]) -> str | None:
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

    def time(column: str, value: str | None) -> float | None:
        if not value or is_missing(value):
            return None
        if (found := seconds(value)) is None or found < 0:
            faults.append(f"{column} is {value!r}, and must be a time in seconds, as 12.5 or 1:30")
            return None
        return found if ":" in value else found * table.units[column]

    def channel(value: str | None) -> int | None:
        if value and re.fullmatch(r"[1-9]\d?", digits := without_point(value)):
            return int(digits) - 1
        if value and value.casefold() not in _CHANNELS:
            faults.append(f"audio_channel is {value!r}, and must be left, right or a number from 1")
        return _CHANNELS.get((value or "").casefold())

    start, end = time("start", take("start")), time("end", take("end"))
    if table.duration and (length := time("duration", cells[table.duration])) is not None:
        end = (start or 0) + length
    held = cells.pop("audio") if isinstance(cells.get("audio"), InMemory) else None
    segment = Segment(
        row=record.number,
        audio=held.clip if isinstance(held, InMemory) else file("audio"),
        channel=channel(take("audio_channel")),
        start=start,
        end=end,
        speaker=word(take("speaker")),
        text=take("text"),
    )
    row = Row(
        subject=word(cells.pop("subject")) or "",
        segment=segment,
        per=per,
        transcript=file("transcript"),
        interviewer=_ROLES.get(choice("role", list(_ROLES)) or ""),
        label=word(cells.pop("label", "")),
        split=choice("split", SPLITS),
        fold=word(take("fold")),
        covariates=cells,
    )
    if end is not None and end < (start or 0):
        faults.append(f"the span ends at {end:g} s, before it starts; correct its times")
    if row.transcript and segment.text:
        faults.append("it has both a transcript and a text; keep one")
    if len(segment.text or "") > limits.TRANSCRIPT_BYTES:
        faults.append(f"its text is past the limit of {limits.TRANSCRIPT_BYTES // 10**6} MB")
    return row
