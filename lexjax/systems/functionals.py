"""`svm`, `egemaps` and `wav2vec2`: a summary of each subject's audio, and an SVC."""

import dataclasses
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from lexjax.cohort import Cohort
from lexjax.cohort.features import Extractor
from lexjax.features.descriptors import EGEMAPS, frame_descriptors
from lexjax.features.pretrained import speech_vectors
from lexjax.settings import Name, Positive
from lexjax.systems.base import Prepared
from lexjax.systems.vector import Classifier, VectorSystem, finite_vectors


def frame_moments(frames: Extractor, cohort: Cohort) -> np.ndarray:
    """(2, n, d): the mean and the variance of each subject's frames, or NaN if they have none."""

    def moments(table: np.ndarray) -> np.ndarray:
        if not len(table):
            return np.full((2, table.shape[1]), np.nan)
        return np.stack([table.mean(axis=0, dtype=float), table.var(axis=0, dtype=float)])

    return np.stack(list(frames.over(cohort, then=moments)), axis=1, dtype=np.float32)


@dataclasses.dataclass(frozen=True, kw_only=True)
class MeanFrameSVM(VectorSystem):
    """A linear SVC on the mean of the 32 IS09 frame descriptors.

    Attributes:
        opensmile_config: a configuration file whose descriptors take the place of IS09's.
    """

    kind = "svm"
    needs = "audio"
    maskable = True

    classifier: Classifier = "linear-svc"
    C: Positive = 0.1
    opensmile_config: Path | None = None

    def extractor(self) -> Extractor:
        return frame_descriptors(self.opensmile_config)

    def prepare(self, cohort: Cohort) -> Prepared:
        frames = self.extractor()
        return finite_vectors(frame_moments(frames, cohort)[0], frames.names(cohort))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Egemaps(VectorSystem):
    """An RBF SVC on the 88 eGeMAPSv02 functionals."""

    kind = "egemaps"
    needs = "audio"
    maskable = True

    classifier: Classifier = "rbf-svc"

    def extractor(self) -> Extractor:
        return EGEMAPS


@dataclasses.dataclass(frozen=True, kw_only=True)
class Wav2Vec2(VectorSystem):
    """An RBF SVC on the states of a frozen speech encoder.

    Attributes:
        speech_encoder: a name on the model hub, or a folder.
        layer: 0 is the input to the first. Unset, all are averaged: the last alone knows words,
            and has forgotten the voice.
    """

    kind = "wav2vec2"
    needs = "audio"
    maskable = True

    classifier: Classifier = "rbf-svc"
    speech_encoder: Name = "facebook/wav2vec2-base-960h"
    layer: Annotated[int, Field(ge=0)] | None = None

    def extractor(self) -> Extractor:
        return speech_vectors(self.speech_encoder, self.layer)
