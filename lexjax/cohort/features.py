"""Label-free arrays of one subject: computed once and cached, or read from an export."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from safetensors import safe_open

from lexjax.cohort.cache import Cache
from lexjax.cohort.model import Cohort, Subject
from lexjax.errors import InputError
from lexjax.threads import on_all_cores


@dataclasses.dataclass(frozen=True)
class Extractor:
    """One kind of array.

    Attributes:
        name: the array's name in an export. It holds every setting that changes the array.
        version: of the tool that computes it. It is asked only where that tool is needed.
        columns: the names of the array's columns, if they have any.
        cached: false for an array that its system keeps in another form.
    """

    name: str
    compute: Callable[[Subject], np.ndarray]
    version: Callable[[], Any] = lambda: None
    columns: Callable[[], list[str]] = list
    reads: Literal["audio", "text"] = "audio"
    cached: bool = True

    def key(self, subject: Subject) -> list[Any]:
        """Changes whenever the subject's array would."""
        if subject.export:
            return [self.name, subject.export.stem]
        content = subject.audio_key if self.reads == "audio" else subject.text
        return [self.name, self.version(), content]

    def of(self, subject: Subject, cache: Cache) -> np.ndarray:
        if subject.export:
            with safe_open(subject.export, "numpy") as stored:
                if self.name not in (names := stored.keys()):
                    raise InputError(
                        f"the exported features lack {self.name!r}, and hold {names}; export "
                        "them again with the systems and settings that you mean to run"
                    )
                return stored.get_tensor(self.name)
        if not self.cached:
            return self.compute(subject)
        return cache.array("features", self.key(subject), lambda: self.compute(subject))

    def names(self, cohort: Cohort) -> list[str]:
        if self.name in cohort.feature_names:
            return cohort.feature_names[self.name]
        key = "names", self.name, self.version()
        return json.loads(bytes(cohort.cache.array("features", key, self._encoded_columns)))

    def _encoded_columns(self) -> np.ndarray:
        return np.frombuffer(json.dumps(self.columns()).encode(), np.uint8)

    def over(self, cohort: Cohort, then: Callable = np.asarray) -> Iterator[np.ndarray]:
        """Each subject's array, or what `then` makes of it, computed on all cores."""
        return on_all_cores(lambda subject: then(self.of(subject, cohort.cache)), cohort.subjects)
