"""Conditions on a column, such as `phq9>10` or `diagnosis=MCI,AD`. They are parsed, never run."""

import dataclasses
import operator
import re
from collections.abc import Iterable
from typing import Self

from lexjax.cohort.demographics import is_code, measurement, value_key
from lexjax.cohort.text import fold_case, is_missing, number, spellings, tidy
from lexjax.errors import InputError

_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|==?|<|>)([^<>=]+)")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


@dataclasses.dataclass(frozen=True)
class Condition:
    """A test of one cell.

    >>> high = Condition.parse("PHQ9 > 10")
    >>> [high.holds(cell) for cell in ("10,5", "10", "NA")], str(high.opposite)
    ([True, False, None], 'phq9<=10')
    """

    column: str
    relation: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _CONDITION.fullmatch(text.strip()):
            column, relation, rest = fold_case(match[1]), match[2].replace("==", "="), match[3]
            values = tuple(map(tidy, [rest] if relation in _ORDERS else rest.split(",")))
            if column == "text":
                raise InputError("a condition cannot read the column text")
            if all(values) and (relation not in _ORDERS or number(rest) is not None):
                return cls(column, relation, values)
        raise InputError(f"{text!r} is not a condition such as 'phq9>10' or 'diagnosis=MCI,AD'")

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{','.join(self.values)}"

    @property
    def opposite(self) -> Self:
        return dataclasses.replace(self, relation=_OPPOSITES[self.relation])

    def holds(self, cell: str) -> bool | None:
        """None for a missing value, which meets neither a condition nor its opposite."""
        listed = self._key(cell) in map(self._key, self.values)
        if (is_missing(cell) or is_code(self.column, cell)) and not listed:
            return None
        if self.relation not in _ORDERS:
            return listed == (self.relation == "=")
        if (value := measurement(self.column, cell)) is None:
            raise InputError(f"{self.column} is {cell!r}, and {self} needs a number or a blank")
        return _ORDERS[self.relation](value, number(self.values[0]) or 0)

    def holds_for(self, cells: Iterable[str]) -> bool | None:
        """The one answer that all of a subject's cells give."""
        answers = set(map(self.holds, cells)) - {None}
        if len(answers) > 1:
            raise InputError(
                f"{self} holds on some of its rows and not on others; make them agree, or make "
                "each visit or task a sample, as in --per visit"
            )
        return answers.pop() if answers else None

    def check_spelling(self, cells: Iterable[str]) -> None:
        """A word that no row has is a slip, which would silently move people to the other side."""
        found = list(spellings(cells).values())
        for value in self.values:
            if number(value) is None and self._key(value) not in map(self._key, found):
                listed = ", ".join(repr(word[:30]) for word in found[:10]) or "all blank"
                raise InputError(f"no row has {self.column}={value}; its values are {listed}")

    def _key(self, cell: str) -> str:
        return value_key(self.column, cell)


def is_condition(text: str) -> bool:
    return any(sign in text for sign in "<>=")
