"""The exception that lexjax raises for bad input, and the one for a request to stop."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. `problems` has one sentence for each fault.

    >>> InputError("row 2: the subject is blank", "row 5: the fold is blank").problems[1]
    'row 5: the fold is blank'
    """

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n  - ".join([f"{len(self.problems)} problems:", *self.problems])


class Terminated(BaseException):
    """The process was asked to stop, and has saved what it could."""


def name_rows(rows: Iterable[int], most: int = 6) -> str:
    """Rows as a message names them.

    >>> name_rows([4]), name_rows(range(2, 12), most=2)
    ('row 4', 'rows 2, 3 and 8 more')
    """
    if not (rows := sorted(set(rows))):
        return "no rows"
    named = ("row " if len(rows) == 1 else "rows ") + ", ".join(map(str, rows[:most]))
    return named if len(rows) <= most else f"{named} and {len(rows) - most} more"


def raise_problems(problems: Iterable[str]) -> None:
    """Raise one `InputError` that holds every problem, if there are any."""
    if distinct := list(dict.fromkeys(problems)):
        raise InputError(*distinct)
