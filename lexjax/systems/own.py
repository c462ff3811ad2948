"""A user's own features, for each subject or for each frame."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lexjax.cohort import Cohort
from lexjax.errors import InputError, raise_problems
from lexjax.systems.base import Prepared
from lexjax.systems.vector import VectorSystem, finite_vectors


def own_arrays(features: Any, cohort: Cohort, *, axes: int) -> list[np.ndarray]:
    """Each subject's array. One who has none gets NaN, or for frames no rows.

    Args:
        features: a function of a `Subject`, a mapping by id, or a DataFrame indexed by id.
        axes: 1 for a vector, or 2 for (frames, d).
    """
    if isinstance(features, pd.DataFrame):
        features = {id: rows.to_numpy() for id, rows in features.groupby(level=0, sort=False)}
        if axes == 1:
            features = {id: rows[0] if len(rows) == 1 else rows for id, rows in features.items()}
    if isinstance(features, Mapping):
        if not all(isinstance(id, str) for id in features):
            raise InputError("the features' ids must be text, as 007 is not 7: read them as str")
        found = [features.get(subject.id) for subject in cohort.subjects]
    elif callable(features):
        found = list(map(features, cohort.subjects))
    else:
        raise InputError(
            "features must be a DataFrame or mapping by id, or a function of a subject"
        )
    try:
        given = {i: np.asarray(x, np.float32) for i, x in enumerate(found) if x is not None}
    except (TypeError, ValueError):
        raise InputError("the features must all be numbers") from None
    if not given:
        raise InputError("the features hold none of the cohort's subjects; check their ids")
    width = (np.shape(next(iter(given.values()))) or (1,))[-1]
    expected = f"({width},)" if axes == 1 else f"(frames, {width}), all finite"
    raise_problems(
        f"{cohort.subjects[i].place}: its features have the shape {x.shape}; give {expected}"
        for i, x in given.items()
        if x.ndim != axes or x.shape[-1] != width or (axes == 2 and not np.isfinite(x).all())
    )
    blank = np.full((0, width)[-axes:], np.nan, np.float32)
    return [given.get(i, blank) for i in range(len(cohort))]


def column_names(features: Any) -> list[str]:
    return list(map(str, getattr(features, "columns", ())))


@dataclasses.dataclass(frozen=True, kw_only=True)
class OwnVectors(VectorSystem):
    """A classifier of vectors that the user computed.

    Attributes:
        features: a DataFrame indexed by id, a mapping by id, or a function of a `Subject`.
    """

    kind = "features"
    needs = "features"
    maskable = True

    features: Any = dataclasses.field(default=None, compare=False, repr=False)

    def has_input(self, cohort: Cohort) -> np.ndarray:
        return np.ones(len(cohort), bool)

    def prepare(self, cohort: Cohort) -> Prepared:
        return finite_vectors(
            own_arrays(self.features, cohort, axes=1), column_names(self.features)
        )
