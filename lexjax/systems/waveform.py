"""`cnn-zff`, `cnn-lpr` and `cnn-raw`: a convolutional network over windows of a signal."""

import dataclasses
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from lexjax.acoustic import (
    active_samples,
    lp_residual,
    median_period,
    trend_window,
    zero_frequency_filter,
)
from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort import Cohort, Subject
from lexjax.cohort.features import Extractor
from lexjax.errors import InputError
from lexjax.models.cnn import ARCHITECTURES, samples_for
from lexjax.systems.base import Prepared
from lexjax.systems.network import NetworkSystem, stored
from lexjax.training.steps import Trainer
from lexjax.training.store import Store
from lexjax.training.trainers import cnn_trainer


@dataclasses.dataclass(frozen=True, kw_only=True)
class RawWaveform(NetworkSystem):
    """The network on the audio as it is.

    Attributes:
        network: the first layer spans 2 ms in `subseg`, and 19 ms in `seg`.
        window: in seconds. The paper uses 0.25 for depression, and 4 for dementia.
        schedule: `published` has the paper's windows, optimiser and ReLU, and takes hours.
        steps: how many to train for or, under the published schedule, the most.
        speed_change: under the default schedule, training windows are played up to this much
            faster or slower.
    """

    kind = "cnn-raw"
    needs = "audio"

    network: Literal["subseg", "seg"] = "subseg"
    window: Annotated[float, Field(gt=0, le=60)] = 0.25
    schedule: Literal["default", "published"] = "default"
    steps: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    speed_change: Annotated[float, Field(ge=0, le=1)] = 0.15

    def __post_init__(self) -> None:
        super().__post_init__()
        least = samples_for(ARCHITECTURES[self.network], 1) if self.module is None else 2
        if self.samples < least:
            raise InputError(f"the {self.network} window must last {least / SAMPLE_RATE} s or more")

    @property
    def samples(self) -> int:
        return round(self.window * SAMPLE_RATE)

    @property
    def published(self) -> bool:
        return self.schedule == "published"

    def source(self, spans: list[np.ndarray], speech: np.ndarray) -> list[np.ndarray]:
        """The signal that the network reads, for each span of one recording."""
        return spans

    def signal(self, subject: Subject) -> np.ndarray:
        """(samples, 1) int16: the subject's spans filtered and joined, each recording at peak."""
        parts = [np.zeros(0, np.int16)]
        for recording in subject.recordings:
            spans = recording.spans()
            audio = np.concatenate(spans)
            active = active_samples(audio)
            joined = np.concatenate(self.source(spans, audio[active]))
            kept = joined if self.published else joined[active]
            kept *= 32767 / (np.abs(kept).max(initial=0) or 1)
            parts.append(np.rint(kept, out=kept).astype(np.int16))
        return np.concatenate(parts)[:, None]

    def extractor(self) -> Extractor:
        name = self.kind.removeprefix("cnn-") + (" with silences" if self.published else "")
        return Extractor(name, self.signal, cached=False)

    def prepare(self, cohort: Cohort) -> Prepared:
        store = stored(self.extractor(), cohort, self.samples)
        return Prepared(store, np.asarray(store.length) > 0)

    def store(self, data: Store) -> Store:
        return data

    def our_trainer(self, data: Store) -> Trainer:
        return cnn_trainer(
            self.network,
            self.samples,
            published=self.published,
            steps=self.steps,
            speed_change=0 if self.published else self.speed_change,
            precision=self.precision,
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ZeroFrequency(RawWaveform):
    """The network on the zero-frequency filtered signal, tuned to each recording's pitch."""

    kind = "cnn-zff"

    def source(self, spans: list[np.ndarray], speech: np.ndarray) -> list[np.ndarray]:
        window = trend_window(median_period(speech))
        # An offset would be a step at each end of the span, and this filter rings loudest there.
        return [zero_frequency_filter(span - span.mean(), window=window) for span in spans]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Residual(RawWaveform):
    """The network on the linear prediction residual."""

    kind = "cnn-lpr"

    def source(self, spans: list[np.ndarray], speech: np.ndarray) -> list[np.ndarray]:
        return [lp_residual(span) for span in spans]
