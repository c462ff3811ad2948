"""How the papers' networks are trained: their windows, schedules and batch sizes.

They need only the array libraries, so that the benchmarks run wherever JAX does.
"""

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.hardware import sizes
from lexjax.models import RawCNN, SegmentLSTM
from lexjax.training.schedules import Cosine, Halving, Schedule
from lexjax.training.steps import Trainer

STEPS_PER_HOUR, FEWEST_STEPS, MOST_STEPS = 1000, 2000, 10_000

_PUBLISHED_HOP = SAMPLE_RATE // 100


def cnn_trainer(network: RawCNN, window: int, *, published: bool, steps: int | None) -> Trainer:
    """A raw-waveform CNN over windows of so many samples."""
    schedule: Schedule
    if published:
        schedule, network = Halving(batch=256, rate=0.1, cap=steps), network.clone(leak=0.0)
    else:
        stride = 3600 * SAMPLE_RATE / STEPS_PER_HOUR
        floor, cap = steps or FEWEST_STEPS, steps or MOST_STEPS
        schedule = Cosine(batch=32, rate=5e-4, stride=stride, floor=floor, cap=cap)
    at_once = 1 << (max(sizes().samples_at_once // window, 1).bit_length() - 1)
    return Trainer(
        network=network,
        schedule=schedule,
        window=window,
        channels=1,
        train_hop=_PUBLISHED_HOP if published else 1,
        score_hop=_PUBLISHED_HOP if published else window // 2,
        micro_batch=min(at_once, schedule.batch),
        stretch=min(max(16 * at_once // schedule.batch, 1), 64),
        activations=80,
    )


def lstm_trainer(network: SegmentLSTM, schedule: Schedule, window: int, channels: int) -> Trainer:
    """An LSTM over half-overlapping windows of so many frames."""
    return Trainer(
        network=network,
        schedule=schedule,
        window=window,
        channels=channels,
        train_hop=max(window // 2, 1),
        score_hop=max(window // 2, 1),
        micro_batch=schedule.batch,
        stretch=100,
        activations=24 * network.units + 4 * channels,
    )
