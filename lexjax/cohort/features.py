"""A feature: the label-free array of a sample, computed once and cached, or read from an export."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from types import CodeType
from typing import Any, ClassVar, Literal

import numpy as np
from safetensors import safe_open

from lexjax.cohort.cache import digest
from lexjax.cohort.rules import FORMAT_1
from lexjax.cohort.samples import Cohort, Sample
from lexjax.errors import InputError
from lexjax.settings import Settings, is_plain
from lexjax.threads import on_all_cores

Reads = Literal["audio", "text", "tokens", "anything"]
Remember = Callable[[Any, Callable[[], np.ndarray]], np.ndarray]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Feature(Settings):
    """Its class, settings, revision and input are its key in the cache.

    A subclass has `extract`. One of the user's is cached only if it has a `revision`, since we
    can see a change to its code and not to what that calls.
    """

    reads: ClassVar[Reads] = "anything"
    exported: ClassVar[bool] = True  # false for what is made anew from an export's tokens

    def extract(self, sample: Sample) -> np.ndarray:
        """A vector, which is NaN without data; or (time, d), which then has no rows."""
        raise NotImplementedError

    def title(self) -> str:
        """Its name in an export, with every setting that changes it."""
        return f"{type(self).__name__} {digest(self.describe())[:16]}"

    def title_in_format_1(self) -> str:
        return self.title()

    def revision(self) -> Any:
        """Of the tool that computes it. This is asked only where that tool is needed."""

    def column_names(self) -> list[str]:
        return []

    def weights_digest(self) -> str | None:
        """Of the pretrained encoder that computes it, if one does."""
        return None

    def faults(self) -> Iterator[str]:
        yield from ()

    def assemble(self, sample: Sample, remember: Remember) -> np.ndarray:
        """A sample's array, from entries that `remember` finds in the cache or puts there."""
        if self.reads == "audio":
            seen: Any = sample.audio_key
        elif self.reads == "text":
            seen = sample.text
        else:
            seen = sample.id, sample.label, sample.value, sample.covariates
            seen += sample.audio_key, sample.text, sample.tokens
        return remember(seen, lambda: np.asarray(self.extract(sample)))

    def key(self) -> Any:
        """All but the input that decides an array."""
        if self._is_ours:
            return type(self).__qualname__, self.title(), self.revision()
        members = (
            x for kind in type(self).__mro__ if not _is_ours(kind) for x in vars(kind).values()
        )
        code = [_code(x) for x in members if inspect.isfunction(x)]
        return type(self).__qualname__, self.describe(), self.revision(), code

    def is_cached(self) -> bool:
        plain = all(map(is_plain, self.values().values()))
        return self.exported and (self._is_ours or (plain and self.revision() is not None))

    @property
    def _is_ours(self) -> bool:
        return _is_ours(type(self))

    @property
    def name_in_export(self) -> str:
        """A user's feature never passes for one of ours."""
        return self.title() if self._is_ours else f"own {self.title()}"

    def reader(self, cohort: Cohort) -> Callable[[Sample], np.ndarray]:
        """A function from a sample of the cohort to its array."""
        key = functools.cache(lambda: self.is_cached() and self.key())

        def remember(seen: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
            return cohort.cache.array("features", [key(), seen], compute) if key() else compute()

        def read(sample: Sample) -> np.ndarray:
            if not sample.export:
                return self.assemble(sample, remember)
            with safe_open(sample.export, "numpy") as stored:
                if not (name := self._among(names := stored.keys(), cohort)):
                    raise InputError(
                        f"the exported features lack {self.name_in_export!r}, and hold {names}; "
                        "export them again with the systems and settings that you mean to run"
                    )
                return stored.get_tensor(name)

        return read

    def table(self, cohort: Cohort) -> tuple[Iterator[np.ndarray], list[str]]:
        """Each sample's array, computed on all cores; and the names of their columns."""
        return on_all_cores(self.reader(cohort), cohort.samples), self.names(cohort)

    def names(self, cohort: Cohort) -> list[str]:
        """Of the array's columns, if they have any."""
        if name := self._among(cohort.feature_names, cohort):
            return cohort.feature_names[name]
        if all(sample.export for sample in cohort.samples):
            return []  # reading it will say what the export lacks
        return self._fact("names", cohort, self.column_names)

    def weights(self, cohort: Cohort) -> str | None:
        """A digest of the encoder behind this cohort's arrays, if there is one and it is known."""
        if all(sample.export for sample in cohort.samples):
            return cohort.feature_weights.get(self.name_in_export)
        return self._fact("weights", cohort, self.weights_digest)

    def in_export(self, cohort: Cohort) -> bool:
        return not self.exported or bool(self._among(cohort.feature_names, cohort))

    def _fact(self, name: str, cohort: Cohort, find: Callable[[], Any]) -> Any:
        key = self.is_cached() and self.key()
        return cohort.cache.json("features", (name, key), find) if key else find()

    def _among(self, names: Collection[str], cohort: Cohort) -> str | None:
        own = [
            self.name_in_export,
            *([self.title_in_format_1()] if cohort.rules == FORMAT_1 else []),
        ]
        return next((name for name in own if name in names), None)


@dataclasses.dataclass(frozen=True)
class Extractor(Feature):
    """The feature that a function of the user's computes.

    Attributes:
        version: gives something that changes whenever a file, library or model that the function
            uses does. Without it, nothing is cached.
        columns: gives the names of the array's columns.
    """

    fixed = "name", "compute", "version", "columns"

    name: str
    compute: Callable[[Sample], Any]
    version: Callable[[], Any] = lambda: None
    columns: Callable[[], list[str]] = list

    def extract(self, sample: Sample) -> np.ndarray:
        return self.compute(sample)

    def title(self) -> str:
        return self.name

    def column_names(self) -> list[str]:
        return self.columns()

    def revision(self) -> Any:
        return self.version()

    def key(self) -> Any:
        return self.name_in_export, self.version(), _code(self.compute)

    @property
    def _is_ours(self) -> bool:
        return False


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("lexjax.")


def _code(x: Any) -> Any:
    """What tells one of the user's functions from another: its code, and the constants it sees."""
    if isinstance(x, functools.partial):
        return list(map(_code, (x.func, *x.args, *x.keywords.items())))
    if isinstance(x, CodeType):
        return x.co_code.hex(), x.co_names, list(map(_code, x.co_consts))
    if inspect.ismethod(x):
        return _code(x.__func__), _code(x.__self__)
    if inspect.isfunction(x):
        near, far, *_ = inspect.getclosurevars(x)
        seen = sorted(pair for pair in {**far, **near}.items() if not inspect.isfunction(pair[1]))
        return x.__qualname__, list(
            map(_code, (x.__code__, x.__defaults__, x.__kwdefaults__, *seen))
        )
    if isinstance(x, Settings):
        return type(x).__qualname__, x.describe()
    if type(x) is tuple:
        return list(map(_code, x))
    return repr(x) if is_plain(x) else type(x).__qualname__
