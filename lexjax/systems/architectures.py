"""The settings of the papers' networks, and the trainer that each makes of them."""

import abc
import dataclasses
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.features import Feature
from lexjax.features.given import Given
from lexjax.features.signals import Signal
from lexjax.models import ARCHITECTURES, RawCNN, SegmentLSTM
from lexjax.models.cnn import samples_for
from lexjax.settings import Positive, Settings
from lexjax.targets import Number, Target
from lexjax.training.schedules import EarlyStopping, Epochs
from lexjax.training.steps import Trainer
from lexjax.training.trainers import cnn_trainer, lstm_trainer


@dataclasses.dataclass(frozen=True, kw_only=True)
class Architecture(Settings, abc.ABC):
    """A network over windows, and how it is trained.

    Attributes:
        precision: of its arithmetic. Parameters are always float32.
    """

    waveform: ClassVar[bool]  # whether each window is standardised, and not each column

    precision: Literal["float32", "bfloat16"] = "float32"

    @property
    @abc.abstractmethod
    def length(self) -> int:
        """Of a window, in samples or frames."""

    @abc.abstractmethod
    def trainer(self, channels: int, target: Target) -> Trainer: ...

    @abc.abstractmethod
    def reading(self, feature: Feature | None) -> Feature | None:
        """A system's feature, as these settings want it."""

    def faults(self, own_module: bool) -> Iterator[str]:
        yield from ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Convolutional(Architecture):
    """A raw-waveform CNN.

    Attributes:
        network: the first layer spans 2 ms in `subseg`, and 19 ms in `seg`.
        window: in seconds. The paper uses 0.25 for depression, and 4 for dementia.
        schedule: `published` has the paper's windows, optimiser and ReLU, and takes hours.
        steps: how many to train for or, under the published schedule, the most.
        speed_change: under the default schedule, training windows are played up to this much
            faster or slower.
    """

    waveform = True
    for_fitting = "precision", "network", "steps", "speed_change"

    network: Literal["subseg", "seg"] = "subseg"
    window: Annotated[float, Field(gt=0, le=60)] = 0.25
    schedule: Literal["default", "published"] = "default"
    steps: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    speed_change: Annotated[float, Field(ge=0, le=1)] = 0.15

    @property
    def length(self) -> int:
        return round(self.window * SAMPLE_RATE)

    def reading(self, feature: Feature | None) -> Feature | None:
        if not isinstance(feature, Signal):
            return feature
        return dataclasses.replace(feature, silences=self.schedule == "published")

    def faults(self, own_module: bool) -> Iterator[str]:
        if self.length < (
            least := 2 if own_module else samples_for(ARCHITECTURES[self.network], 1)
        ):
            yield f"the {self.network} window must last {least / SAMPLE_RATE} s or more"

    def trainer(self, channels: int, target: Target) -> Trainer:
        network = RawCNN(ARCHITECTURES[self.network], dtype=self.precision, outputs=target.width)
        published = self.schedule == "published"
        trainer = cnn_trainer(network, self.length, published=published, steps=self.steps)
        return dataclasses.replace(trainer, speed_change=0 if published else self.speed_change)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recurrent(Architecture):
    """One LSTM layer over half-overlapping segments of frames.

    Attributes:
        segment: how many frames.
        epochs: for a number, the most. It then stops early, by validation subjects.
        pooling: a sample's score is the `mean` of the segments' probabilities or, as published,
            the share of segments that `vote` for a class.
        frames: the user's own (frames, d) for each sample, in any form that `features` takes.
        attention: first stress the frames that are typical of their segment, as MLA does.
    """

    waveform = False
    fixed = ("attention",)
    for_fitting = "precision", "units", "epochs", "batch", "rate", "pooling", "attention"

    units: Annotated[int, Field(ge=1, le=4096)] = SegmentLSTM.units
    segment: Annotated[int, Field(ge=1, le=100_000)] = 128
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 100
    batch: Annotated[int, Field(ge=1, le=16_384)] = 16
    rate: Positive = 1e-3
    pooling: Literal["mean", "vote"] = "mean"
    frames: Any = dataclasses.field(default=None, compare=False, repr=False)
    attention: bool = False

    @property
    def length(self) -> int:
        return self.segment

    def reading(self, feature: Feature | None) -> Feature | None:
        return feature if self.frames is None else Given(features=self.frames, axes=2)

    def trainer(self, channels: int, target: Target) -> Trainer:
        # A memorised class still ranks people, but a memorised number is worse than the mean.
        kind = EarlyStopping if isinstance(target, Number) else Epochs
        schedule = kind(batch=self.batch, rate=self.rate, epochs=self.epochs)
        network = SegmentLSTM(self.units, self.attention, self.precision, target.width)
        trainer = lstm_trainer(network, schedule, self.segment, channels)
        return dataclasses.replace(trainer, hard_votes=self.pooling == "vote")
