"""The cells of an XLSX file, as a spreadsheet shows them."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lexjax.cohort import limits
from lexjax.cohort.text import check_size, unreadable
from lexjax.errors import InputError

UNSAVED = "#UNSAVED!"  # stands for a formula that no spreadsheet has calculated
_STYLES = "xl/styles.xml"  # openpyxl looks nowhere else
_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits

Rows = Iterator[tuple[int, list[str]]]


class FromAbove(str):
    """The value of a merged cell, in a row below its first."""


class FromLeft(str):
    """The same in its first row, in a column beyond its first."""


def read_sheets(path: Path) -> dict[str, Rows]:
    """Each sheet's rows with their numbers, by its title."""
    import openpyxl

    try:
        content, uncalculated = _repacked(path)
        with warnings.catch_warnings(action="ignore"):
            written = saved = openpyxl.load_workbook(io.BytesIO(content), keep_links=False)
            if any(cell.data_type == "f" for s in written.worksheets for row in s for cell in row):
                saved = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except OSError as error:
        raise unreadable(path, error) from None
    except InputError:
        raise
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError):
        raise InputError(f"{path} is damaged, locked or not a workbook; save it again") from None
    return {s.title: _rows(s, saved[s.title], uncalculated) for s in written.worksheets}


def _repacked(path: Path) -> tuple[bytes, bool]:
    """The file with its styles in the usual place, and whether it asks to be calculated."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.filelist), limits.TABLE_BYTES)
        names, content = archive.namelist(), io.BytesIO(path.read_bytes())
        books = (archive.read(name) for name in names if name.endswith("workbook.xml"))
        uncalculated = any(re.search(rb'fullCalcOnLoad="(1|true)"', book) for book in books)
        entry = re.search(
            r"<[^<>]*\.styles\+xml[^<>]*>", archive.read("[Content_Types].xml").decode()
        )
        if _STYLES not in names and entry and (part := re.search('PartName="/(.*?)"', entry[0])):
            with zipfile.ZipFile(content, "a") as copy:
                copy.writestr(_STYLES, archive.read(part[1]))
    return content.getvalue(), uncalculated


def _rows(written: Any, saved: Any, uncalculated: bool) -> Rows:
    merged: dict[tuple[int, int], str] = {}
    for area in saved.merged_cells.ranges:
        value = _shown(saved.cell(area.min_row, area.min_col))
        merged |= {cell: FromLeft(value) for cell in area.top[1:]}
        merged |= {cell: FromAbove(value) for cell in area.left[1:]}

    def read(source: Any, cell: Any) -> str:
        # Programs that write formulas leave their values blank, or put 0 there.
        blank = cell.value is None and cell.data_type != "str"
        if source.data_type == "f" and (blank or (uncalculated and cell.value == 0)):
            return UNSAVED
        return merged.get((cell.row, cell.column)) or _shown(cell)

    for number, (sources, cells) in enumerate(zip(written, saved, strict=False), start=1):
        yield number, list(map(read, sources, cells))


def _shown(cell: Any) -> str:
    """The number 7 in the format 000 is the id 007, and a time reads as on a player's clock."""
    value = cell.value
    if type(value) in (int, float) and value == int(value):
        digits = cell.number_format
        if abs(value) >= _EXACT_BELOW:
            return f"{value:.14E}"
        return str(int(value)).zfill(len(digits) if set(digits) == {"0"} else 0)
    if isinstance(value, datetime.time) and not value.second and "s" not in cell.number_format:
        return f"{value.hour}:{value.minute:02}"  # typed as 1:30, which Excel takes for hours
    return "" if value is None else str(value).strip()
