"""`lstm` and `mla`: a recurrent network over segments of frame descriptors."""

import dataclasses
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from jax import Array

from lexjax.cohort import Cohort
from lexjax.cohort.descriptors import frame_descriptors, frame_moments, frames_key
from lexjax.settings import Count, Positive
from lexjax.systems.base import Prepared, System
from lexjax.training.conditioning import Conditioner, fit_conditioner
from lexjax.training.devices import mapped
from lexjax.training.networks import fit_networks, network_bytes, score_networks
from lexjax.training.runs import Run
from lexjax.training.steps import NetworkFit, Trainer
from lexjax.training.store import Store, open_store, write_store
from lexjax.training.sweeps import Watch
from lexjax.training.trainers import SEGMENT, Precision, lstm_trainer


class Frames(NamedTuple):
    store: Store
    means: Array  # (n, d)
    variances: Array  # (n, d)


@dataclasses.dataclass(frozen=True, kw_only=True)
class LSTM(System):
    """One LSTM layer over segments of 128 frames.

    Attributes:
        pooling: a subject's score is the `mean` of the segments' probabilities or, as published,
            the share of segments that `vote` positive.
        opensmile_config: a configuration file whose descriptors take the place of IS09's.
    """

    kind = "lstm"
    needs = "audio"
    maskable = True
    attention: ClassVar[bool] = False

    units: Count = 32
    epochs: Count = 100
    batch: Count = 16
    rate: Positive = 1e-3
    pooling: Literal["mean", "vote"] = "mean"
    precision: Precision = "float32"
    opensmile_config: Path | None = None

    def prepare(self, cohort: Cohort) -> Prepared:
        config, cache = self.opensmile_config, cohort.cache
        means, variances = frame_moments(cohort, config)
        audio = [subject.audio_key for subject in cohort.subjects]
        path = cache.path("stores", frames_key(config), SEGMENT, audio, suffix=".bin")
        if not path.exists():
            tables = (frame_descriptors(subject, cache, config) for subject in cohort.subjects)
            write_store(path, tables, window=SEGMENT)
        store = open_store(path)
        frames = Frames._make((store, np.nan_to_num(means), np.nan_to_num(variances)))
        return Prepared(frames, np.asarray(store.length) > 0)

    def fit(self, data: Frames, runs: Run, watch: Watch) -> NetworkFit:
        conditioners = mapped(_condition, self.masked, (data.means, data.variances), runs)
        return fit_networks(self.trainer(data), data.store, runs, conditioners, watch)

    def score(self, data: Frames, runs: Run, fits: NetworkFit, watch: Watch) -> np.ndarray:
        return score_networks(self.trainer(data), data.store, runs, fits, watch)

    def run_bytes(self, data: Frames) -> int:
        return network_bytes(self.trainer(data), data.store)

    def trainer(self, data: Frames) -> Trainer:
        return lstm_trainer(
            data.means.shape[1],
            attention=self.attention,
            units=self.units,
            epochs=self.epochs,
            batch=self.batch,
            rate=self.rate,
            hard_votes=self.pooling == "vote",
            precision=self.precision,
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class MLA(LSTM):
    """The same, after multi-local attention has stressed the frames typical of their segment."""

    kind = "mla"
    attention = True


def _condition(masked: bool, moments: tuple[Array, Array], run: Run) -> Conditioner:
    means, variances = moments
    return fit_conditioner(means, run, masked=masked, within=variances)
