"""What the systems with one vector per subject have in common."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self, get_args

import numpy as np
from jax import Array
from pydantic import AfterValidator
from scipy.special import expit

from lexjax.cohort import Cohort
from lexjax.settings import Positive
from lexjax.systems.base import Prepared, System
from lexjax.training.heads import ClassifierName
from lexjax.training.runs import INNER_FOLDS, Run
from lexjax.training.sweeps import Watch
from lexjax.training.vectors import VectorFit, decide_vectors, fit_vectors

# Each inner fit holds the vectors raw, conditioned and sorted, and the solver's copy.
_COPIES = 6 * (1 + INNER_FOLDS)


def _check_classifier(value: Any) -> Any:
    if not (hasattr(value, "get_params") or value in get_args(ClassifierName)):
        raise ValueError(f"it is one of {', '.join(get_args(ClassifierName))}, or an estimator")
    return value


Classifier = Annotated[Any, AfterValidator(_check_classifier)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class VectorSystem(System):
    """Standardised vectors and a classifier. Unless a subclass encodes them, the data is (n, d).

    Attributes:
        classifier: the name of one of ours, or a scikit-learn estimator.
        C: the inverse strength of the penalty of an SVC or a logistic regression.
        scale: standardise the vectors.
        move_threshold: place the threshold by inner folds of the training subjects.
    """

    classifier: Classifier = "logistic"
    C: Positive = 1.0
    scale: bool = True
    move_threshold: bool = True

    @property
    def unscaled(self) -> tuple[int, ...]:
        return ()

    def prepare(self, cohort: Cohort) -> Prepared:
        extractor = self.extractor()
        assert extractor, "a vector system needs an extractor, or a prepare of its own"
        return finite_vectors(extractor.over(cohort), extractor.names(cohort))

    def fit_encoder(self, data: Any, run: Run) -> Any:
        return None

    def encode(self, encoder: Any, data: Any) -> Array:
        return data

    def vector_count(self, data: Any) -> int:
        """How many numbers the subjects' vectors hold in all."""
        return data.size

    @functools.cached_property
    def recipe(self) -> Self:
        """The same with any classifier, so that trying another compiles little."""
        return dataclasses.replace(self, classifier="logistic", C=1.0)

    def fit(self, data: Any, runs: Run, watch: Watch) -> VectorFit:
        return fit_vectors(self.recipe, self.classifier, self.C, data, runs)

    def score(self, data: Any, runs: Run, fits: VectorFit, watch: Watch) -> np.ndarray:
        # In float64, so that confident scores do not all round to 1 and tie.
        return expit(decide_vectors(self.recipe, self.classifier, data, runs, fits).astype(float))

    def run_bytes(self, data: Any) -> int:
        return 4 * _COPIES * self.vector_count(data)


def finite_vectors(vectors: Iterable[np.ndarray], names: Sequence[str] = ()) -> Prepared:
    """A subject whose vector is not finite has no data."""
    table = np.array(list(vectors), np.float32)
    usable = np.asarray(np.isfinite(table).all(axis=1))
    return Prepared(np.where(usable[:, None], table, 0), usable, names)
