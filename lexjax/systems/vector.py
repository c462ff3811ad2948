"""What the systems with one vector per subject have in common."""

import dataclasses
from typing import Any

import numpy as np
from jax import Array
from scipy.special import expit

from lexjax.settings import Positive
from lexjax.systems.base import System
from lexjax.training.classifiers import ClassifierName
from lexjax.training.devices import to_host
from lexjax.training.runs import Run
from lexjax.training.sweeps import Watch
from lexjax.training.vectors import INNER_FOLDS, VectorFit, decide_vectors, fit_vectors

# Each inner fit holds the vectors raw, conditioned and sorted, and the solver's copy.
_COPIES = 6 * (1 + INNER_FOLDS)


@dataclasses.dataclass(frozen=True, kw_only=True)
class VectorSystem(System):
    """Standardised vectors and a classifier. Unless a subclass encodes them, the data is (n, d).

    Attributes:
        C: the inverse strength of the classifier's penalty.
        move_threshold: place the threshold by inner folds of the training subjects.
    """

    classifier: ClassifierName = "logistic"
    C: Positive = 1.0
    move_threshold: bool = True

    @property
    def unscaled(self) -> tuple[int, ...]:
        return ()

    def fit_encoder(self, data: Any, run: Run) -> Any:
        return None

    def encode(self, encoder: Any, data: Any) -> Array:
        return data

    def vector_count(self, data: Any) -> int:
        """How many numbers the subjects' vectors hold in all."""
        return data.size

    def fit(self, data: Any, runs: Run, watch: Watch) -> VectorFit:
        return fit_vectors(self, data, runs)

    def score(self, data: Any, runs: Run, fits: VectorFit, watch: Watch) -> np.ndarray:
        # In float64, so that confident scores do not all round to 1 and tie.
        return expit(np.asarray(to_host(decide_vectors(self, data, runs, fits)), float))

    def run_bytes(self, data: Any) -> int:
        return 4 * _COPIES * self.vector_count(data)
