"""A user's own features, for each sample or for each frame."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lexjax.cohort.features import Feature
from lexjax.cohort.samples import Cohort
from lexjax.cohort.text import fold_case, word_key
from lexjax.errors import InputError, raise_problems


@dataclasses.dataclass(frozen=True, kw_only=True)
class Given(Feature):
    """Arrays that the user computed. A sample without any gets NaN or, for frames, no rows.

    Attributes:
        features: a function of a sample; or a mapping or DataFrame by id. That is the subject,
            or the subject and the values of the cohort's `per` columns.
        axes: 1 for a vector, or 2 for (frames, d).
    """

    exported = False
    fixed = ("axes",)

    features: Any = dataclasses.field(default=None, compare=False, repr=False)
    axes: int = 1

    def table(self, cohort: Cohort) -> tuple[Iterator[np.ndarray], list[str]]:
        found = self._look_up(cohort)
        try:
            given = {i: np.asarray(x, np.float32) for i, x in enumerate(found) if x is not None}
        except (TypeError, ValueError):
            raise InputError("the features must all be numbers") from None
        if not given:
            raise InputError(
                f"the features hold none of the cohort's {cohort.noun}; check their ids"
            )
        axes, width = self.axes, (np.shape(next(iter(given.values()))) or (1,))[-1]
        expected = f"({width},)" if axes == 1 else f"(frames, {width}), all finite"
        raise_problems(
            f"{cohort.samples[i].place}: its features have the shape {x.shape}; give {expected}"
            for i, x in given.items()
            if x.ndim != axes or x.shape[-1] != width or (axes == 2 and not np.isfinite(x).all())
        )
        blank = np.full((0, width)[-axes:], np.nan, np.float32)
        names = list(map(str, getattr(self.features, "columns", ())))
        return (given.get(i, blank) for i in range(len(cohort))), names

    def _look_up(self, cohort: Cohort) -> list[Any]:
        features = self.features
        if isinstance(features, pd.DataFrame):
            features = self._by_id(features, cohort)
        if isinstance(features, Mapping):
            known = {_key(id): array for id, array in features.items()}

            def find(sample: Any) -> Any:
                return known.get(_key(sample.id), known.get(_key(sample.subject)))

        elif not callable(find := features):
            raise InputError(
                "features must be a DataFrame or mapping by id, or a function of a sample"
            )
        return [find(sample) if sample.rows else None for sample in cohort.samples]

    def _by_id(self, frame: pd.DataFrame, cohort: Cohort) -> dict[Any, np.ndarray]:
        names = [fold_case(str(name)) for name in frame.index.names]
        if cohort.per and set(cohort.per) <= set(names):
            subject = next(place for place, name in enumerate(names) if name not in cohort.per)
            levels = [subject, *map(names.index, cohort.per)]
        elif not cohort.per or len(names) == 1:
            levels = [0]
        elif self.axes == 1 and len(names) == 1 + len(cohort.per):
            levels = list(range(len(names)))
        else:  # a level might count the frames
            raise InputError(
                f"name the levels of the features' index: subject, {', '.join(cohort.per)}"
            )
        parts = frame.groupby(level=levels if levels[1:] else 0, sort=False)
        arrays = {id: rows.to_numpy() for id, rows in parts}
        return {id: x[0] if self.axes == 1 == len(x) else x for id, x in arrays.items()}


def _key(id: Any) -> tuple[str, ...]:
    subject, *per = id if isinstance(id, tuple) else [id]
    if not isinstance(subject, str):
        raise InputError("the features' ids must be text, as 007 is not 7: read them as str")
    return subject, *(word_key(str(value)) for value in per)
