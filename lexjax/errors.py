"""The one exception that lexjax raises for bad input."""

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


def raise_problems(problems: Iterable[str]) -> None:
    """Raise one `InputError` that holds every problem, if there are any."""
    if distinct := list(dict.fromkeys(problems)):
        raise InputError(*distinct)
