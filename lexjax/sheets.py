"""CSV that a spreadsheet shows as text, and that reads back unchanged."""

import re
from typing import Any

import pandas as pd

# A spreadsheet runs such a cell as a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)[-+=@'\t\r]")


def to_csv(table: pd.DataFrame) -> str:
    """Text that would run as a formula gets a leading apostrophe, as does text that has one."""
    table = table.copy()
    for place, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "biuf" and any(
            _guarded(x) is not x for x in column.unique().tolist()
        ):
            table.isetitem(place, column.map(_guarded))
    return table.rename(columns=_guarded).to_csv(index=False, lineterminator="\n")


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """A cell as it was before `to_csv`.

    >>> unguarded("'=1+1"), unguarded("'tis")
    ('=1+1', "'tis")
    """
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
