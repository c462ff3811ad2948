"""The cells of a CSV, TSV or XLSX file, from its header down."""

import csv
import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path

from lexjax.cohort import limits
from lexjax.cohort.text import fold_case, read_text
from lexjax.cohort.workbook import FromLeft, Rows, read_sheets
from lexjax.errors import InputError
from lexjax.sheets import unguarded

Grid = list[tuple[int, list[str]]]  # rows that are not empty, numbered as a spreadsheet does
IsHeader = Callable[[set[str]], bool]

WORKBOOKS = ".xlsx", ".xlsm"
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_ESCAPED = re.compile("_x00[01][0-9A-F]_")  # how Excel stores a line break, and its exports too


def read_grid(path: Path, is_header: IsHeader, encoding: str | None = None) -> Grid:
    """The header and the rows below it, or nothing if no row near the top is a header."""
    if path.suffix.lower() in {".xls", ".ods", ".numbers"}:
        raise InputError(f"lexjax does not read {path.suffix} files; save {path} as XLSX or CSV")
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, is_header)
    text = read_text(path, limits.TABLE_BYTES, encoding=encoding)
    _check_rows(path, text.count("\n") - 1)
    lines = io.StringIO(text).readlines()
    for above, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            if is_header({fold_case(name.strip().strip('"')) for name in line.split(separator)}):
                return _split(path, lines, above, separator)
    return []


def _split(path: Path, lines: list[str], above: int, separator: str) -> Grid:
    # A whole transcript may stand in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TABLE_BYTES))
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    rows: Grid = []
    try:
        for number, cells in enumerate(reader, start=above + 1):
            rows.append((number, list(map(_plain, cells))))
    except csv.Error:
        stray = above + len(rows) + 1
    else:
        stray = _swallower(rows, separator) if reader.line_num > len(rows) else 0
    if stray:
        raise InputError(
            f'row {stray} of {path} has a quotation mark (") out of place; close the quotation '
            "on that row, and double any mark inside it"
        )
    return [row for row in rows if any(row[1])]


def _plain(cell: str) -> str:
    if cell.isalnum():
        return cell
    if "_x00" in cell:
        cell = _ESCAPED.sub(" ", cell)
    clean = unguarded(cell.strip())
    return cell if clean == cell else type(cell)(clean)


def _swallower(rows: Grid, separator: str) -> int:
    """The row of a cell whose lines are themselves rows, between two stray quotes; else 0."""
    width, body = len(rows[0][1]), [cells for _, cells in rows[1:]]
    columns = list(itertools.zip_longest(*body, fillvalue=""))[:width]
    shapes = [{"", *(_shape(cell) for cell in set(each) if len(cell) < 300)} for each in columns]

    def fit(parts: list[str], places: range) -> bool:
        # In prose a space follows a comma, which then gives a part another shape.
        return all(_shape(x) in shapes[i] for x, i in zip(parts, places, strict=True))

    for number, cells in rows[1:]:
        for place, cell in enumerate(cells[: len(shapes)]):
            if "\n" in cell:
                first, *_, last = (line.split(separator) for line in cell.split("\n"))
                after = range(place + 1, min(len(cells), len(shapes)))
                if (
                    len(last) > place
                    and len(first) > len(after)
                    and fit(last[:place], range(place))
                    and fit(first[len(first) - len(after) :], after)
                    and not (place and last[place].startswith(" "))
                ):
                    return number
    return 0


def _shape(cell: str) -> str:
    return re.sub("[A-Za-z]+", "a", re.sub(r"\d+", "9", cell))


def _read_workbook(path: Path, is_header: IsHeader) -> Grid:
    grids = {title: _from_header(rows, is_header) for title, rows in read_sheets(path).items()}
    tables = {title: grid for title, grid in grids.items() if grid}
    if len(tables) > 1:
        sheets = ", ".join(map(repr, tables))
        raise InputError(f"{path} has a table on each of the sheets {sheets}; save one alone")
    grid = next(iter(tables.values()), [])
    _check_rows(path, len(grid) - 1)
    return grid


def _from_header(rows: Rows, is_header: IsHeader) -> Grid:
    def heads(row: tuple[int, list[str]]) -> bool:
        return is_header(set(map(fold_case, row[1])))

    if not (header := next(filter(heads, itertools.islice(rows, _MOST_TITLE_LINES)), None)):
        return []
    below = [row for row in rows if any(row[1])]
    while below and heads(below[0]):  # of a header merged over two rows, the lower has every name
        header = below.pop(0)
    return [
        (header[0], list(map(_plain, header[1]))),
        *((n, ["" if type(c) is FromLeft else _plain(c) for c in cells]) for n, cells in below),
    ]


def _check_rows(path: Path, rows: int) -> None:
    if rows > limits.TABLE_ROWS:
        raise InputError(f"{path} is past the limit of {limits.TABLE_ROWS:,} rows; divide it")
