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
from lexjax.cohort.cache import on_all_cores
from lexjax.errors import InputError
from lexjax.models.cnn import ARCHITECTURES, samples_for
from lexjax.settings import Count
from lexjax.systems.base import Prepared, System
from lexjax.training.conditioning import Conditioner
from lexjax.training.networks import fit_networks, network_bytes, score_networks
from lexjax.training.runs import Run
from lexjax.training.steps import NetworkFit, Trainer
from lexjax.training.store import Store, open_store, write_store
from lexjax.training.sweeps import Watch
from lexjax.training.trainers import Precision, cnn_trainer


@dataclasses.dataclass(frozen=True, kw_only=True)
class RawWaveform(System):
    """The network on the audio as it is.

    Attributes:
        network: the first layer spans 2 ms in `subseg`, and 19 ms in `seg`.
        window: in seconds. The paper uses 0.25 for depression, and 4 for dementia.
        schedule: `published` has the paper's windows, optimiser and ReLU, and takes hours.
        steps: how many to train for or, under the published schedule, the most.
    """

    kind = "cnn-raw"
    needs = "audio"

    network: Literal["subseg", "seg"] = "subseg"
    window: Annotated[float, Field(gt=0, le=60)] = 0.25
    schedule: Literal["default", "published"] = "default"
    steps: Count | None = None
    precision: Precision = "float32"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.samples < (least := samples_for(ARCHITECTURES[self.network], 1)):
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

    def prepare(self, cohort: Cohort) -> Prepared:
        audio = [subject.audio_key for subject in cohort.subjects]
        key = self.kind, self.samples, self.published, audio
        path = cohort.cache.path("stores", *key, suffix=".bin")
        if not path.exists():
            write_store(path, on_all_cores(self.signal, cohort.subjects), window=self.samples)
        store = open_store(path)
        return Prepared(store, np.asarray(store.length) > 0)

    def fit(self, data: Store, runs: Run, watch: Watch) -> NetworkFit:
        return fit_networks(self.trainer(), data, runs, Conditioner(), watch)

    def score(self, data: Store, runs: Run, fits: NetworkFit, watch: Watch) -> np.ndarray:
        return score_networks(self.trainer(), data, runs, fits, watch)

    def run_bytes(self, data: Store) -> int:
        return network_bytes(self.trainer(), data)

    def trainer(self) -> Trainer:
        return cnn_trainer(
            self.network,
            self.samples,
            published=self.published,
            steps=self.steps,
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
