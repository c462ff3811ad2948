"""Reading a cohort table into rows, as people save it."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lexjax.cohort import limits
from lexjax.cohort.conditions import Condition
from lexjax.cohort.filtering import select
from lexjax.cohort.records import COLUMNS, UNUSABLE, Record, Records, read_records
from lexjax.cohort.samples import name_rows
from lexjax.cohort.segments import Segment
from lexjax.cohort.text import has_no_value, is_missing, seconds, spellings, tidy, without_point

SPLITS = "train", "dev", "test"
_ROLES = {"participant": False, "interviewer": True}
_CHANNELS = {"left": 0, "l": 0, "right": 1, "r": 1}
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d+|\dE\+\d\d")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """A recording, a span of one, or some words, and whose it is. A blank cell is None."""

    subject: str
    segment: Segment
    transcript: Path | None = None
    interviewer: bool | None = None
    label: str | None = None
    split: str | None = None
    fold: str | None = None
    covariates: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def number(self) -> int:
        return self.segment.row


def read_table(
    path: Path,
    columns: Mapping[str, str],
    where: Sequence[Condition],
    expected: Sequence[str] = (),
    encoding: str | None = None,
) -> tuple[list[Row], list[str]]:
    """The rows of a table, and a problem for each cell that cannot be understood.

    Args:
        columns: the table's own name for any of ours.
        where: conditions that a row must meet.
        expected: other columns by which the header can be told from a title.
    """
    table = read_records(path, columns, expected, encoding)
    problems = table.problems
    records = select(table.rows, where, problems)
    problems += _lost_cells(records)
    _respell(records)
    ends = bool(table.duration or (records and "end" in records[0].cells))
    rows = []
    for record in records:
        faults: list[str] = []
        if record.cells["subject"]:
            rows.append(_parse(record, table, path.parent, faults))
        else:
            faults.append("the subject is blank; every row needs one")
        problems += [f"row {record.number}: {fault}" for fault in faults]
    return rows, problems if ends else [*problems, *_endless(rows)]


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
    starts: dict[Path, dict[float, int]] = defaultdict(dict)
    for segment in (row.segment for row in rows):
        if segment.audio and segment.start is not None:
            starts[segment.audio][segment.start] = segment.row
    if numbers := [number for own in starts.values() if len(own) > 1 for number in own.values()]:
        yield f"{name_rows(numbers)}: the spans have no end; name it, as in --columns end=offset"


def _parse(record: Record, table: Records, folder: Path, faults: list[str]) -> Row:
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
    segment = Segment(
        row=record.number,
        audio=file("audio"),
        channel=channel(take("audio_channel")),
        start=start,
        end=end,
        speaker=word(take("speaker")),
        text=take("text"),
    )
    row = Row(
        subject=word(cells.pop("subject")) or "",
        segment=segment,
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
