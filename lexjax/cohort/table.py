"""Reading a cohort table into rows, as people save it."""

import csv
import dataclasses
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path

from lexjax.cohort.text import read_text
from lexjax.errors import InputError, raise_problems

SPLITS = "train", "dev", "test"
_ROLES = "participant", "interviewer"
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_SECONDS = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """A recording, a span of one, or some words. A blank cell is None."""

    number: int  # as a spreadsheet shows it
    subject: str
    label: str | None
    audio: Path | None
    start: float | None
    end: float | None
    transcript: Path | None
    text: str | None = dataclasses.field(repr=False)
    split: str | None
    fold: str | None
    interviewer: bool
    covariates: dict[str, str]


def read_table(path: Path) -> tuple[list[Row], list[str]]:
    """The rows of a table, and a problem for each cell that cannot be understood."""
    if path.suffix.lower() in {".xlsx", ".xls", ".ods"}:
        raise InputError(f"{path} is a spreadsheet; save it as CSV (UTF-8)")
    header, records = _split(path)
    rows, problems = [], []
    for number, cells in records:
        faults: list[str] = []
        named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if any(cells[len(header) :]):
            faults.append("it has more cells than the header; quote text that holds the separator")
        elif not named["subject"]:
            faults.append("the subject is blank")
        else:
            named.pop("", None)
            rows.append(_parse(number, named, path.parent, faults))
        problems += [f"row {number}: {fault}" for fault in faults]
    if not records:
        problems.append(f"{path} has no rows below its header")
    return rows, problems


def _split(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The column names, and the numbered rows below them that are not empty."""
    lines = io.StringIO(read_text(path)).readlines()
    above, separator = _find_header(path, lines)
    records: list[tuple[int, list[str]]] = []
    # A whole transcript may stand in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, start=above + 1):
            records.append((number, [cell.strip() for cell in cells]))
    except csv.Error:
        number = above + len(records) + 1
        raise InputError(f'row {number} of {path} has a quotation mark (") out of place') from None
    (_, names), *body = records
    header = [name.casefold() for name in names]
    while not header[-1]:
        header.pop()
    raise_problems(
        f"{path} has {count} columns named {name!r}"
        for name, count in Counter(header).items()
        if name and count > 1
    )
    return header, [(number, cells) for number, cells in body if any(cells) and cells != names]


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above the header, and the separator that it uses."""
    for above, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            names = {name.strip().strip('"').strip().casefold() for name in line.split(separator)}
            if {"subject", "label"} <= names:
                return above, separator
    raise InputError(f"{path} has no header row with the columns 'subject' and 'label'")


def _parse(number: int, cells: dict[str, str], folder: Path, faults: list[str]) -> Row:
    def take(column: str) -> str | None:
        return cells.pop(column, "") or None

    def word(column: str) -> str | None:
        value = take(column)
        return value and unicodedata.normalize("NFC", " ".join(value.split()))

    def choice(column: str, allowed: tuple[str, ...]) -> str | None:
        value = take(column)
        if value and value.casefold() not in allowed:
            faults.append(f"{column} is {value!r}, and must be one of {', '.join(allowed)}")
            return None
        return value and value.casefold()

    def file(column: str) -> Path | None:
        value = take(column)
        return folder / value.replace("\\", "/") if value else None

    def seconds(column: str) -> float | None:
        value = take(column)
        if value and not _SECONDS.fullmatch(value):
            faults.append(f"{column} is {value!r}, and must be a time in seconds, such as 12.5")
            return None
        return float(value.replace(",", ".")) if value else None

    row = Row(
        number=number,
        subject=word("subject") or "",
        label=word("label"),
        audio=file("audio"),
        start=seconds("start"),
        end=seconds("end"),
        transcript=file("transcript"),
        text=take("text"),
        split=choice("split", SPLITS),
        fold=word("fold"),
        interviewer=choice("role", _ROLES) == "interviewer",
        covariates=cells,
    )
    if row.end is not None and row.end < (row.start or 0):
        faults.append(f"the span ends at {row.end:g} s, before it starts")
    if row.transcript and row.text:
        faults.append("it has both a transcript and a text; keep one")
    return row
