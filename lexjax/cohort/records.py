"""A cohort table's cells by column, under our names for them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lexjax.cohort.grid import Grid, read_grid
from lexjax.cohort.memory import frame_grid
from lexjax.cohort.text import fold_case
from lexjax.cohort.workbook import UNSAVED, FromAbove
from lexjax.errors import InputError, raise_problems

if TYPE_CHECKING:
    import pandas as pd

SPEECH = "audio", "transcript", "text"
OF_A_ROW = *SPEECH, "audio_channel", "start", "end", "role", "speaker"
COLUMNS = "subject", "label", *OF_A_ROW, "split", "fold"

REPEATED = "#REPEATED!"  # stands for the cells of two columns of one name, where they differ
# Such a cell is a problem only in a column that is used.
UNUSABLE = {
    UNSAVED: "has formulas with no saved value; open the workbook in a spreadsheet, and save it",
    REPEATED: "is the name of several columns that differ; rename all but one",
}
_UNIT = r"(?:[ _.]?time)?(?:[ _.]*[(\[]?(?:s|secs?|seconds|ms|msec|milliseconds)[)\]]?)?"
_EDGES = {
    "start": re.compile(f"(?:start|begin|[tx]min|t_?start){_UNIT}"),
    "end": re.compile(f"(?:end|stop|finish|[tx]max|t_?end){_UNIT}"),
}
_DURATION = re.compile(f"dur(?:ation)?{_UNIT}")


class Record(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]


class Records(NamedTuple):
    rows: list[Record]
    problems: list[str]
    units: dict[str, float]  # the seconds in a unit of each column of times
    duration: str | None  # the column that gives the end of a span, if there is no other


class NoHeader(InputError):
    """The file is not a table at all, so it may be a transcript."""


def read_records(
    source: "Path | pd.DataFrame",
    columns: Mapping[str, str],
    expected: Sequence[str],
    encoding: str | None,
) -> Records:
    """Read a table.

    Args:
        columns: the table's own name for any of ours.
        expected: other columns by which the header can be told from a title.
    """
    theirs = {fold_case(ours): fold_case(name) for ours, name in columns.items()}
    if unknown := theirs.keys() - set(COLUMNS):
        raise InputError(
            f"cannot map {', '.join(sorted(unknown))}; map any of {', '.join(COLUMNS)}"
        )
    subject = theirs.get("subject", "subject")
    others = {*expected, "label", *SPEECH, *theirs.values()} - {subject}

    def is_header(names: set[str]) -> bool:
        return subject in names and bool(others & names)

    if isinstance(source, Path):
        path, grid = str(source), read_grid(source, is_header, encoding)
    else:
        path, grid = "the DataFrame", frame_grid(source, is_header)
    if not grid:
        raise NoHeader(
            f"{path} has no header row with the column {subject!r} and one of label, "
            f"{', '.join(SPEECH)}; map other names, as in --columns subject=ID label=Diagnosis"
        )
    header = list(map(fold_case, grid[0][1]))
    while not header[-1]:
        header.pop()
    raise_problems(
        f"{path} has no column {name!r} to map" for name in theirs.values() if name not in header
    )
    theirs |= _span_columns(path, header, theirs)
    places: dict[str, list[int]] = defaultdict(list)
    for place, name in enumerate(header):
        places[name].append(place)
    # The label's column keeps its own name too, so that a condition can still read it.
    renamed = {"", *theirs.values()} - {"subject", theirs.get("label")}
    wanted = {name: own for name, own in places.items() if name not in renamed}
    wanted |= {ours: places[name] for ours, name in theirs.items()}

    rows, problems = [], []
    for number, cells in _without_subheadings(grid, wanted["subject"][0]):
        if any(cells[len(header) :]):
            problems.append(
                f"row {number}: it has more cells than the header; quote text with a separator"
            )
        elif fold_case(_cell(cells, wanted["subject"])) != subject or not _repeats(header, cells):
            named = {name: _cell(cells, own) for name, own in wanted.items()}
            if type(named.get("text")) is FromAbove:  # merged words were said once
                named["text"] = ""
            rows.append(Record(number, named))
    if not rows and not problems:
        raise InputError(f"{path} has no rows below its header")
    raise_problems(
        f"{path} has {len(wanted[name])} columns named {theirs.get(name, name)!r}; rename one"
        for name in wanted.keys() & COLUMNS
        if wanted[name][1:] and any(row.cells[name] == REPEATED for row in rows)
    )
    timed = "start" in wanted and "end" not in wanted
    duration = next(filter(_DURATION.fullmatch, wanted), None) if timed else None
    times = {edge: theirs.get(edge, edge) for edge in _EDGES} | {"duration": duration or ""}
    units = {
        ours: 1e-3 if re.search(r"m(s|sec|illiseconds)\W*$", n) else 1 for ours, n in times.items()
    }
    return Records(rows, problems, units, duration)


def _span_columns(path: str, header: list[str], theirs: Mapping[str, str]) -> dict[str, str]:
    """The table's names for start and end. Without audio, such a column means something else."""
    free = [name for name in dict.fromkeys(header) if name not in theirs.values()]
    found: dict[str, str] = {}
    for edge, pattern in _EDGES.items() if "audio" in {*free, *theirs} else ():
        names = [] if edge in {*free, *theirs} else list(filter(pattern.fullmatch, free))
        if names[1:]:
            raise InputError(
                f"{path} has the columns {' and '.join(names)}; say which is the {edge} of a span, "
                f"as in --columns {edge}={names[0]}"
            )
        found |= {edge: names[0]} if names else {}
    return found


def _cell(cells: list[str], places: list[int]) -> str:
    if len(places) == 1:
        return cells[places[0]] if places[0] < len(cells) else ""
    values = {cells[place] for place in places if place < len(cells)} - {""}
    return REPEATED if len(values) > 1 else next(iter(values), "")


def _repeats(header: list[str], cells: list[str]) -> bool:
    return list(map(fold_case, cells[: len(header)])) == header


def _without_subheadings(grid: Grid, subject: int) -> Grid:
    """The rows below the header, less those in which Qualtrics describes each column again."""
    body = grid[1:]
    for place, (_, cells) in enumerate(body[:2]):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            return body[place + 1 :]
    names = (re.sub(r"[\W_]", "", _cell(cells, [subject]).casefold()) for _, cells in grid[:2])
    return body[1:] if body and len(set(names)) == 1 else body
