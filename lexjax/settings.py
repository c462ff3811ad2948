"""The base of every settings class: frozen, and checked when built."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_type_hints

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from lexjax.errors import raise_problems

Count = Annotated[int, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is checked against its annotation, and all faults are reported together."""

    def __post_init__(self) -> None:
        checkers, problems = self._checkers(), []
        for name in self.names():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, checkers[name].validate_python(value))
            except ValidationError as error:
                reason = (
                    error.errors()[0]["msg"].replace("Input", "it", 1).removeprefix("Value error, ")
                )
                reason = re.sub(r"should be less than or equal to (\d+)$", _limit, reason)
                problems.append(f"{name} cannot be {value!r}: {reason}")
        raise_problems(problems)

    @classmethod
    @functools.cache
    def _checkers(cls) -> dict[str, TypeAdapter]:
        hints = get_type_hints(cls, include_extras=True)
        return {name: TypeAdapter(hints[name]) for name in cls.names()}

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    def describe(self) -> dict[str, Any]:
        """The settings as JSON, in the form that `systems` takes. A user's object is only named."""
        kind = {"kind": self.kind} if hasattr(self, "kind") else {}
        return kind | {name: _as_json(getattr(self, name)) for name in self.names()}

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build from a user's mapping, in which a name may be misspelt."""
        raise_problems(
            f"there is no setting {name!r}; the settings are {', '.join(cls.names())}"
            for name in values
            if name not in cls.names()
        )
        return cls(**values)


def _limit(match: re.Match[str]) -> str:
    return f"is past the limit of {int(match[1]):,}"


def is_plain(value: Any) -> bool:
    """Whether a configuration file could hold it."""
    return value is None or isinstance(value, str | int | float | tuple | Path)


def _as_json(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return {"own": " ".join(repr(value).split())}
    if not is_plain(value):  # not its repr, which may hold subjects' ids
        return {"own": getattr(value, "__name__", type(value).__name__)}
    return str(value) if isinstance(value, Path) else list(value) if type(value) is tuple else value
