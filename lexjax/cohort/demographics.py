"""Age and sex as people record them, and other measurements with their units."""

import functools
import re
from collections import Counter
from collections.abc import Collection

from lexjax.cohort.text import fold_case, number, word_key

OLDEST = 120  # years. Above it, and below 0, are codes for an age that is not known.

_NAMES = {
    "age": "age alter idade edad âge età leeftijd 年龄",
    "sex": "sex sexo sexe sesso geschlecht geslacht 性别",
    "gender": "gender gênero género",
}
# Any other word makes it another column, such as age_group or age of onset.
_QUALIFIERS = """y yr yrs year years anos años ans anni jahre jahren jaar 岁 mo month months in at
    of the subject participant patient speaker pt baseline bl visit recording interview assessment
    enrollment enrolment consent test testing current biological birth m f male female"""
_SEXES = {
    **dict.fromkeys(["m", "male", "man", "masculino", "masculin", "männlich", "男"], "m"),
    **dict.fromkeys(["f", "female", "woman", "w", "feminino", "femenino", "féminin"], "f"),
    **dict.fromkeys(["weiblich", "女"], "f"),
}
_WITH_A_UNIT = re.compile(r"([-+]?[\d.,]+)\s*(%|[^\W\d]+(?:[ ./]+[^\W\d]+)*\.?)")
_YEARS_AND_MONTHS = re.compile(r"(\d+)(?:;|\s*y[a-z]*,?\s*(?=\d))(\d*)(?:\.\d*|\s*m[a-z]*)?")
_MONTHS = re.compile(r"\bm(o|os|onths?)\b")


@functools.cache
def usual_name(column: str) -> str | None:
    """`age`, `sex` or `gender`, if the column is one of those.

    >>> usual_name("Age (years)"), usual_name("patientSex"), usual_name("age_group")
    ('age', 'sex', None)
    """
    words = set(re.findall(r"[^\W\d_]+", fold_case(column))) - set(_QUALIFIERS.split())
    around = f"(?:{'|'.join(word for word in _QUALIFIERS.split() if len(word) > 2)}|in|at)*"
    for usual, names in _NAMES.items():
        pattern = f"{around}(?:{'|'.join(names.split())}){around}"
        if len(words) == 1 and re.fullmatch(pattern, *words):
            return usual
    return None


def own_name(name: str, columns: Collection[str]) -> str:
    """A table's name for a column: `age` also stands for one such as `age (years)`."""
    return name if name in columns else next((c for c in columns if usual_name(c) == name), name)


def measurement(column: str, cell: str) -> float | None:
    """A cell's number. An age may have a unit or CHAT's form, and is then in years.

    >>> [measurement("age", cell) for cell in ("72.5 y", "72;06.", "18 months", "89+")]
    [72.5, 72.5, 1.5, None]
    """
    if (value := number(cell)) is not None or usual_name(column) != "age":
        return value
    if parts := _YEARS_AND_MONTHS.fullmatch(fold_case(cell)):
        return int(parts[1]) + int(parts[2] or 0) / 12
    value, unit = with_unit(cell)
    if value is None or not _MONTHS.search(unit) or _in_months(column):
        return None if re.match(r"s\b|d|w|m\b|and|or", unit) else value  # 70s, 3 days, 65 and over
    return value / 12


def with_unit(cell: str) -> tuple[float | None, str]:
    parts = _WITH_A_UNIT.fullmatch(fold_case(cell))
    return (number(parts[1]), parts[2]) if parts else (number(cell), "")


def numbers_in(column: str, cells: list[str]) -> dict[str, float]:
    """The value of each cell that has one: a plain number, or one in the column's usual unit."""
    found = {cell: measurement(column, cell) for cell in cells if not is_code(column, cell)}
    others = {cell: with_unit(cell) for cell, value in found.items() if value is None}
    units = Counter(unit for value, unit in others.values() if value is not None)
    if usual_name(column) != "age" and len(units) == 1:
        found |= {cell: value for cell, (value, _) in others.items()}
    return {cell: value for cell, value in found.items() if value is not None}


def is_code(column: str, cell: str) -> bool:
    """Whether the cell has a number that no age can be, such as 999 or -1."""
    if usual_name(column) != "age" or (value := measurement(column, cell)) is None:
        return False
    return not 0 <= value <= OLDEST * (12 if _in_months(column) else 1)


def _in_months(column: str) -> bool:
    return bool(_MONTHS.search(column.replace("_", " ")))


def value_key(column: str, cell: str) -> str:
    """What the spellings of one value share: `M` and `male`, or `1` and `1.0`."""
    if (value := measurement(column, cell)) is not None:
        return f"{value:.15g}"
    key = word_key(cell)
    return _SEXES.get(key, key) if usual_name(column) in ("sex", "gender") else key
