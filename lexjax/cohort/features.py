"""Label-free arrays of one subject: computed once and cached, or read from an export."""

import dataclasses
from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal

import numpy as np
from safetensors import safe_open

from lexjax.cohort.cache import Cache
from lexjax.cohort.samples import Cohort, Subject
from lexjax.errors import InputError
from lexjax.threads import on_all_cores

Reads = Literal["audio", "text"]


@dataclasses.dataclass(frozen=True)
class Extractor:
    """One kind of array.

    Attributes:
        name: the array's name in an export. It holds every setting that changes the array.
        version: of the tool that computes it. It is asked only where that tool is needed.
        columns: the names of the array's columns, if they have any.
        cached: false for an array that its system keeps in another form.
        weights_digest: of the pretrained encoder that computes it, if one does.
        name_in_format_1: where that was another.
    """

    name: str
    compute: Callable[[Subject], np.ndarray]
    version: Callable[[], Any] = lambda: None
    columns: Callable[[], list[str]] = list
    reads: Reads = "audio"
    cached: bool = True
    weights_digest: Callable[[], str] | None = None
    name_in_format_1: str | None = None

    def key(self, subject: Subject) -> list[Any]:
        """Changes whenever the subject's array would."""
        if subject.export:
            return [self.name, subject.export.stem]
        content = subject.audio_key if self.reads == "audio" else subject.text
        return [self.name, self.version(), content]

    def of(self, subject: Subject, cache: Cache) -> np.ndarray:
        if subject.export:
            with safe_open(subject.export, "numpy") as stored:
                if not (name := self._among(names := stored.keys())):
                    raise InputError(
                        f"the exported features lack {self.name!r}, and hold {names}; export "
                        "them again with the systems and settings that you mean to run"
                    )
                return stored.get_tensor(name)
        if not self.cached:
            return self.compute(subject)
        return cache.array("features", self.key(subject), lambda: self.compute(subject))

    def names(self, cohort: Cohort) -> list[str]:
        if name := self._among(cohort.feature_names):
            return cohort.feature_names[name]
        return cohort.cache.json("features", ("names", self.name, self.version()), self.columns)

    def weights(self, cohort: Cohort) -> str | None:
        """A digest of the encoder behind this cohort's arrays, if there is one and it is known."""
        if not self.weights_digest or all(subject.export for subject in cohort.subjects):
            return cohort.feature_weights.get(self.name)
        key = "weights", self.name, self.version()
        return cohort.cache.json("features", key, self.weights_digest)

    def _among(self, names: Collection[str]) -> str | None:
        return next((name for name in (self.name, self.name_in_format_1) if name in names), None)

    def over(self, cohort: Cohort, then: Callable = np.asarray) -> Iterator[np.ndarray]:
        """Each subject's array, or what `then` makes of it, computed on all cores."""
        return on_all_cores(lambda subject: then(self.of(subject, cohort.cache)), cohort.subjects)
