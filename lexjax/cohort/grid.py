"""The cells of a CSV, TSV or XLSX file, from its header down."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from lexjax.cohort import limits
from lexjax.cohort.text import check_size, fold_case, read_text, unreadable
from lexjax.errors import InputError
from lexjax.sheets import unguarded

Grid = list[tuple[int, list[str]]]  # rows that are not empty, numbered as a spreadsheet does
IsHeader = Callable[[set[str]], bool]

WORKBOOKS = ".xlsx", ".xlsm"
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20


def read_grid(path: Path, is_header: IsHeader) -> Grid:
    """The header and the rows below it, or nothing if no row near the top is a header."""
    if path.suffix.lower() in {".xls", ".ods", ".numbers"}:
        raise InputError(f"lexjax does not read {path.suffix} files; save {path} as XLSX or CSV")
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, is_header)
    text = read_text(path, limits.TABLE_BYTES)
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
            rows.append((number, [unguarded(cell.strip()) for cell in cells]))
    except csv.Error:
        raise InputError(
            f'row {above + len(rows) + 1} of {path} has a quotation mark (") out of place; '
            "close the quotation, and double any mark inside it"
        ) from None
    return [row for row in rows if any(row[1])]


def _read_workbook(path: Path, is_header: IsHeader) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(part.file_size for part in archive.filelist), limits.TABLE_BYTES)
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            grids = {each.title: _read_sheet(path, each, is_header) for each in book.worksheets}
    except OSError as error:
        raise unreadable(path, error) from None
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise InputError(f"{path} is damaged, locked or not a workbook; save it again") from None
    tables = {title: grid for title, grid in grids.items() if grid}
    if len(tables) > 1:
        sheets = ", ".join(map(repr, tables))
        raise InputError(f"{path} has a table on each of the sheets {sheets}; save one alone")
    return next(iter(tables.values()), [])


def _read_sheet(path: Path, sheet: Any, is_header: IsHeader) -> Grid:
    sheet.reset_dimensions()  # some programs record a wrong size, which would lose rows
    rows: Iterable = enumerate(([_shown(cell) for cell in row] for row in sheet.iter_rows()), 1)
    for first in itertools.islice(rows, _MOST_TITLE_LINES):
        if is_header(set(map(fold_case, first[1]))):
            below = list(itertools.islice((r for r in rows if any(r[1])), limits.TABLE_ROWS + 1))
            _check_rows(path, len(below))
            return [first, *below]
    return []


def _shown(cell: Any) -> str:
    """A cell as the spreadsheet shows it: the number 7 in the format 000 is the id 007."""
    value = cell.value
    if type(value) in (int, float) and value == int(value):
        digits = cell.number_format
        return str(int(value)).zfill(len(digits) if set(digits) == {"0"} else 0)
    return "" if value is None else unguarded(str(value).strip())


def _check_rows(path: Path, rows: int) -> None:
    if rows > limits.TABLE_ROWS:
        raise InputError(f"{path} is past the limit of {limits.TABLE_ROWS:,} rows; divide it")
