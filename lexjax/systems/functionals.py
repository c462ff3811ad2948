"""`svm` and `egemaps`: a summary of each subject's acoustic descriptors, and an SVC."""

import dataclasses
from pathlib import Path

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.cache import on_all_cores
from lexjax.cohort.descriptors import egemaps_functionals, frame_moments
from lexjax.settings import Positive
from lexjax.systems.base import Prepared
from lexjax.systems.vector import VectorSystem
from lexjax.training.classifiers import ClassifierName


def _finite(vectors: np.ndarray) -> Prepared:
    usable = np.isfinite(vectors).all(axis=1)
    return Prepared(np.where(usable[:, None], vectors, 0), usable)


@dataclasses.dataclass(frozen=True, kw_only=True)
class MeanFrameSVM(VectorSystem):
    """A linear SVC on the mean of the 32 IS09 frame descriptors.

    Attributes:
        opensmile_config: a configuration file whose descriptors take the place of IS09's.
    """

    kind = "svm"
    needs = "audio"
    maskable = True

    classifier: ClassifierName = "linear-svc"
    C: Positive = 0.1
    opensmile_config: Path | None = None

    def prepare(self, cohort: Cohort) -> Prepared:
        means, _ = frame_moments(cohort, self.opensmile_config)
        return _finite(means)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Egemaps(VectorSystem):
    """An RBF SVC on the 88 eGeMAPSv02 functionals."""

    kind = "egemaps"
    needs = "audio"
    maskable = True

    classifier: ClassifierName = "rbf-svc"

    def prepare(self, cohort: Cohort) -> Prepared:
        vectors = on_all_cores(lambda s: egemaps_functionals(s, cohort.cache), cohort.subjects)
        return _finite(np.stack(list(vectors)))
