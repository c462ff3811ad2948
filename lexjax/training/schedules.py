"""How long a network trains, and how fast."""

import abc
import dataclasses
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

_UNBOUNDED = 2**31 - 1


class Clock(NamedTuple):
    """Where a run is in its schedule. Runs of different lengths can share a chunk."""

    step: Array
    pause: Array  # training waits at this step for a review
    budget: Array
    rate: Array
    loss: Array  # the validation loss to improve on
    stalls: Array  # reviews that found no gain

    @property
    def done(self) -> Array:
        return self.step >= self.budget


class Extent(NamedTuple):
    """How much training data a run has."""

    windows: Array
    length: Array  # samples or frames, as a float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule(abc.ABC):
    batch: int
    rate: float
    validates: ClassVar[bool] = False
    keeps_best: ClassVar[bool] = False  # the variables of the last review without a stall

    @abc.abstractmethod
    def budget(self, extent: Extent) -> ArrayLike:
        """The most steps that a run takes."""

    def direction(self) -> optax.GradientTransformation:
        """The optimiser without its rate."""
        return optax.scale_by_adam()

    def start(self, extent: Extent) -> Clock:
        budget = jnp.where(extent.windows > 0, self.budget(extent), 0).astype(jnp.int32)
        pause = jnp.minimum(self.epoch(extent), budget) if self.validates else budget
        zero = jnp.int32(0)
        return Clock(zero, pause, budget, jnp.float32(self.rate), jnp.float32(jnp.inf), zero)

    def epoch(self, extent: Extent) -> Array:
        return (-(-extent.windows // self.batch)).astype(jnp.int32)

    def rate_at(self, clock: Clock) -> Array:
        return clock.rate

    def review(self, clock: Clock, extent: Extent, loss: Array) -> Clock:
        """The clock after a pause, given the validation loss."""
        return clock

    def fraction(self, clock: Clock) -> Array:
        """About how much of the run is done."""
        return clock.step / clock.budget.clip(min=1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Epochs(Schedule):
    """Adam at a constant rate, for a number of epochs."""

    epochs: int

    def budget(self, extent: Extent) -> Array:
        return self.epochs * self.epoch(extent)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EarlyStopping(Epochs):
    """The same until validation has stalled for some epochs. The best epoch is the fit."""

    patience: int = 10
    validates: ClassVar[bool] = True
    keeps_best: ClassVar[bool] = True

    def budget(self, extent: Extent) -> Array:
        return super().budget(extent) + 1  # never reached, so that the last epoch is reviewed too

    def review(self, clock: Clock, extent: Extent, loss: Array) -> Clock:
        stalled = loss >= clock.loss  # never, if there is no one to validate on
        stalls = jnp.where(stalled, clock.stalls + 1, 0)
        pause = clock.step + self.epoch(extent)
        budget = jnp.where(
            (stalls >= self.patience) | (pause >= clock.budget), clock.step, clock.budget
        )
        best = jnp.where(stalled, clock.loss, loss).astype(jnp.float32)
        return Clock(clock.step, jnp.minimum(pause, budget), budget, clock.rate, best, stalls)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cosine(Schedule):
    """Adam with a warm-up and a cosine decay, for a step per `stride` of training data."""

    stride: float
    floor: int
    cap: int
    warmup: int = 100

    def budget(self, extent: Extent) -> Array:
        return jnp.clip(extent.length / self.stride, self.floor, self.cap)

    def rate_at(self, clock: Clock) -> Array:
        warmup = jnp.clip(clock.budget // 10, 1, self.warmup)  # a short run must still get going
        decayed = (clock.step - warmup) / jnp.maximum(clock.budget - warmup, 1)
        cosine = (1 + jnp.cos(jnp.pi * decayed)) / 2
        return clock.rate * jnp.where(clock.step < warmup, (clock.step + 1) / warmup, cosine)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Halving(Schedule):
    """SGD with momentum. After some steady epochs, the rate halves whenever validation stalls."""

    momentum: float = 0.5
    steady_epochs: int = 5
    least_gain: float = 0.002
    halvings: int = 20
    cap: int | None = None
    validates: ClassVar[bool] = True

    def budget(self, extent: Extent) -> int:
        return self.cap or _UNBOUNDED

    def direction(self) -> optax.GradientTransformation:
        return optax.trace(self.momentum)

    def review(self, clock: Clock, extent: Extent, loss: Array) -> Clock:
        epoch = self.epoch(extent)
        stalled = ~(clock.loss - loss >= self.least_gain)  # true for NaN too
        halve = stalled & (clock.step > self.steady_epochs * epoch) & ~clock.done
        halvings = clock.stalls + halve
        budget = jnp.where(halvings >= self.halvings, clock.step, clock.budget)
        pause = jnp.minimum(clock.step + epoch, budget)
        rate = jnp.where(halve, clock.rate / 2, clock.rate)
        return Clock(clock.step, pause, budget, rate, loss.astype(jnp.float32), halvings)

    def fraction(self, clock: Clock) -> Array:
        return super().fraction(clock).clip(min=clock.stalls / self.halvings)
