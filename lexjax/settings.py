"""The base of every settings class: frozen, checked when built, and made of parts."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_type_hints

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from lexjax.errors import InputError, raise_problems

Count = Annotated[int, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Names = str | Sequence[str]
Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Each setting is checked against its annotation, and all faults are reported together.

    A field that holds other `Settings` is a part. Users see its settings beside those of the whole.
    """

    fixed: ClassVar[tuple[str, ...]] = ()  # fields that make it what it is, and are no settings
    for_fitting: ClassVar[tuple[str, ...]] = ()  # fields that no work before the labels reads

    def __post_init__(self) -> None:
        problems = []
        for name, checker in self._checkers().items():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, checker.validate_python(value))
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
        names = (field.name for field in dataclasses.fields(cls) if field.name not in cls.fixed)
        return {name: TypeAdapter(hints[name]) for name in names}

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def _parts(self) -> dict[str, "Settings"]:
        return {
            name: part for name in self.fixed if isinstance(part := getattr(self, name), Settings)
        }

    def values(self) -> dict[str, Any]:
        """Every setting by name, its parts' too."""
        own = {name: getattr(self, name) for name in self._checkers()}
        return {k: v for part in self._parts().values() for k, v in part.values().items()} | own

    def changed(self, /, **values: Any) -> Self:
        """A copy with some settings changed, in whichever part has them."""
        known = self.values()
        problems = [
            f"there is no setting {name!r}; the settings are {', '.join(known)}"
            for name in values
            if name not in known
        ]
        changes = {name: value for name, value in values.items() if name in self._checkers()}
        for name, part in self._parts().items():
            try:
                changes[name] = part.changed(
                    **{k: values[k] for k in values.keys() & part.values()}
                )
            except InputError as error:
                problems += error.problems
        try:
            copy = dataclasses.replace(self, **changes)
        except InputError as error:
            problems += error.problems
        raise_problems(problems)
        return copy

    def accepts(self, name: str, value: Any) -> bool:
        """Whether a setting can have this value."""
        if name not in self._checkers():
            return any(part.accepts(name, value) for part in self._parts().values())
        try:
            self._checkers()[name].validate_python(value)
        except ValidationError:
            return False
        return True

    def describe(self) -> dict[str, Any]:
        """The settings as JSON. A user's object is only named."""
        return {name: _as_json(value) for name, value in self.values().items()}

    def preparation(self) -> tuple[Any, ...]:
        """The same for all that differ only in how they fit, so that one preparation serves."""
        kept = (value for name, value in self._fields().items() if name not in self.for_fitting)
        return type(self), *(
            x.preparation() if isinstance(x, Settings) else x if is_plain(x) else id(x)
            for x in kept
        )


def _limit(match: re.Match[str]) -> str:
    return f"is past the limit of {int(match[1]):,}"


def is_plain(value: Any) -> bool:
    """Whether a configuration file could hold it."""
    if type(value) is tuple:
        return all(map(is_plain, value))
    return value is None or isinstance(value, str | int | float | Path)


def _as_json(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return {"own": " ".join(repr(value).split())}
    if not is_plain(value):  # not its repr, which may hold subjects' ids
        return {"own": getattr(value, "__name__", type(value).__name__)}
    if type(value) is tuple:
        return list(map(_as_json, value))
    return str(value) if isinstance(value, Path) else value


def names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
