"""The base of every settings class: frozen, and checked when built."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from lexjax.errors import raise_problems

Count = Annotated[int, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is checked against its annotation, and all faults are reported together."""

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        problems = []
        for name in self.names():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, TypeAdapter(hints[name]).validate_python(value))
            except ValidationError as error:
                reason = error.errors()[0]["msg"].replace("Input", "it", 1)
                problems.append(f"{name} cannot be {value!r}: {reason}")
        raise_problems(problems)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build from a user's mapping, in which a name may be misspelt."""
        raise_problems(
            f"there is no setting {name!r}; the settings are {', '.join(cls.names())}"
            for name in values
            if name not in cls.names()
        )
        return cls(**values)
