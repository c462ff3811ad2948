"""`lstm` and `mla`: a recurrent network over segments of frame descriptors."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from jax import Array
from pydantic import Field

from lexjax.cohort import Cohort, Subject
from lexjax.cohort.cache import digest
from lexjax.cohort.features import Extractor
from lexjax.features.descriptors import frame_descriptors
from lexjax.settings import Positive
from lexjax.systems.base import Prepared
from lexjax.systems.functionals import frame_moments
from lexjax.systems.network import NetworkSystem, stored
from lexjax.systems.own import column_names, own_arrays
from lexjax.training.conditioning import Conditioner, fit_conditioner
from lexjax.training.devices import mapped
from lexjax.training.runs import Run
from lexjax.training.steps import Trainer
from lexjax.training.store import Store
from lexjax.training.trainers import SEGMENT, lstm_trainer


class Frames(NamedTuple):
    store: Store
    means: Array  # (n, d)
    variances: Array  # (n, d)


@dataclasses.dataclass(frozen=True, kw_only=True)
class LSTM(NetworkSystem):
    """One LSTM layer over segments of frames.

    Attributes:
        segment: how many frames. Segments overlap by half.
        pooling: a subject's score is the `mean` of the segments' probabilities or, as published,
            the share of segments that `vote` positive.
        opensmile_config: a configuration file whose descriptors take the place of IS09's.
        frames: the user's own (frames, d) for each subject: a mapping by id, a DataFrame indexed
            by id, or a function of a `Subject`.
    """

    kind = "lstm"
    needs = "audio"
    maskable = True
    attention: ClassVar[bool] = False

    units: Annotated[int, Field(ge=1, le=4096)] = 32
    segment: Annotated[int, Field(ge=1, le=100_000)] = SEGMENT
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 100
    batch: Annotated[int, Field(ge=1, le=16_384)] = 16
    rate: Positive = 1e-3
    pooling: Literal["mean", "vote"] = "mean"
    opensmile_config: Path | None = None
    frames: Any = dataclasses.field(default=None, compare=False, repr=False)

    def extractor(self) -> Extractor | None:
        return frame_descriptors(self.opensmile_config) if self.frames is None else None

    def has_input(self, cohort: Cohort) -> np.ndarray:
        return cohort.having("audio") | (self.frames is not None)

    def prepare(self, cohort: Cohort) -> Prepared:
        if frames := self.extractor():
            names = frames.names(cohort)
        else:
            frames, cohort = _as_extractor(own_arrays(self.frames, cohort, axes=2), cohort)
            names = column_names(self.frames)
        store = stored(frames, cohort, self.segment)
        data = Frames(store, *np.nan_to_num(frame_moments(frames, cohort)))
        return Prepared(data, np.asarray(store.length) > 0, names)

    def store(self, data: Frames) -> Store:
        return data.store

    def conditioners(self, data: Frames, runs: Run) -> Conditioner:
        return mapped(_condition, self.masked, (data.means, data.variances), runs)

    def our_trainer(self, data: Frames) -> Trainer:
        return lstm_trainer(
            data.means.shape[1],
            attention=self.attention,
            units=self.units,
            segment=self.segment,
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


def _as_extractor(tables: list[np.ndarray], cohort: Cohort) -> tuple[Extractor, Cohort]:
    """An extractor that hands out these tables, and stand-ins for the subjects to ask it for."""
    content = [(x.shape, hashlib.sha256(x.tobytes()).hexdigest()) for x in tables]
    stand_ins = tuple(Subject(id=str(i), rows=()) for i in range(len(tables)))
    name = digest(content)
    extractor = Extractor(name, lambda subject: tables[int(subject.id)], cached=False)
    return extractor, dataclasses.replace(cohort, subjects=stand_ins)
