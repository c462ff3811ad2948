"""How the papers' networks are trained: their windows, schedules and batch sizes."""

from typing import Literal

import jax.numpy as jnp

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.models import ARCHITECTURES, RawCNN, SegmentLSTM
from lexjax.training.schedules import Cosine, Epochs, Halving, Schedule
from lexjax.training.steps import Trainer

Precision = Literal["float32", "bfloat16"]

STEPS_PER_HOUR, FEWEST_STEPS, MOST_STEPS = 1000, 2000, 10_000
SEGMENT = 128  # frames

_PUBLISHED_HOP = SAMPLE_RATE // 100
# This many samples' activations stay in a CPU's cache, and still fill its matrix products.
_SAMPLES_AT_ONCE = 8 * SAMPLE_RATE


def cnn_trainer(
    network: str = "subseg",
    samples: int = SAMPLE_RATE // 4,
    *,
    published: bool = False,
    steps: int | None = None,
    speed_change: float = 0,
    precision: Precision = "float32",
) -> Trainer:
    """A raw-waveform CNN over windows of so many samples."""
    schedule: Schedule
    if published:
        schedule = Halving(batch=256, rate=0.1, cap=steps)
    else:
        stride = 3600 * SAMPLE_RATE / STEPS_PER_HOUR
        floor, cap = steps or FEWEST_STEPS, steps or MOST_STEPS
        schedule = Cosine(batch=32, rate=5e-4, stride=stride, floor=floor, cap=cap)
    at_once = 1 << (max(_SAMPLES_AT_ONCE // samples, 1).bit_length() - 1)
    return Trainer(
        network=RawCNN(ARCHITECTURES[network], 0.0 if published else 0.1, jnp.dtype(precision)),
        schedule=schedule,
        window=samples,
        channels=1,
        train_hop=_PUBLISHED_HOP if published else 1,
        score_hop=_PUBLISHED_HOP if published else samples // 2,
        micro_batch=min(at_once, schedule.batch),
        stretch=max(16 * at_once // schedule.batch, 1),
        activations=80,
        speed_change=speed_change,
    )


def lstm_trainer(
    channels: int = 32,
    *,
    attention: bool = False,
    units: int = 32,
    segment: int = SEGMENT,
    epochs: int = 100,
    batch: int = 16,
    rate: float = 1e-3,
    hard_votes: bool = False,
    precision: Precision = "float32",
) -> Trainer:
    """An LSTM over half-overlapping segments of frames."""
    return Trainer(
        network=SegmentLSTM(units, attention, jnp.dtype(precision)),
        schedule=Epochs(batch=batch, rate=rate, epochs=epochs),
        window=segment,
        channels=channels,
        train_hop=max(segment // 2, 1),
        score_hop=max(segment // 2, 1),
        micro_batch=batch,
        stretch=100,
        activations=24 * units + 4 * channels,
        hard_votes=hard_votes,
    )
