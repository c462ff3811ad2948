"""The exception that lexjax raises for bad input, and the one for a request to stop."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. `problems` has one sentence for each fault."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n  - ".join([f"{len(self.problems)} problems:", *self.problems])


class Terminated(BaseException):
    """The process was asked to stop, and has saved what it could."""


def raise_problems(problems: Iterable[str]) -> None:
    """Raise one `InputError` that holds every problem, if there are any."""
    if distinct := list(dict.fromkeys(problems)):
        raise InputError(*distinct)
